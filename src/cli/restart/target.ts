// Turns names and selectors into the targets of rollouts, and reads their Pods.
import { LIMIT } from '../../api/limits.ts';
import type { RolloutTarget } from '../../api/rollout.ts';
import { isLive } from '../../domain/pod.ts';
import { ignoring } from '../../kube/errors.ts';
import type { Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { findKind, mustFindKind } from '../cluster/discovery.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { checkNamespace, lookUp, missingWorkload, mustLookUp } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { listLivePods } from '../cluster/topic.ts';
import { CliError } from '../exit.ts';
import { formatWorkload } from '../input/reference.ts';
import { targetText } from '../restart-object.ts';
import type { Narrowing } from './narrowing.ts';
import { checkNames, isPodKind, type RestartFlags, type Selection, type TypedName } from './selection.ts';

export interface Group {
  target: RolloutTarget;
  /** The live Pods that the target takes. */
  pods: Pod[];
}

/** One target for each workload, in the order given, and one for all the Pods that are named. */
export async function readTargets(
  selection: Exclude<Selection, { by: 'search' }>,
  flags: RestartFlags,
  session: Session,
): Promise<RolloutTarget[]> {
  if (selection.by === 'selectors') return [{}];
  if (selection.by === 'pod') return [{ podNames: [selection.name] }];
  const names = selection.by === 'names' ? selection.names : checkNames(await namesOf(selection.words, session), flags);
  const podNames = [...new Set(names.filter(({ kind }) => isPodKind(kind)).map(({ name }) => name))];
  const targets = new Map<string, RolloutTarget>();
  for (const { kind: text, name } of names) {
    const { apiVersion, kind } = await mustFindKind(session.client, text);
    const targetRef = { apiVersion, kind, name };
    if (isPodKind(text)) targets.set('', { podNames: boundPodNames(podNames) });
    else targets.set(formatWorkload(targetRef), { targetRef });
  }
  return [...targets.values()];
}

/** It throws if a name does not exist, or no Pod is left. */
export async function readGroup(named: RolloutTarget, narrowing: Narrowing, session: Session): Promise<Group> {
  const target = { ...named, ...narrowing.fields };
  let hasLivePods = false;
  const pods = await livePodsOf(target, session, (pod) => {
    hasLivePods = true;
    return narrowing.includes(pod);
  });
  if (pods.length > 0) return { target: narrowing.needsPodNames ? withPodNames(target, pods) : target, pods };

  const { targetRef } = target;
  const missing = targetRef && !hasLivePods ? await missingWorkload(session, targetRef) : undefined;
  if (missing) throw missing;
  await checkNamespace(session);
  const subject = targetRef || target.podNames ? targetText(named) : undefined;
  const which = hasLivePods || !subject ? 'no live Pod that matches' : 'no live Pods';
  const see = `See ${session.kubectl`get pods -o wide --show-labels`}`;
  throw new CliError(
    `${subject ? `${subject} has` : 'there is'} ${which} in namespace ${quote(session.namespace)}`,
    see,
  );
}

/** A Deployment and its ReplicaSet, for example, would each restart the same Pods. */
export function assertDisjoint(groups: readonly Group[]): void {
  const takenBy = new Map<string, RolloutTarget>();
  for (const { target, pods } of groups) {
    for (const { metadata } of pods) {
      const other = takenBy.get(metadata.uid);
      takenBy.set(metadata.uid, target);
      if (!other) continue;
      const both = `${targetText(other)} and ${targetText(target)}`;
      throw new CliError(`${both} would both take Pod ${metadata.name}`, 'Leave one of them out.');
    }
  }
}

export function withPodNames(target: RolloutTarget, pods: readonly Pod[]): RolloutTarget {
  return { ...target, podNames: boundPodNames(pods.map(({ metadata }) => metadata.name)) };
}

function boundPodNames(names: string[]): string[] {
  if (names.length <= LIMIT.podNames) return names;
  throw new CliError(
    `a rollout can list ${LIMIT.podNames} Pods by name, and this one would need ${names.length}`,
    'Choose them by workload, -l or --node-selector instead.',
  );
}

/** The first word is a kind only if no Pod has that name, since Pods are often called `redis` or `job`. */
async function namesOf([first, ...rest]: [string, ...string[]], session: Session): Promise<TypedName[]> {
  const { client, namespace } = session;
  const asPods = [first, ...rest].map((name) => ({ kind: 'pod', name }));
  const pod = await lookUp(session, { kind: 'Pod', name: first }).catch(ignoring(403));
  if (!pod) return (await findKind(client, first)) ? rest.map((name) => ({ kind: first, name })) : asPods;

  const name = rest[0] ?? '';
  const resource = await findKind(client, first).catch(() => undefined);
  if (!resource || !(await client.get(resource, { namespace, name }).catch(ignoring(403)))) return asPods;
  throw new CliError(
    `${quote(first)} is both a Pod and a kind`,
    `Write ${formatWorkload({ ...resource, name })}, or pod/${first} pod/${name}.`,
  );
}

async function livePodsOf(
  { targetRef, podNames, selector }: RolloutTarget,
  session: Session,
  accepts: (pod: Pod) => boolean,
): Promise<Pod[]> {
  if (podNames) {
    const pods = await inParallel(podNames, (name) => mustLookUp(session, { kind: 'Pod', name }));
    return pods.filter((pod) => isLive(pod) && accepts(pod));
  }
  return listLivePods(session, targetRef ? { targetRef } : { selector }, { accepts });
}
