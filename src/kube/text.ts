/** The longest message that a status or an event carries. */
const MESSAGE_LENGTH = 1024;
/** Controls, line separators, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Shortens text to fit a status message or an event. */
export function clip(text: string, length: number = MESSAGE_LENGTH): string {
  // The Buffer makes a copy. A slice would keep the whole text alive for as long as the result is kept.
  return text.length <= length ? text : Buffer.from(`${text.slice(0, length - 1)}…`).toString();
}

/** Escapes control characters, except line feeds. The escapes are valid in JSON and in quoted YAML. */
export function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function hasUnsafeCharacter(text: string): boolean {
  return text.search(UNSAFE) >= 0;
}

/** Quotes a user's text, so that line breaks and control characters in it stay visible text. */
export function quote(text: string): string {
  return escapeUnsafe(JSON.stringify(clip(text, 300)));
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function messageOf(error: unknown): string {
  const { message, code } = Object(error) as { message?: string; code?: string };
  return message || code || String(error);
}
