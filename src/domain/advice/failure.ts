import type { AutomationFailureReason } from '../../api/automation.ts';

/** What to do about an automation that is not Ready, by the condition's reason. */
export const AUTOMATION_REMEDIES: Partial<Record<string, string>> = {
  SecretForbidden: "have the namespace's admin run that command",
  SourceMissing: 'create what is missing, or mark it optional in the Pod template',
  TargetNotFound: 'create the workload, or correct spec.rollout',
  RunRefused: 'change the automation so that admission accepts its runs',
  RunFailed: 'fix the cause; the next change, scheduled time or kubectl crr trigger starts a new run',
  RunCancelled: 'take the change back, or go on with kubectl crr trigger',
  ContainersFailing: "read the containers' logs, and fix the configuration",
  NeedsNewPod: 'replace the Pods, with kubectl rollout restart, or let spec.onConfigChange.replacePods do so',
  RestartLoop: 'list the source that the program writes under spec.onConfigChange.ignore',
  InvalidSchedule: 'correct spec.schedule or spec.window',
  LimitExceeded: 'list the sources that do not matter under spec.onConfigChange.ignore',
  CannotRead: "check the API server, and the controller's log",
} satisfies Record<AutomationFailureReason, string>;
