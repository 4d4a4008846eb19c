export const code = (text: string): string => `\`${text}\``;

/** Descriptions are plain text, so Markdown must not read their `*` and `<`. Code spans are left as they are. */
export function plain(text: string): string {
  return text.replace(/`[^`]*`|[*<]/g, (match) => (match.startsWith('`') ? match : `\\${match}`));
}

export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

export const count = (value: number): string => value.toLocaleString('en-US');
