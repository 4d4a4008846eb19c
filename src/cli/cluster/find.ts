import { LABEL } from '../../api/names.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import { isBareName, parseReference, type ObjectOf, type OwnKind } from '../input/reference.ts';
import type { AutomationView, RestartView } from '../view/model.ts';
import { latestFirst, viewOf } from '../view/view.ts';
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

/** The latest comes first. */
export async function listRuns({ client }: Session, { namespace, uid }: AutomationView): Promise<RestartView[]> {
  const runs = await client.list(ROLLOUTS, { namespace, labelSelector: `${LABEL.automationUid}=${uid}` });
  return runs.map((run) => viewOf(run)).sort(latestFirst);
}
