/** Every reason that a `Succeeded` condition can carry. */

export const SUCCESS_REASON = 'Recreated';
export const RELOAD_SUCCESS_REASON = 'Reloaded';
export const CHECK_SUCCESS_REASON = 'Checked';

export const REQUEST_FAILURE_REASONS = [
  'DeadlineExceeded',
  'PodGone',
  'ContainerNotRestartable',
  'ConfigMissing',
  'ConfigNotDelivered',
  'ConfigRejected',
  'ReloadFailed',
  'ReloadUnsupported',
  'DaemonUnavailable',
  'StopFailed',
  'ReplacementFailed',
  'NotRestarted',
  'PodNotRecovered',
  'Superseded',
  'Uninstalled',
  'Restored',
] as const;

export const REQUEST_WAIT_REASONS = [
  'Queued',
  'WaitingForRollout',
  'WaitingForBudget',
  'WaitingForDaemon',
  'CheckingConfig',
  'Draining',
  'Reloading',
  'Stopping',
  'BackOff',
  'WaitingForReplacement',
  'WaitingForNeighbours',
] as const;

/** The reasons of a request's `ConfigCurrent` condition. */
export const CONFIG_REASON = {
  filesCurrent: 'FilesCurrent',
  variablesExist: 'VariablesExist',
  missing: 'ConfigMissing',
  volumeSourceMissing: 'VolumeSourceMissing',
  immutableReplaced: 'ImmutableReplaced',
  subPathHidden: 'SubPathHidden',
  stale: 'FilesStale',
  forbidden: 'Forbidden',
  readFailed: 'ReadFailed',
  tooLarge: 'TooLarge',
  filesNotFound: 'FilesNotFound',
  filesUnreadable: 'FilesUnreadable',
  notUtf8: 'NotUTF8',
  noAnswer: 'NoAnswer',
  replacedMeanwhile: 'ReplacedMeanwhile',
  tookOver: 'TookOver',
} as const;

/** A rollout also ends with the reason of the request that failed. */
export const ROLLOUT_FAILURE_REASONS = ['Refused', 'RequestDeleted', 'InvalidTarget', 'RosterLost', 'Undone'] as const;

export const ROLLOUT_WAIT_REASONS = [
  'Progressing',
  'Paused',
  'WaitingForBudget',
  'WaitingForAvailability',
  'WaitingForCanary',
] as const;

/** Why a container that an automation follows is stale, the weightiest first. */
export const STALE_REASONS = [
  'RunFailed',
  'ImmutableReplaced',
  'NeedsNewPod',
  'RunCancelled',
  'Pending',
  'HeldBack',
  'RolledBack',
  'OlderThanSource',
] as const;

export type RequestFailureReason = (typeof REQUEST_FAILURE_REASONS)[number];
export type RequestWaitReason = (typeof REQUEST_WAIT_REASONS)[number];
export type RolloutFailureReason = (typeof ROLLOUT_FAILURE_REASONS)[number] | RequestFailureReason;
export type RolloutWaitReason = (typeof ROLLOUT_WAIT_REASONS)[number];
