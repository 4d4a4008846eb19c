import type { AutomationSpec } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { isSameJson, type Metadata } from '../../kube/object.ts';

interface Version {
  metadata: Partial<Metadata>;
  spec?: AutomationSpec;
}

/** The two annotations as they are written. A caller may have put anything there, so they are not parsed. */
export function rawStampOf({ metadata: { annotations } }: Version): Record<string, string | undefined> {
  return Object.fromEntries(
    [ANNOTATION.requestedBy, ANNOTATION.requesterGroups].map((key) => [key, annotations?.[key]]),
  );
}

/**
 * Whether this write makes its caller the automation's requester, in whose name it creates rollouts.
 * Otherwise anyone who may edit could borrow the rights, and the exemptions from policy, of an earlier requester.
 * The chart's webhook configurations have the same rule in CEL.
 */
export function changesRequester(next: Version, stored: Version | null | undefined): boolean {
  if (!stored) return true;
  const [wasSuspended, isSuspended] = [stored.spec?.suspend === true, next.spec?.suspend === true];
  if (wasSuspended && !isSuspended) return true;
  const harmless = { suspend: undefined, historyLimit: undefined };
  if (!isSameJson({ ...stored.spec, ...harmless }, { ...next.spec, ...harmless })) return true;
  const triggerOf = ({ metadata }: Version): string | undefined => metadata.annotations?.[ANNOTATION.trigger];
  if (triggerOf(next) !== undefined && triggerOf(next) !== triggerOf(stored)) return true;
  // `kubectl replace` drops the annotations, and that must not keep anyone from suspending.
  if (isSuspended && !wasSuspended) return false;
  // Every run's requests carry the reason, so they must not carry it under another user's name.
  const reasonOf = ({ metadata }: Version): string | undefined => metadata.annotations?.[ANNOTATION.reason];
  return !isSameJson(rawStampOf(next), rawStampOf(stored)) || reasonOf(next) !== reasonOf(stored);
}
