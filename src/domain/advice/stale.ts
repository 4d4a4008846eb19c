// Why a container is stale and what to do about it, for an automation's conditions and for the plugin.
import type { Automation, StaleReason } from '../../api/automation.ts';
import { shell } from '../../kube/shell.ts';
import { mayReplace } from '../replace.ts';

interface StaleAdvice {
  why: string;
  remedy: string;
}

/** What to do after a run has failed with this reason at this Pod. */
export function fixOf(namespace: string, pod = 'POD', failure = ''): string {
  const replace = shell`kubectl delete --namespace ${namespace} pod/${pod}`;
  const fixes: Partial<Record<string, string>> = {
    ReplacementFailed: `fix the configuration, and the next run goes on with the fix. If the configuration is right, replace the Pod, whose volumes may hold leftovers: ${replace}`,
    DeadlineExceeded:
      'if a container does not turn ready, fix the configuration; if the run waited for other Pods, repair those',
    PodNotRecovered: `fix the configuration. If that is right, a preStop hook may have harmed another container; restart that one too, or replace the Pod: ${replace}`,
    NotRestarted: `replace the Pod: ${replace}`,
    ConfigMissing: 'restore the source or its key',
    ConfigNotDelivered: `if a source or its key is missing, restore it; otherwise see to the node's kubelet, or replace the Pod: ${replace}`,
    DaemonUnavailable: `check the node's daemon: ${shell`kubectl crr doctor --namespace ${namespace} ${pod}`}`,
    StopFailed: `check the node's runtime: ${shell`kubectl crr doctor --namespace ${namespace} ${pod}`}`,
    ConfigRejected:
      'fix the configuration; the containers still run on what they had. If the check is wrong, or needs a new variable, replace the Pods with `kubectl rollout restart`',
    ReloadFailed: 'fix the configuration, or the way that the container is reloaded',
    ReloadUnsupported: 'declare a reload command in place of the signal',
    Refused: 'meet the policy or correct the annotation, or leave the container out',
  };
  return (Object.hasOwn(fixes, failure) && fixes[failure]) || 'remove the cause';
}

/** `failure` is the reason with which the run failed, and `pod` the Pod that it failed at or that is stale. */
export function staleAdviceOf(
  { metadata: { namespace = '', name }, spec }: Pick<Automation, 'metadata'> & Partial<Pick<Automation, 'spec'>>,
  { reason, pod = 'POD' }: { reason: StaleReason; pod?: string },
  failure?: string,
): StaleAdvice {
  const trigger = shell`kubectl crr trigger --namespace ${namespace} crra/${name}`;
  const replace = shell`kubectl delete --namespace ${namespace} pod/${pod}`;
  const fix = fixOf(namespace, pod, failure);
  const advice: Record<StaleReason, StaleAdvice> = {
    Pending: { why: 'its run is due, waits or is under way', remedy: 'wait for it' },
    HeldBack: {
      why: 'the change came with a new Pod template, which this Pod has not got',
      remedy: "finish the workload's rollout, or take the change back",
    },
    RolledBack: {
      why: 'the change came with a Pod template that was taken back, so this Pod may not be able to start on it',
      remedy: `take the change back too, or go on with it: ${trigger}`,
    },
    OlderThanSource: {
      why: 'it was older than the last write to its source when the automation was made, so it may be stale',
      remedy: `to be sure, restart it: ${trigger}`,
    },
    ImmutableReplaced: {
      why: 'an immutable source was made anew, and the kubelet keeps the old content while any Pod on its node uses it',
      remedy: 'give the source a new name, or let all its Pods on that node end before a new one starts there',
    },
    NeedsNewPod: {
      why: 'an init container prepares its files from the source, and a restart does not run that again',
      remedy:
        spec && mayReplace(spec)
          ? `replace the Pod yourself: ${replace}`
          : `set onConfigChange.replacePods to IfNeeded, or replace the Pods, with \`kubectl rollout restart\` or ${replace}`,
    },
    RunFailed: {
      why: 'the run for this content failed',
      // A triggered run would meet the same check.
      remedy: failure === 'ConfigRejected' ? fix : `${fix}. To go on with this content: ${trigger}`,
    },
    RunCancelled: {
      why: 'the run for this content was cancelled',
      remedy: `take the change back, or go on: ${trigger}`,
    },
  };
  return advice[reason];
}
