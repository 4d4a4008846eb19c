// A ticket shows that a review comes from the API server: see src/webhook/tickets.ts. It reads "TIME SIGNATURE".
import { createHmac, timingSafeEqual } from 'node:crypto';
import { timestamp } from '../kube/time.ts';

/** The API server gives up on a write after 34 s. The rest allows for the clocks of two replicas. */
const VALIDITY_MS = 60_000;
/** Follows the signature, so that the output of a dry run is not taken for a stored object. */
export const DRY_RUN_SUFFIX = ' dry-run';

export function signTicket(secret: string, namespace: string, nowMs: number): string {
  const time = timestamp(nowMs);
  return `${time} ${createHmac('sha256', secret).update(`${namespace} ${time}`).digest('hex').slice(0, 32)}`;
}

/** NaN for anything that is not a ticket. */
export function ticketTimeMs(ticket: string | undefined): number {
  return Date.parse(String(ticket).slice(0, 'YYYY-MM-DDThh:mm:ssZ'.length));
}

export function isValidTicket(ticket: string | undefined, secret: string, namespace: string, nowMs: number): boolean {
  const timeMs = ticketTimeMs(ticket);
  const signed = String(ticket).replace(DRY_RUN_SUFFIX, '');
  return Math.abs(nowMs - timeMs) <= VALIDITY_MS && isSameSecret(signed, signTicket(secret, namespace, timeMs));
}

export function isDryRunTicket(ticket: string | undefined): boolean {
  return ticket?.endsWith(DRY_RUN_SUFFIX) ?? false;
}

/** Its running time does not tell how much of a guess was right. */
export function isSameSecret(guess: string, secret: string): boolean {
  const [a, b] = [Buffer.from(guess), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}
