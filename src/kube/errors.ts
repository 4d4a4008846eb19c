/** The API server's Status object. */
export interface FailureStatus {
  code?: number;
  reason?: string;
  message?: string;
  details?: { retryAfterSeconds?: number; causes?: { reason?: string; field?: string; message?: string }[] };
}

/** The API server answered, and said no. */
export class ApiError extends Error {
  readonly statusCode: number;
  readonly status: FailureStatus;
  readonly retryAfterMs: number | undefined;

  constructor(statusCode: number, status: FailureStatus, retryAfterSeconds = status.details?.retryAfterSeconds) {
    super(status.message || `the API server answered with HTTP ${statusCode}`);
    this.name = 'ApiError';
    this.statusCode = statusCode;
    this.status = status;
    this.retryAfterMs = retryAfterSeconds === undefined ? undefined : retryAfterSeconds * 1000;
  }
}

export function hasStatus(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.statusCode);
}

/** Whether a refusal names this reason among its `details.causes`. */
export function hasCause(error: unknown, reason: string): error is ApiError {
  return error instanceof ApiError && (error.status.details?.causes ?? []).some((cause) => cause.reason === reason);
}

export const isNotFound = (error: unknown): boolean => hasStatus(error, 404);

/** The object changed since it was read or, on create, exists already. */
export const isConflict = (error: unknown): boolean => hasStatus(error, 409);

/** For `.catch()`: turns the given answers into undefined. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...codes)) throw error;
  };
}

/** Whether the API server has rejected a write for what it holds, so that sending it again would not help. */
export function isRefusal(error: unknown): boolean {
  // etcd's size limit comes back as an internal error.
  return (
    hasStatus(error, 400, 403, 413, 422) || (hasStatus(error, 500) && /too large|larger than max/.test(error.message))
  );
}
