import type { Cause } from '../../api/condition.ts';
import { CONDITION } from '../../api/names.ts';
import { CONFIG_REASON } from '../../api/reasons.ts';
import type { RequestSpec, RequestStatus } from '../../api/request.ts';
import { conditionOf } from '../../domain/condition.ts';
import { containerStatusOf, SIGKILL_EXIT_CODE } from '../../domain/pod.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';

/** What did not go smoothly, even if the request succeeds. */
export function warningsOf({ strategy }: RequestSpec, status: RequestStatus, pod: PodView | undefined): Cause[] {
  const warnings: Cause[] = [...(status.warnings ?? [])];
  const config = conditionOf({ status }, CONDITION.configCurrent);
  // Where the check itself ended the request, the verdict says the same.
  const wentOn = status.configCheckEndTime !== undefined || config?.reason === CONFIG_REASON.tookOver;
  if (config?.status === 'False' && wentOn)
    warnings.push({ reason: 'ConfigNotCurrent', message: `its configuration was not current: ${config.message}` });
  // By default the operator may read no Secret. That is worth a warning only to somebody who asked for the check.
  const isUsual = config?.reason === CONFIG_REASON.forbidden && !strategy?.requireCurrentConfig;
  if (config?.status === 'Unknown' && wentOn && !isUsual)
    warnings.push({ reason: 'ConfigNotChecked', message: `its configuration was not verified: ${config.message}` });
  const drain = conditionOf({ status }, CONDITION.drain);
  if (drain && drain.reason !== 'Draining') warnings.push({ reason: 'NotDrained', message: drain.message });
  for (const state of status.containerRecreateStates ?? []) {
    const { name, previousRestartCount = 0, replacementExitCode } = state;
    if (state.isKilled && state.exitCode === SIGKILL_EXIT_CODE) {
      warnings.push({
        reason: 'ContainerKilled',
        message: `container ${name} did not exit within its grace period, and got SIGKILL`,
      });
    }
    const restartCount = named(status.containerStatusSnapshot, name)?.restartCount ?? 0;
    if (state.phase === 'Succeeded' && !state.reloadTime && restartCount > previousRestartCount + 1) {
      const cause = state.postStartFailed
        ? 'its postStart hook failed'
        : `exit code ${replacementExitCode ?? 'unknown'}`;
      warnings.push({
        reason: 'ReplacementRestarted',
        message: `the first replacement of container ${name} failed (${cause})`,
      });
    }
  }
  for (const { name, restartCount } of status.neighbours ?? []) {
    if (!pod || (containerStatusOf(pod, name)?.restartCount ?? 0) <= restartCount) continue;
    warnings.push({
      reason: 'NeighbourRestarted',
      message: `container ${name} was restarted meanwhile, though not by this request`,
    });
  }
  return warnings;
}
