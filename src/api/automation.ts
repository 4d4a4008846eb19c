import type { Static } from 'typebox';
import type { KubeObject } from '../kube/object.ts';
import type { automationSpec, automationStatus, sourceStatus, workloadStatus } from './schema/automation.ts';
import type { STALE_REASONS } from './reasons.ts';

export type AutomationSpec = Static<typeof automationSpec>;
export type AutomationStatus = Static<typeof automationStatus>;
export type SourceStatus = Static<typeof sourceStatus>;
export type WorkloadStatus = Static<typeof workloadStatus>;
export type StaleReason = (typeof STALE_REASONS)[number];
export type ReplacePods = NonNullable<NonNullable<AutomationSpec['onConfigChange']>['replacePods']>;
export type Schedule = NonNullable<AutomationSpec['schedule']>;
export type Window = NonNullable<AutomationSpec['window']>;

export interface Automation extends KubeObject {
  spec: AutomationSpec;
  status?: AutomationStatus;
}

/** The reasons of `Ready: True`. */
export const AUTOMATION_READY_REASONS = ['Watching', 'Suspended'] as const;

/** The reasons of `Ready: False`. */
export const AUTOMATION_FAILURE_REASONS = [
  'SecretForbidden',
  'SourceMissing',
  'TargetNotFound',
  'RunRefused',
  'RunFailed',
  'RunCancelled',
  'ContainersFailing',
  'NeedsNewPod',
  'RestartLoop',
  'InvalidSchedule',
  'LimitExceeded',
  'CannotRead',
] as const;

/** The reasons of `Progressing`, which is False only for `Idle`. */
export const AUTOMATION_PROGRESS_REASONS = [
  'Idle',
  'Settling',
  'WaitingForResume',
  'WaitingForSource',
  'WaitingForWindow',
  'WaitingForWorkload',
  'WaitingForTurn',
  'WaitingToRetry',
  'Starting',
  'Running',
  'RunPaused',
] as const;

export type AutomationFailureReason = (typeof AUTOMATION_FAILURE_REASONS)[number];
export type AutomationProgressReason = (typeof AUTOMATION_PROGRESS_REASONS)[number];
