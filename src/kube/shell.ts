/** One argument, or a list of them. */
export type Argument = string | number | readonly string[];

/**
 * Builds a command for a person to paste: shell`kubectl get pdb/${name}`. Each value reaches the program unchanged.
 * An operand that begins with a dash goes to the end, after `--`, so that the program does not take it for a flag.
 */
export function shell(parts: readonly string[], ...values: Argument[]): string {
  const dashed: string[] = [];
  const line = values.reduce<string>((before, value, index) => {
    const words = [value].flat().map(String);
    const after = parts[index + 1] ?? '';
    const isOperand = before.endsWith(' ') && !before.trimEnd().split(' ').at(-1)?.startsWith('-');
    const text = words.map(quoted).join(' ');
    const isDashed = isOperand && words.some((word) => word.startsWith('-'));
    if (isDashed) dashed.push(text);
    return (isDashed || !text ? before.trimEnd() : before + text) + after;
  }, parts[0] ?? '');
  return [line, ...(dashed.length > 0 ? ['--', ...dashed] : [])].join(' ');
}

/**
 * Quotes alone would not do, because a message may be clipped, wrapped or quoted again before it is pasted.
 * So whatever a shell or a terminal acts on is written as bytes, and no part of the result can run a command.
 */
function quoted(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (/^[\p{L}\p{N}_@%+=:,./\\~ -]*$/u.test(word)) return `'${word}'`;
  const bytes = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
  return `$'${word.replace(/[^\w@%+=:,./ -]+/g, bytes)}'`;
}
