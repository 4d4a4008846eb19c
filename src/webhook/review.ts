import jsonPatch from 'fast-json-patch';
import type { UserInfo } from '../kube/access.ts';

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
  refusal?: { code: 400 | 403 | 503; message: string };
  /** The object as it should be stored. */
  mutated?: object;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
}

const STATUS_REASON = { 400: 'BadRequest', 403: 'Forbidden', 503: 'ServiceUnavailable' };

/** Several problems are numbered, since each has semicolons of its own. */
export function refuse(code: 400 | 403 | 503, problems: readonly string[]): Verdict {
  const message = problems
    .map((problem, index) => (problems.length > 1 ? `(${index + 1}) ${problem}` : problem))
    .join(' ');
  return { refusal: { code, message } };
}

export function reviewOf(
  { uid, object }: Admission<object>,
  { refusal, mutated, warnings, auditAnnotations }: Verdict,
): object {
  // Through JSON, which drops the fields that are undefined.
  const patch = mutated && !refusal ? jsonPatch.compare(object, JSON.parse(JSON.stringify(mutated)) as object) : [];
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: !refusal,
      status: refusal && { ...refusal, reason: STATUS_REASON[refusal.code] },
      warnings: warnings?.length ? warnings : undefined,
      auditAnnotations,
      ...(patch.length > 0 && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}
