import { stripVTControlCharacters } from 'node:util';

/** Controls, line separators, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

export function hasUnsafeCharacter(text: string): boolean {
  return text.search(UNSAFE) >= 0;
}

/** Spells out what a terminal would act on, except for line feeds. JSON and quoted YAML read the spelling back. */
export function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** One line that shows as it is. Colours are dropped rather than spelled out, since logs are full of them. */
export function printable(text: string): string {
  return escapeUnsafe(stripVTControlCharacters(text).replace(/\r?\n|\t/g, ' '));
}
