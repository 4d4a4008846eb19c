// The last part of the check of configuration: once the files are current, each container's own check must accept them.
import { hash } from 'node:crypto';
import type { Cause } from '../../api/condition.ts';
import { LABEL } from '../../api/names.ts';
import type { ActionOrder, RecreateRequest } from '../../api/request.ts';
import { describeSource, objectOf, versionsOf, type Sources } from '../../domain/config-volumes.ts';
import { configUsesOf } from '../../domain/config.ts';
import { checksOf } from '../../domain/declared.ts';
import { containerOf, containerStatusOf, hasNeverBeenReady } from '../../domain/pod.ts';
import { isReload, withFoldersOnly, withoutFolders } from '../../domain/reload.ts';
import { containerRecordsOf } from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import type { Container, PodView } from '../../kube/resources.ts';
import { actionOrderFor, answerTo } from './action.ts';
import { failed, succeeded } from './container/state.ts';
import type { Failure, StageInput, Step, Wait } from './input.ts';
import { completed, nothingDone } from './status.ts';

/** A check is repeated if a source changes meanwhile, but only for this long. */
const MAX_REPEAT_SECONDS = 120;

/**
 * Without a `wait` or a verdict, the request may go on. The orders' ID covers the sources' versions, so a change
 * repeats the checks, and the second look after a drain does not. With `areFilesUnseen`, any new look or write does.
 */
export function runChecks(input: StageInput, sources: Sources, areFilesUnseen: boolean): Step {
  const { request, pod, status, timers, time } = input;
  const facts = JSON.stringify([
    versionsOf(sources),
    areFilesUnseen && (status.configReport?.revision ?? status.configCheckStartTime),
  ]);
  const id = hash('sha256', facts).slice(0, 16);
  const actionOrders: ActionOrder[] = [];
  for (const { name, way } of checksOf(request.spec, pod)) {
    if ('problem' in way) return rejected(input, name, { reason: 'ConfigRejected', message: way.problem });
    const stored = named(status.actionOrders, name);
    if (stored && stored.id !== id && timers.isPast(status.configCheckStartTime ?? time, MAX_REPEAT_SECONDS)) {
      const message = 'its sources change faster than its check runs; try again when they are quiet';
      return rejected(input, name, { reason: 'ConfigNotDelivered', message });
    }
    actionOrders.push(stored?.id === id ? stored : actionOrderFor(input, { action: 'Check', name, id }, way));
  }
  const ordered = { ...input, status: { ...status, actionOrders: actionOrders.length > 0 ? actionOrders : undefined } };
  let wait: Wait | undefined;
  for (const order of actionOrders) {
    const answer = answerTo(ordered, order);
    if (!answer)
      wait ??= { reason: 'CheckingConfig', message: `running the check of container ${order.name}`, isBounded: true };
    else if ('reason' in answer) return rejected(ordered, order.name, answer);
    else if (answer.phase === 'Failed') {
      const unseen = unseenChangeOf(request, pod, sources, [order]);
      // The change that the check cannot see may be the fix, and an instance that has never been ready has no service to lose.
      if (unseen && !isReload(request.spec) && hasNeverBeenReady(pod, containerStatusOf(pod, order.name))) continue;
      const message = `its check failed: ${answer.message}${unseen ? `; ${unseen.message}` : ''}`;
      return rejected(ordered, order.name, { reason: 'ConfigRejected', message });
    }
  }
  if (wait) return { status: ordered.status, wait };

  const unseen = unseenChangeOf(request, pod, sources, isReload(request.spec) ? request.spec.containers : actionOrders);
  if (unseen?.isAllThatChanged && isReload(request.spec) && !request.spec.strategy?.forceRecreate)
    return rejected(ordered, unseen.name, { reason: 'ReloadFailed', message: `${unseen.message}; restart it` });
  return { status: { ...ordered.status, warnings: unseen && [warningOf(request, unseen)] } };
}

export function endAfterChecks(input: StageInput): Step {
  const containerRecreateStates = containerRecordsOf(input.request).map((one) => succeeded(one, input.time).state);
  return completed(input, { ...input.status, containerRecreateStates }, undefined);
}

function rejected(input: StageInput, name: string, failure: Failure): Step {
  const { request, status, time } = input;
  const containerRecreateStates = containerRecordsOf(request).map(
    (container) => (container.spec.name === name ? failed(container, failure, time) : container).state,
  );
  const message = `${nothingDone(request.spec)}: container ${name}: ${failure.message}`;
  return completed(input, { ...status, containerRecreateStates }, { ...failure, message });
}

interface UnseenChange {
  name: string;
  message: string;
  /** Whether the container mounts folders too, and all of those are known to be older than it is. */
  isAllThatChanged: boolean;
}

/** A running container does not see a new variable or subPath file, so neither does its check or its reload. */
function unseenChangeOf(
  { metadata, spec }: RecreateRequest,
  pod: PodView,
  sources: Sources,
  among: readonly { name: string }[],
): UnseenChange | undefined {
  // An automation knows which keys have changed, and reloads only for those of a folder.
  if (isReload(spec) && metadata.labels?.[LABEL.automationUid]) return undefined;
  for (const { name } of among) {
    const container = containerOf(pod, name);
    const startedAt = containerStatusOf(pod, name)?.state?.running?.startedAt;
    if (!container || !startedAt) continue;
    const writesOf = (part: Container) =>
      configUsesOf(pod, part).map((use) => {
        const writeTime = objectOf(use, sources)?.writeTime;
        return { use, msAfterStart: Date.parse(writeTime ?? '') - Date.parse(startedAt) };
      });
    const changed = writesOf(withoutFolders(container)).find(({ msAfterStart }) => msAfterStart > 0)?.use;
    if (!changed) continue;
    const folders = writesOf(withFoldersOnly(container));
    return {
      name,
      message: `${describeSource(changed)} was written after it started, and the running container cannot see a change to a ${changed.volume ? 'subPath file' : 'variable'}`,
      isAllThatChanged: folders.length > 0 && folders.every(({ msAfterStart }) => msAfterStart < 0),
    };
  }
  return undefined;
}

function warningOf({ spec }: RecreateRequest, { name, message }: UnseenChange): Cause {
  return isReload(spec)
    ? { reason: 'ConfigNotCurrent', message: `container ${name} may need a restart too: ${message}` }
    : { reason: 'ConfigNotChecked', message: `the check of container ${name} did not cover everything: ${message}` };
}
