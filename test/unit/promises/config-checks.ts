// Promises 9 and 11, judged by the history of the sources and by what each instance found at its start.
import { expect } from '@jest/globals';
import { conditionOf } from '../../../src/domain/condition.ts';
import { named } from '../../../src/kube/object.ts';
import { lastVersions } from './checks.ts';
import { EPOCH_MS } from './world.ts';

const configOf = (request) => conditionOf(request, 'ConfigCurrent');

/** Where each version of the request is in the history. */
const indexedVersions = (history, { metadata }) =>
  history.flatMap(({ object }, index) =>
    object?.metadata.uid === metadata.uid ? { index, status: object.status ?? {} } : [],
  );

/** The ConfigMap as it was at an index of the history, and each later version of it. A deleted one is undefined. */
function sourceFrom(history, wanted, from) {
  const isOfSource = ({ kind, name }) => kind === 'ConfigMap' && name === wanted;
  const then = history.slice(0, from).findLast(isOfSource);
  return [then, ...history.slice(from).filter(isOfSource)].map((change) => change?.object);
}

/** Promise 9, where the source went before the request began, or before its drain was nearly over. */
export function stopsNothingThatCannotReturn(world) {
  const { history } = world.api;
  for (const request of world.plot.deliveryMs === undefined ? [] : lastVersions(world)) {
    const { containers, strategy } = request.spec;
    if (strategy.forceRecreate || !named(containers, 'b') || configOf(request)?.reason === 'ReadFailed') continue;
    const versions = indexedVersions(history, request);
    const firstTurn = versions.findIndex(({ status }) =>
      status.containerRecreateStates?.some(({ activity }) => activity && activity !== 'WaitingForTurn'),
    );
    if (firstTurn < 0) continue;
    expect(sourceFrom(history, 'variables', versions[firstTurn - 1].index)[0]).toBeDefined();
    // A drain writes nothing while it waits, so only the clock shows a deletion during it. A read takes up to 300 ms.
    const { startTime, drainEndTime = startTime } = request.status;
    const deletions = world.plot.events.filter(({ name }) => name === 'deleteVariables');
    expect(deletions.filter(({ atMs }) => EPOCH_MS + atMs + 1000 < Date.parse(drainEndTime))).toEqual([]);
  }
}

/** The stops that unforced requests have claimed, each with the index in the history at which its request began. */
function unforcedStops(world) {
  return lastVersions(world)
    .filter(({ spec }) => !spec.strategy.forceRecreate)
    .flatMap((request) => {
      const begun = indexedVersions(world.api.history, request).find(({ status }) => status.startTime)?.index;
      const claims = request.status?.stopReports?.filter(({ containerID }) =>
        world.acts.some(({ id }) => id === containerID),
      );
      return (claims ?? [])
        .filter(({ phase }) => phase === 'Stopped')
        .map(({ containerID }) => ({ request, begun, instance: world.node.byId(containerID) }));
    });
}

/** Promise 9, for a container whose clean exit would be its last. */
export function stopsNoContainerForGood(world) {
  if (!world.plot.restartPolicy) return;
  expect(unforcedStops(world).filter(({ instance }) => instance.name !== 'mesh')).toEqual([]);
}

/** Promise 9, where a subPath's key went before the request began. Returns how many containers were restarted that ran without it. */
export function losesNoSubPath(world) {
  const stops = unforcedStops(world).filter(
    ({ request, begun, instance }) =>
      world.plot.subPath &&
      instance.name === 'a' &&
      configOf(request).reason !== 'ReadFailed' &&
      sourceFrom(world.api.history, 'files', begun).every(({ data }) => !data.v),
  );
  expect(stops.filter(({ instance }) => instance.file)).toEqual([]);
  return stops.length;
}

/** With requireCurrentConfig, no passing trouble lets a stop go ahead. */
export function takesNoSilenceForConsent(world) {
  for (const request of lastVersions(world).filter(
    ({ spec, status }) => spec.strategy.requireCurrentConfig && status?.stopOrders?.length,
  ))
    expect(['NoAnswer', 'ReadFailed', 'FilesStale']).not.toContain(configOf(request)?.reason);
}

/** Promise 11. Returns how many replacements read a changed file, so that the caller can tell that there were some. */
export function startsOnCurrentFiles(world) {
  const { history } = world.api;
  let changed = 0;
  for (const request of lastVersions(world)) {
    const state = named(request.status?.containerRecreateStates, 'a');
    if (configOf(request)?.status !== 'True' || state?.phase !== 'Succeeded') continue;
    const versions = indexedVersions(history, request);
    // A drain that did not have to wait ends together with the check.
    const hasWaited = versions.some(({ status }) => status.drainStartTime && !status.drainEndTime);
    const { index } = versions.find(({ status }) => (hasWaited ? status.drainEndTime : status.startTime));
    const { file } = world.node.byId(state.containerID);
    expect(sourceFrom(history, 'files', index).map(({ data }) => data.v)).toContain(file);
    changed += Number(file !== 'first');
  }
  return changed;
}
