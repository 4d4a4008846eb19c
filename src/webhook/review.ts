import jsonPatch from 'fast-json-patch';
import { CAUSE } from '../api/causes.ts';
import type { UserInfo } from '../kube/access.ts';
import { clip } from '../kube/text.ts';
import type { Problem } from './problem.ts';

/** The request of an AdmissionReview. */
export interface Admission<T, Old = T> {
  uid: string;
  operation: string;
  namespace: string;
  userInfo: UserInfo;
  object: T;
  oldObject?: Old | null;
  dryRun?: boolean;
}

export interface Verdict {
  refusal?: { code: RefusalCode; message: string; details: { causes: Problem[]; retryAfterSeconds?: number } };
  /** The object as it should be stored. */
  mutated?: object;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
}

const STATUS_REASON = { 400: 'BadRequest', 403: 'Forbidden', 429: 'TooManyRequests', 503: 'ServiceUnavailable' };
type RefusalCode = keyof typeof STATUS_REASON;

/** Of problems, and of warnings. Each is clipped too, so that an answer and its log line are small. */
const MAX_MESSAGES = 20;

/** Several problems are numbered, since each has semicolons of its own. */
export function refuse(code: RefusalCode, problems: readonly Problem[]): Verdict {
  const causes = problems.slice(0, MAX_MESSAGES).map((problem) => ({ ...problem, message: clip(problem.message) }));
  const texts = causes.map(({ message }, index) => (causes.length > 1 ? `(${index + 1}) ${message}` : message));
  if (problems.length > causes.length) texts.push(`(and ${problems.length - causes.length} more)`);
  // With retryAfterSeconds, clients repeat the call by themselves.
  const isBrief = code === 429 || causes[0]?.reason === CAUSE.callerNotVerified;
  const details = { causes, retryAfterSeconds: isBrief ? 1 : undefined };
  return { refusal: { code, message: texts.join(' '), details } };
}

function boundWarnings(warnings: readonly string[]): string[] {
  const shown = warnings.slice(0, MAX_MESSAGES).map((warning) => clip(warning));
  return warnings.length > shown.length ? [...shown, `and ${warnings.length - shown.length} more warnings`] : shown;
}

export function reviewOf(
  { uid, object }: Pick<Admission<object>, 'uid' | 'object'>,
  { refusal, mutated, warnings, auditAnnotations }: Verdict,
): object {
  // The comparison takes an undefined field for a missing one, and skips the parts that both objects share.
  const patch = mutated && !refusal ? jsonPatch.compare(object, mutated) : [];
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: !refusal,
      status: refusal && { ...refusal, reason: STATUS_REASON[refusal.code] },
      warnings: warnings?.length ? boundWarnings(warnings) : undefined,
      auditAnnotations,
      ...(patch.length > 0 && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}
