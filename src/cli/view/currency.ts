// Whether an automation's sources run everywhere, have failed to, or may yet.
import type { Automation } from '../../api/automation.ts';
import { CONDITION } from '../../api/names.ts';
import type { RolloutFailureReason } from '../../api/reasons.ts';
import { conditionOf } from '../../domain/condition.ts';
import { isBlocked, readinessOf } from './automation.ts';

export interface Verdict {
  outcome: 'succeeded' | 'failed';
  reason: string;
  message: string;
}

/** Users fix a cause and retry at once, but `Ready: False` stays until the controller checks again, within 10 s. */
export const RECOVERY_MS = 12_000;

/** The automation tries such a run again for ever, since it harmed nothing. A pipeline must not wait for that. */
const NEEDS_A_FIX: readonly string[] = [
  'Refused',
  'ConfigRejected',
  'ReloadFailed',
  'ReloadUnsupported',
] satisfies RolloutFailureReason[];

/** `unseen` are the sources whose latest change the status does not reflect. Undefined means to wait. */
export function verdictOf(
  automation: Automation,
  { unseen, waitedMs, isForRuns }: { unseen: readonly string[]; waitedMs: number; isForRuns?: boolean },
): Verdict | undefined {
  const ready = readinessOf(automation);
  if (!ready) return undefined;
  const failure = ready.status === 'False' ? ({ ...ready, outcome: 'failed' } as const) : undefined;
  const progress = conditionOf(automation, CONDITION.progressing)?.reason;
  // A rolling update to a source with a new name outlasts the old source.
  if (ready.reason === 'SourceMissing' && progress === 'WaitingForWorkload') return undefined;
  // The same apply may have brought the workload or the right that is missing.
  if (isBlocked(ready)) return waitedMs >= RECOVERY_MS ? failure : undefined;
  const isRefused = automation.status?.workloads?.some((one) => NEEDS_A_FIX.includes(one.failure?.result ?? ''));
  const isAtRest = progress === 'Idle' || (progress === 'WaitingToRetry' && isRefused);
  if (unseen.length > 0 || !isAtRest) return undefined;
  if (failure) return failure;

  const { status, reason = '', message } = conditionOf(automation, CONDITION.current) ?? {};
  if (status === 'True') return { outcome: 'succeeded', reason, message: `${message}.` };
  if (reason === 'HeldBack' && isForRuns)
    return { outcome: 'succeeded', reason, message: 'every container that a run may restart is current.' };
  return reason === 'OlderThanSource' || reason === 'RolledBack'
    ? { outcome: 'failed', reason, message: 'some containers may be stale, and no run starts for them by itself.' }
    : undefined;
}
