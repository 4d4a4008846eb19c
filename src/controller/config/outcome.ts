// Sums a check up in the condition ConfigCurrent. The worst finding wins.
import type { Cause, Condition } from '../../api/condition.ts';
import { CONFIG_REASON } from '../../api/reasons.ts';
import type { ConfigAssessment } from '../../domain/config-assessment.ts';
import { describeSource, type ExpectedVolume } from '../../domain/config-volumes.ts';
import { grantSecretsCommand } from '../../domain/config.ts';
import { TOO_LARGE } from './files.ts';

export type Outcome = Cause & Pick<Condition, 'status'>;

export const NO_ANSWER: Cause = {
  reason: CONFIG_REASON.noAnswer,
  message: "the node's daemon did not report on the files in time; check its Pod and its log",
};

export const TOOK_OVER: Outcome = {
  status: 'Unknown',
  reason: CONFIG_REASON.tookOver,
  message: 'the request took over a stop that was under way, which left no time for a check; restart again to be sure',
};

export function staleCause(stale: readonly ExpectedVolume[]): Cause {
  const frozen = stale.find((volume) => volume.frozen)?.frozen;
  if (frozen) return frozen;
  const what = stale[0] ? `the files of volume ${stale[0].name}` : "the Pod's files";
  return {
    reason: CONFIG_REASON.stale,
    message: `the kubelet had not brought ${what} up to date; look for FailedMount events of the Pod, or restart later`,
  };
}

export function unreadCause({ unread }: ConfigAssessment, namespace: string, ownNamespace: string): Cause | undefined {
  const source = unread.find(({ read }) => read === 'Failed') ?? unread[0];
  if (!source) return undefined;
  if (source.read === 'TooLarge') return TOO_LARGE;
  if (source.read === 'Failed') {
    const message = `the API server did not return ${describeSource(source)}; see whether kubectl can get it`;
    return { reason: CONFIG_REASON.readFailed, message };
  }
  const remedy =
    source.kind === 'Secret'
      ? `to allow it, run: ${grantSecretsCommand(namespace, ownNamespace)}`
      : "upgrade the chart, to restore the controller's ClusterRole";
  return { reason: CONFIG_REASON.forbidden, message: `crr-operator may not read ${describeSource(source)}; ${remedy}` };
}

export function replacedCause(container: string): Cause {
  return {
    reason: CONFIG_REASON.replacedMeanwhile,
    message: `container ${container} was replaced before the check, so it is not stopped and may have read older files; restart it again`,
  };
}

export function outcomeOf(bad: Cause | undefined, unknown: Cause | undefined, hasFiles: boolean): Outcome {
  if (bad) return { ...bad, status: 'False' };
  if (unknown) return { ...unknown, status: 'Unknown' };
  return hasFiles
    ? { status: 'True', reason: CONFIG_REASON.filesCurrent, message: 'the files on the node match their sources' }
    : {
        status: 'True',
        reason: CONFIG_REASON.variablesExist,
        message: 'no files are mounted, and no variable lacks its source; the kubelet reads the values at the start',
      };
}
