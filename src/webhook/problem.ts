import { CAUSE, type CauseReason } from '../api/causes.ts';
import { say, type Message } from '../domain/advice/message.ts';

/** One reason to refuse an object. It becomes an entry of the refusal's `details.causes`. */
export interface Problem {
  reason: CauseReason;
  field?: string;
  /** The cause and the remedy. It can be shown alone. */
  message: Message;
}

export function fieldProblem(reason: CauseReason, field: string, text: Message): Problem {
  return { reason, field, message: say`${{ field }}: ${text}` };
}

export function metadataProblem(reason: CauseReason, type: 'label' | 'annotation', key: string, text: string): Problem {
  return { reason, field: `metadata.${type}s[${key}]`, message: `${type} ${key}: ${text}` };
}

/** For new objects only, so that one from before the limit can still be edited. */
export function sizeProblems(noun: string, object: object, limitBytes: number, remedy: string): Problem[] {
  const bytes = Buffer.byteLength(JSON.stringify(object));
  if (bytes <= limitBytes) return [];
  const message = `the ${noun} would be stored with ${Math.ceil(bytes / 1024)} KiB, and the limit is ${limitBytes / 1024} KiB; ${remedy}`;
  return [{ reason: CAUSE.objectTooLarge, message }];
}
