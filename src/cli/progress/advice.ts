import type { RolloutFailureReason } from '../../api/reasons.ts';
import type { Session } from '../cluster/session.ts';

export interface Failure {
  /** `crr/NAME` or `crro/NAME`. */
  reference: string;
  /** The Pod and the container that failed, as far as they are known. */
  pod?: string;
  container?: string;
  /** Whether the log to read is that of an instance before the present one. */
  hasCrashed?: boolean;
  isReload?: boolean;
  kubectl: Session['kubectl'];
}

const doctor = ({ pod, kubectl }: Failure): string => kubectl`crr doctor ${pod ?? []}`;
const describe = ({ pod, reference, kubectl }: Failure): string => kubectl`describe ${pod ? `pod/${pod}` : reference}`;
const history = ({ pod, kubectl }: Failure): string => kubectl`crr history ${pod ?? []}`;

function logs(failure: Failure): string {
  const { pod, container, hasCrashed, kubectl } = failure;
  if (!pod || !container) return describe(failure);
  return hasCrashed ? kubectl`logs ${pod} -c ${container} --previous` : kubectl`logs ${pod} -c ${container}`;
}

const NEXT_STEPS: Record<RolloutFailureReason, (failure: Failure) => string> = {
  ReplacementFailed: (failure) => `fix what stops it from starting; the kubelet keeps trying. See ${logs(failure)}`,
  DeadlineExceeded: (failure) => `find what it waited for, or allow a longer --deadline. See ${describe(failure)}`,
  PodGone: ({ kubectl }) => `a new Pod starts with new containers, so see whether one exists: ${kubectl`get pods`}`,
  ContainerNotRestartable: () => 'replace the Pod, or add --force-recreate to stop the container anyway',
  ConfigMissing: ({ kubectl }) =>
    `restore what is named above, then run this command again. See what exists with ${kubectl`get configmaps,secrets`}`,
  ConfigNotDelivered: (failure) =>
    `do what is said above${failure.isReload ? '' : ', or restart on the old files without --require-current-config'}. See ${describe(failure)}`,
  ConfigRejected: () => 'fix the configuration, then run this command again. To skip the check, add --force-recreate',
  ReloadFailed: (failure) => `fix what is named above, or restart the container. See ${describe(failure)}`,
  ReloadUnsupported: () => 'declare a reload command in the Pod template, or restart the container',
  DaemonUnavailable: (failure) => `check the node's daemon with ${doctor(failure)}`,
  StopFailed: (failure) => `check the node's container runtime with ${doctor(failure)}`,
  NotRestarted: (failure) => `the kubelet will not start it again, so replace the Pod. See ${describe(failure)}`,
  PodNotRecovered: (failure) =>
    `${failure.isReload ? 'fix the configuration, and reload again' : 'a preStop hook may have harmed the unready container; restart that one too'}. See ${describe(failure)}`,
  Restored: () => 'it came from a backup or a copy; run the restart command again, if you want one',
  Superseded: (failure) =>
    `${failure.reference.startsWith('crro/') ? 'a later restart or run takes its place' : 'a forced restart took over'}; see its result with ${history(failure)}`,
  Uninstalled: () => 'install crr-operator again, then run this command again',
  Refused: (failure) =>
    `meet the rule that is named above. To try first, add --dry-run=server, or run ${doctor(failure)}`,
  RequestDeleted: (failure) => `somebody deleted one of its requests; see what was restarted with ${history(failure)}`,
  InvalidTarget: ({ kubectl }) => `check that the workload exists and has Pods: ${kubectl`get pods`}`,
  Undone: () => 'take the change back too, or trigger the automation to go on with it',
  RosterLost: (failure) => `start a new rollout; see what was restarted already with ${history(failure)}`,
};

/** A later operator may have reasons that this plugin has never heard of. */
export function nextStep(reason: string, failure: Failure): string {
  const step = Object.hasOwn(NEXT_STEPS, reason) ? NEXT_STEPS[reason as RolloutFailureReason] : undefined;
  return step?.(failure) ?? `see ${failure.kubectl`describe ${failure.reference}`}`;
}
