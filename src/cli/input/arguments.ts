import type { Command, Option } from 'commander';
import { nearest } from './suggest.ts';

/** The values that kubectl takes for a switch. */
export const TRUE = /^(1|t|T|true|True|TRUE)$/;
const FALSE = /^(0|f|F|false|False|FALSE)$/;

/**
 * Rewrites what kubectl accepts and commander does not: flags before the command's name,
 * `-n=prod`, `--ordered=true` and `--wait=false`.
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
    } else if (option && value !== undefined && TRUE.test(value)) {
      rest.push(flag);
    } else if (option && value !== undefined && FALSE.test(value)) {
      const negation = optionNamed(`--no-${flag.slice(2)}`);
      if (negation?.long) rest.push(negation.long);
    } else if (command.length === 0 && !word.startsWith('-')) {
      command.push(word);
    } else {
      rest.push(word);
    }
  }
  return [...command, ...rest];
}

/** The remedy for commander's "unknown option '--flag=value'". Its own suggestions miss a value, and a prefix. */
export function suggestFlag(message: string, options: readonly Option[]): string | undefined {
  const typed = /'-+([^=']+)/.exec(message)?.[1] ?? '';
  const names = options.flatMap(({ long }) => long?.slice(2) ?? []);
  const isSwitch = options.some(({ long, required }) => long === `--${typed}` && !required);
  if (isSwitch && message.includes('=')) return `Write --${typed}, --${typed}=true or --${typed}=false.`;
  const longer = typed.length > 2 ? names.filter((name) => name.startsWith(typed)) : [];
  const meant = longer.length > 0 ? longer : (nearest(typed, names) ?? []);
  const flags = [meant].flat().map((name) => `--${name}`);
  return flags.length > 0 ? `Did you mean ${flags.join(' or ')}?` : undefined;
}
