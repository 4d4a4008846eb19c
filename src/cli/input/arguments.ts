import type { Command, Option } from 'commander';

/**
 * Rewrites what kubectl accepts and commander does not: flags before the command's name,
 * `-n=prod`, and `--ordered=true`.
 */
export function normalizeArguments(words: readonly string[], program: Command): string[] {
  const options = program.commands.flatMap((command) => command.options);
  const optionNamed = (flag: string): Option | undefined =>
    options.find(({ short, long }) => flag === short || flag === long);
  const command: string[] = [];
  const rest: string[] = [];
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    if (word === '--') return [...command, ...rest, ...words.slice(index)];
    const [, flag = word, value] = /^(-[^=]+)=(.*)$/s.exec(word) ?? [];
    const option = optionNamed(flag);
    if (option?.required) {
      const given = value ?? words[++index];
      rest.push(flag, ...(given === undefined ? [] : [given]));
    } else if (option && (value === 'true' || value === 'false')) {
      if (value === 'true') rest.push(flag);
    } else if (command.length === 0 && !word.startsWith('-')) {
      command.push(word);
    } else {
      rest.push(word);
    }
  }
  return [...command, ...rest];
}
