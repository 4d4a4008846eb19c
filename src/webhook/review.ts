import jsonPatch from 'fast-json-patch';
import { CAUSE } from '../api/causes.ts';
import { PLUGIN_MANAGER } from '../api/names.ts';
import { AUTOMATIONS } from '../api/resources.ts';
import { withRemedy, type Advice } from '../domain/advice/advice.ts';
import { fieldPath, textOf, type Naming } from '../domain/advice/message.ts';
import type { UserInfo } from '../kube/access.ts';
import { clip } from '../kube/text.ts';
import type { Problem } from './problem.ts';

/** The request of an AdmissionReview. */
export interface Admission<T, Old = T> {
  uid: string;
  kind?: { kind: string };
  options?: { fieldManager?: string } | null;
  namespace: string;
  userInfo: UserInfo;
  object: T;
  oldObject?: Old | null;
  dryRun?: boolean;
}

export interface Decision {
  refusal?: { code: RefusalCode; problems: readonly Problem[] };
  /** The object as it should be stored. */
  mutated?: object;
  warnings?: readonly Pick<Advice, 'message' | 'remedy'>[];
  auditAnnotations?: Record<string, string>;
}

const STATUS_REASON = { 400: 'BadRequest', 403: 'Forbidden', 429: 'TooManyRequests', 503: 'ServiceUnavailable' };
type RefusalCode = keyof typeof STATUS_REASON;

/** The most problems, and the most warnings, in one answer. Each is clipped too, to keep the answer and the log small. */
const MAX_MESSAGES = 20;

export function refuse(code: RefusalCode, problems: readonly Problem[]): Decision {
  return { refusal: { code, problems } };
}

function statusOf({ code, problems }: NonNullable<Decision['refusal']>, naming: Naming): { message: string } {
  const causes: Problem[] = [];
  const texts = problems.slice(0, MAX_MESSAGES).map(({ reason, field, message }, index) => {
    const text = clip(textOf(message, naming));
    causes.push({ reason, field: field && fieldPath(field, naming), message: text });
    // Several problems are numbered, since each has semicolons of its own.
    return problems.length > 1 ? `(${index + 1}) ${text}` : text;
  });
  const [omitted, rest] = [problems[MAX_MESSAGES], `and ${problems.length - MAX_MESSAGES} more`];
  if (omitted) texts.push(`(${rest})`);
  // The plugin prints the causes in place of the message.
  if (omitted && naming.withFlags) causes.push({ reason: omitted.reason, message: rest });
  // With retryAfterSeconds, clients repeat the call by themselves.
  const retryAfterSeconds = code === 429 || causes[0]?.reason === CAUSE.callerNotVerified ? 1 : undefined;
  const status = { code, reason: STATUS_REASON[code], details: { causes, retryAfterSeconds } };
  return { ...status, message: texts.join(' ') };
}

/** Words the decision for its reader. This is the only place where a field in a message gets its name. */
export function reviewOf(
  { uid, object, kind, options }: Pick<Admission<object>, 'uid' | 'object' | 'kind' | 'options'>,
  { refusal, mutated, warnings = [], auditAnnotations }: Decision,
): { apiVersion: string; kind: string; response: { status?: { message: string }; [field: string]: unknown } } {
  const naming = { isAutomation: kind?.kind === AUTOMATIONS.kind, withFlags: options?.fieldManager === PLUGIN_MANAGER };
  const shown = warnings.slice(0, MAX_MESSAGES).map((warning) => clip(textOf(withRemedy(warning), naming)));
  if (warnings.length > MAX_MESSAGES) shown.push(`and ${warnings.length - MAX_MESSAGES} more warnings`);
  // The comparison takes an undefined field for a missing one, and skips the parts that both objects share.
  const patch = mutated && !refusal ? jsonPatch.compare(object, mutated) : [];
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: !refusal,
      status: refusal && statusOf(refusal, naming),
      warnings: shown.length > 0 ? shown : undefined,
      auditAnnotations,
      ...(patch.length > 0 && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}
