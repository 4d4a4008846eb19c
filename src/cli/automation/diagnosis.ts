import type { Automation } from '../../api/automation.ts';
import { staleAdviceOf } from '../../domain/advice/stale.ts';
import { getRuns } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { containerLines } from '../progress/closing.ts';
import { evidenceOf, gatherEvidence } from '../progress/evidence.ts';
import type { Line } from '../terminal/printer.ts';
import { readinessOf } from '../view/automation.ts';
import type { RestartView } from '../view/model.ts';

const MAX_FAILED_RUNS = 3;

/** The logs of what has crashed, and which containers are stale. It never throws. */
export async function diagnosisLines(automation: Automation, session: Session): Promise<Line[]> {
  const { client, namespace } = session;
  const { message = '' } = readinessOf(automation) ?? {};
  const { rollout: failing, pod, container: name, exitCode } = automation.status?.failing ?? {};
  // A failed run can leave a Pod broken and none stale.
  const runs = await getRuns(
    session,
    automation,
    ({ failure, rollout }) => failure?.rollout ?? (rollout === failing && rollout),
  );
  const failed = runs.filter(({ outcome }) => outcome === 'failed');
  const evidence = await Promise.all([
    ...failed.slice(0, MAX_FAILED_RUNS).map((run) => gatherEvidence(session, run)),
    name && pod ? evidenceOf(client, { namespace, name: pod }, { name, replacementExitCode: exitCode }) : [],
  ]);
  return [...evidence.flat().flatMap((one) => containerLines(one, message)), ...staleLines(automation, failed)];
}

/** Containers that are behind on the same sources for the same reason share their lines. */
export function staleLines(automation: Automation, failedRuns: readonly RestartView[] = []): Line[] {
  const { stale = 0, staleContainers = [] } = automation.status ?? {};
  const groups = Map.groupBy(staleContainers, ({ container, sources, reason }) => [container, sources, reason].join());
  const lines = [...groups.values()].flatMap((group): Line[] => {
    const [first] = group;
    if (!first) return [];
    const pods = group.map(({ pod }) => pod);
    const { container, sources, reason } = first;
    // The status does not say which workload a Pod belongs to, so a run's cause counts only if there is no other.
    const run = reason === 'RunFailed' && failedRuns.length === 1 ? failedRuns[0] : undefined;
    const { why, remedy } = staleAdviceOf(automation, { reason, pod: run?.failure.pod ?? first.pod }, run?.reason);
    return [
      [{ text: `Stale (${reason}): `, style: 'yellow' }, `${container} in ${listSome(pods)}, on ${sources.join(', ')}`],
      [`  Why: ${why}`],
      [`  Next: ${remedy}`],
    ];
  });
  const more = stale - staleContainers.length;
  return more > 0 ? [...lines, [`… and ${more} more`]] : lines;
}
