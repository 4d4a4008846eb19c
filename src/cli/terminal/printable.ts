import { stripVTControlCharacters } from 'node:util';
import { escapeUnsafe } from '../../kube/text.ts';

/** Makes text safe to print as one line. Colour codes are removed, not escaped, because logs are full of them. */
export function printable(text: string): string {
  return escapeUnsafe(stripVTControlCharacters(text).replace(/\r?\n|\t/g, ' '));
}
