import type { Automation, WorkloadStatus } from '../../api/automation.ts';
import { LABEL } from '../../api/names.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import { isBareName, parseReference, type ObjectOf, type OwnKind } from '../input/reference.ts';
import type { AutomationView, RestartView } from '../view/model.ts';
import { latestFirst, viewOf } from '../view/view.ts';
import { inParallel } from './in-parallel.ts';
import { lookUp, mustLookUp } from './look-up.ts';
import type { Session } from './session.ts';

/** Reads one of our objects. A bare name is tried as each kind in turn. */
export async function findObject<K extends OwnKind>(
  words: readonly string[],
  kinds: readonly [K, ...K[]],
  session: Session,
): Promise<ObjectOf<K>> {
  const reference = parseReference(words, kinds);
  const found = isBareName(words) ? await findByName(reference.name, kinds, session) : undefined;
  return found ?? mustLookUp(session, reference);
}

/** Only the first kind's errors count, because the user may not have meant the others. */
export async function findByName<K extends OwnKind>(
  name: string,
  kinds: readonly K[],
  session: Session,
): Promise<ObjectOf<K> | undefined> {
  for (const kind of kinds) {
    const found = await lookUp(session, { kind, name }).catch(kind === kinds[0] ? undefined : () => undefined);
    if (found) return found;
  }
  return undefined;
}

/** The run that `choose` names for each workload. Runs only add detail, so one that cannot be read is left out. */
export async function getRuns(
  session: Session,
  { status }: Automation,
  choose: (workload: WorkloadStatus) => string | false | undefined,
): Promise<RestartView[]> {
  const names = status?.workloads?.flatMap((workload) => choose(workload) || []) ?? [];
  const runs = await inParallel(names, (name) => lookUp(session, { kind: 'Rollout', name }).catch(() => undefined));
  return runs.flatMap((run) => (run ? viewOf(run) : []));
}

/** The latest comes first. */
export async function listRuns({ client }: Session, { namespace, uid }: AutomationView): Promise<RestartView[]> {
  const runs = await client.list(ROLLOUTS, { namespace, labelSelector: `${LABEL.automationUid}=${uid}` });
  return runs.map((run) => viewOf(run)).sort(latestFirst);
}
