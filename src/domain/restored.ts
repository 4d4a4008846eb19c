// A backup has no status, so a restored request or rollout looks new, and would repeat its restarts.
import { ANNOTATION, LABEL } from '../api/names.ts';
import type { Metadata } from '../kube/object.ts';
import { isDryRunTicket, ticketTimeMs } from './ticket.ts';

/** Far more than an admission takes, even between API servers whose clocks differ. */
const MAX_ADMISSION_MS = 300_000;

export const RESTORED_ROLLOUT =
  'this is a copy of a stored rollout, as from a backup, so it restarts nothing; to run it, change spec.trigger';
export const RESTORED_REQUEST =
  'this is a copy of a finished request, as from a backup, so it restarts nothing; to restart again, make a new one';

/** Whether an object on its way in has been stored before. The output of a dry run has not. */
export function isCopyOfStored({ annotations = {} }: Partial<Metadata>): boolean {
  const isStamped = ANNOTATION.requestedBy in annotations && ANNOTATION.requesterGroups in annotations;
  return isStamped && !isDryRunTicket(annotations[ANNOTATION.ticket]);
}

/**
 * For an object that has not begun. A restore may create it before the webhook, and it then has the ticket of its
 * original's admission.
 */
export function isRestored({ labels = {}, annotations = {}, creationTimestamp }: Partial<Metadata>): boolean {
  return (
    ANNOTATION.restored in annotations ||
    LABEL.finished in labels ||
    Date.parse(creationTimestamp ?? '') - ticketTimeMs(annotations[ANNOTATION.ticket]) > MAX_ADMISSION_MS
  );
}
