import type { Automation } from '../../api/automation.ts';
import { LABEL } from '../../api/names.ts';
import { AUTOMATIONS, REQUESTS } from '../../api/resources.ts';
import { readersOf, usesOf } from '../../domain/automation.ts';
import { isLive } from '../../domain/pod.ts';
import { checksOf } from '../../domain/staleness/checks.ts';
import { keyOf } from '../../kube/object.ts';
import { PODS, type Pod } from '../../kube/resources.ts';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { checkNamespace, mustLookUp } from '../cluster/look-up.ts';
import { checkExists, listLivePods, readTopic } from '../cluster/topic.ts';
import { CliError } from '../exit.ts';
import { indexAutomations } from '../fleet/followers.ts';
import type { Survey } from '../fleet/survey.ts';
import { listSome } from '../input/suggest.ts';
import { followerOf } from './followed.ts';
import { judgePod, type StaleContainer } from './judge.ts';

export interface Findings {
  stale: StaleContainer[];
  podCount: number;
  /** Whatever may hide a stale container. */
  unchecked: string[];
  /** Why times were compared where an automation or a reload might have told more. */
  notes: string[];
}

export async function findStale(words: readonly string[], survey: Survey): Promise<Findings> {
  const { session } = survey;
  const listed = words.length > 0 ? { items: await podsNamed(words, survey), gap: undefined } : await survey.list(PODS);
  if (listed.gap && survey.namespace) throw new CliError(listed.gap, 'Ask for that right, or name one Pod.');
  const pods = listed.items.filter(isLive);
  if (pods.length === 0 && survey.namespace) await checkNamespace(session);
  await survey.readOwners(pods);

  const { items: all, gap: withoutAutomations } = await survey.list(AUTOMATIONS);
  const automationsOf = await indexAutomations(
    all.filter(({ spec }) => spec.onConfigChange),
    survey,
  );
  const taken = pods.map((pod) => ({ pod, automations: automationsOf(pod) }));
  const wanted = taken.flatMap(({ pod, automations }) => {
    const further = automations.flatMap(({ spec }) => spec.onConfigChange?.also ?? []);
    return [...usesOf(readersOf(pod)), ...further].map(({ kind, name }) => ({
      namespace: pod.metadata.namespace ?? '',
      kind,
      name,
    }));
  });
  const sources = await survey.sources(wanted);
  const { items: requests, gap: withoutRequests } = await survey.list(REQUESTS);
  const requestsOf = Map.groupBy(requests, ({ metadata }) => metadata.labels?.[LABEL.podUid]);
  const followed = new Set(taken.flatMap(({ automations }) => automations));
  const outage = followed.size > 0 ? (await readControllerState(session)).automations : undefined;
  const followers = new Map(
    [...followed].map((one) => [one, outage ? undefined : followerOf(one, sources, session.nowMs())]),
  );

  const verdicts = taken.map(({ pod, automations }) => {
    const checks = checksOf(pod.metadata.annotations ?? {}, requestsOf.get(pod.metadata.uid) ?? []);
    const known = automations.map((one) => [one, followers.get(one)] as const);
    return { pod, ...judgePod(pod, { owner: survey.ownerOf(pod), sources, checks, automations: known }) };
  });
  const unknown = verdicts.flatMap(({ pod, unknown: some }) =>
    some.map(([source, why]) => ({ why, name: survey.namespace ? source : `${source} in ${pod.metadata.namespace}` })),
  );
  const unread = [...Map.groupBy(unknown, ({ why }) => why)].map(
    ([why, same]) => `${listSome([...new Set(same.map(({ name }) => name))])}: ${why}`,
  );
  const nameOf = ({ metadata }: Automation): string => (survey.namespace ? `crra/${metadata.name}` : keyOf(metadata));
  const silent = outage ? [] : [...followed].filter((one) => !followers.get(one)).map(nameOf);
  const notes = [
    outage && `no automation counts, because ${describeOutage(outage)}`,
    silent.length > 0 && `only times were compared for these automations, which are not ready: ${listSome(silent)}`,
    withoutAutomations && `${withoutAutomations}, so only times were compared there`,
    withoutRequests && `${withoutRequests}, so a reload may be overlooked`,
  ];
  return {
    stale: verdicts.flatMap(({ stale }) => stale),
    podCount: pods.length,
    unchecked: [...(listed.gap ? [listed.gap] : []), ...unread],
    notes: pods.length > 0 ? notes.flatMap((note) => note || []) : [],
  };
}

async function podsNamed(words: readonly string[], { session }: Survey): Promise<Pod[]> {
  const topic = await readTopic(words, session);
  const { kind, name } = topic;
  if (kind === 'Pod') return [await mustLookUp(session, { kind, name })];
  if (kind === 'Request' || kind === 'Rollout')
    throw new CliError(`${topic.reference} is a restart`, 'Name a Pod, a workload or an automation.');
  const target =
    kind === 'Workload'
      ? { targetRef: topic.owner }
      : (await mustLookUp(session, { kind: 'Automation', name })).spec.rollout;
  const pods = await listLivePods(session, target, { limit: Infinity });
  if (pods.length === 0) await checkExists(topic, session);
  return pods;
}
