import type { AutomationFailureReason } from '../../api/automation.ts';
import type { RolloutFailureReason } from '../../api/reasons.ts';

/** What to do about an automation that is not Ready, by the condition's reason. */
export const AUTOMATION_REMEDIES: Partial<Record<string, string>> = {
  SecretForbidden: "have the namespace's admin run that command",
  SourceMissing: 'create what is missing, or mark it optional in the Pod template',
  TargetNotFound: 'create the workload, or correct spec.rollout',
  RunRefused: 'change the automation so that admission accepts its runs',
  RunFailed: 'fix the cause; the next change or scheduled time starts a new run',
  InvalidSchedule: 'correct spec.schedule or spec.window',
  LimitExceeded: 'list the sources that do not matter under spec.onConfigChange.ignore',
  CannotRead: "check the API server, and the controller's log",
} satisfies Record<AutomationFailureReason, string>;

/** What to do after a run for a change has failed, by the run's reason. The plugin's progress/advice.ts adds commands. */
export const RUN_REMEDIES: Partial<Record<string, string>> = {
  ReplacementFailed: 'Fix the configuration, and the next run repairs the Pod',
  ConfigMissing: 'Restore what is missing',
  DeadlineExceeded: 'Find what it waited for, or raise spec.rollout.activeDeadlineSeconds',
  DaemonUnavailable: "Check the node's daemon with kubectl crr doctor",
  StopFailed: "Check the node's container runtime",
  NotRestarted: 'Replace the Pod',
  Refused: 'Change the automation to meet that rule',
} satisfies Partial<Record<RolloutFailureReason, string>>;
