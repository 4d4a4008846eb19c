import { textOf } from '../../domain/advice/message.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import { messageOf } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import type { Line } from '../terminal/printer.ts';

const DENIAL = /^.*?admission webhook "([^"]*)" denied the request: /s;
const DOCTOR = '`kubectl crr doctor`';

/** The connection was never made, so the server cannot have acted. */
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;
const UNREACHABLE = /^(ECONNRESET|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|EPROTO)$/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

export function isDenial(error: unknown): error is ApiError {
  return error instanceof ApiError && DENIAL.test(error.message);
}

/** The message of each cause, if our webhook refused for several. */
export function causeTexts(error: unknown): string[] | undefined {
  const causes = isDenial(error) && isOurs(error) ? (error.status.details?.causes ?? []) : [];
  return causes.length < 2 ? undefined : causes.map(({ message = '' }) => message);
}

/** What the user reads of any error: its cause, or each of several on a line of its own, and the remedy. */
export function errorLines(error: unknown): Line[] {
  const { message, hint } = explain(error);
  const causes = causeTexts(error);
  return [
    [{ text: 'error: ', style: 'red' }, causes ? 'it was refused, for these reasons:' : message],
    ...(causes ?? []).map((text) => [`  - ${text}`]),
    ...(hint ? [[hint]] : []),
  ];
}

/** The fields for which strict validation refused an object. The API server names them only in its message. */
function unknownFieldsOf(error: unknown): string[] {
  return hasStatus(error, 400) ? (error.message.match(/(?<=unknown field ")spec\.[\w.[\]]+/g) ?? []) : [];
}

export function isWebhookDown(error: unknown): error is ApiError {
  return error instanceof ApiError && error.message.includes('failed calling webhook');
}

/** Refused by RBAC, rather than by a webhook, a quota or an admission policy. */
export function isForbidden(error: unknown): error is ApiError {
  return hasStatus(error, 403) && /is forbidden: User ".*" cannot /.test(error.message);
}

/** Whether a write that ended in this error may have been stored all the same. */
export function mayHaveBeenStored(error: unknown): boolean {
  if (error instanceof CliError || isDenial(error) || isWebhookDown(error)) return false;
  if (error instanceof ApiError) return error.statusCode >= 500;
  return !NEVER_SENT.test(codeOf(error)) && !UNTRUSTED.test(codeOf(error));
}

/** Any error as a cause and, where we know one, a remedy. */
export function explain(error: unknown): CliError {
  if (error instanceof CliError) return error;
  const message = messageOf(error);
  // Drop the name of our own webhook. Another webhook's name stays, since it tells the user whom to ask.
  if (isDenial(error)) return new CliError(isOurs(error) ? message.replace(DENIAL, '') : message);
  if (isWebhookDown(error)) {
    return new CliError(message.replace(/^Internal error occurred: /, ''), `${DOCTOR} checks the operator's webhook.`);
  }
  if (isForbidden(error)) return new CliError(message, `${DOCTOR} lists the rights that you lack.`);
  if (hasStatus(error, 401)) return new CliError('the API server did not accept your credentials', 'Log in again.');
  if (hasStatus(error, 407)) {
    return new CliError('the proxy did not accept your credentials', "Put its user and password in the proxy's URL.");
  }
  if (hasStatus(error, 404) && /^404 page not found|could not find the requested resource/.test(message)) {
    return new CliError('this cluster does not serve the API of crr-operator', `Install it, or run ${DOCTOR}.`);
  }
  const unknownFields = unknownFieldsOf(error).map((field) => textOf({ field }, { withFlags: true }));
  if (unknownFields.length > 0) {
    const cause = `this cluster's crr-operator does not know ${unknownFields.join(', ')}`;
    return new CliError(cause, 'It is older than the plugin. Upgrade it, with its CRDs.');
  }
  const code = codeOf(error);
  if (UNTRUSTED.test(code)) {
    // Node appends advice about its own flags, which the plugin does not take.
    const cause = message.replace(/; if the root CA .*/s, '');
    return new CliError(`cannot trust the API server: ${cause}`, "Check the kubeconfig's server and its authority.");
  }
  if (NEVER_SENT.test(code) || UNREACHABLE.test(code)) {
    return new CliError(`cannot reach the API server: ${message}`, 'Check the context, and your network or proxy.');
  }
  return new CliError(message);
}

function isOurs({ message }: ApiError): boolean {
  return DENIAL.exec(message)?.[1]?.endsWith('crr-operator.dev') ?? false;
}

export function codeOf(error: unknown): string {
  return (Object(error) as NodeJS.ErrnoException).code ?? '';
}
