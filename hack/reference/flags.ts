// Each command's usage and flags, from the help that the plugin prints.
import { run, VERBS } from '../../src/cli/program.ts';
import { code, plain, table } from './markdown.ts';

/** The heading of the flags that every command takes. */
const SHARED = 'Cluster';

async function helpOf(command: string): Promise<string> {
  let help = '';
  const printer = { sink: { write: (text: string) => (help += text) } };
  const io = { stdout: printer, stderr: printer } as unknown as Parameters<typeof run>[1];
  await run({ words: [command, '--help'], env: {}, version: '' }, io);
  return help;
}

/** The rows of each group of flags. Wrapped lines are joined, because the terminal's width decides where they break. */
function groupsIn(help: string): Map<string, string[][]> {
  const groups = [...help.replace(/\n {4,}/g, ' ').matchAll(/^(.+):\n((?: {2}-.*\n)+)/gm)];
  return new Map(
    groups.map(([, heading = '', lines = '']) => [
      heading,
      [...lines.matchAll(/^ {2}(?!-h,)(-.*?) {2,}(.)(.*)$/gm)].map(([, flag = '', first = '', rest = '']) => [
        code(flag),
        plain(first + rest),
      ]),
    ]),
  );
}

const flagTable = (rows: string[][]): string => table(['Flag', 'Meaning'], rows);

export async function flagBlocks(): Promise<Map<string, string>> {
  const blocks = new Map<string, string>();
  for (const { name, description } of VERBS) {
    const help = await helpOf(name);
    const groups = groupsIn(help);
    blocks.set('flags of every command', flagTable(groups.get(SHARED) ?? []));
    const tables = [...groups]
      .filter(([heading, rows]) => heading !== SHARED && rows.length > 0)
      .map(([heading, rows]) => (heading === 'Options' ? '' : `**${heading}**\n\n`) + flagTable(rows));
    const usage = /^Usage: (.*)/.exec(help)?.[1];
    blocks.set(`kubectl crr ${name}`, [`${description}.`, `\`\`\`\n${usage}\n\`\`\``, ...tables].join('\n\n'));
  }
  return blocks;
}
