// What is wrong with a Pod that a run has restarted. Only containers count, so neither a drain nor a gate is a symptom.
import type { Cause } from '../../api/condition.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { containerStatusOf, lastRestartOf, restartableContainers } from '../../domain/pod.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { clip } from '../../kube/text.ts';
import { exitCodeOf } from '../request/container/instance.ts';
import { hasFinishedItsWork } from '../request/neighbours.ts';

/** Three periods of a default probe, so that a Pod which is only busy for a moment ends no run. */
export const UNREADY_SECONDS = 30;

/** How a Pod's restart left it. */
export interface Restart {
  request: string;
  podUID: string;
  action: 'restart' | 'reload';
  /** When a request, ours or another, last stopped one of its containers. */
  time: string;
  /** The restarted containers, each with the latest instance that a request accounts for. */
  instances: { name: string; restartCount: number }[];
  readyNeighbours: number;
}

/** An exit fails the Pod at once, and unreadiness if it lasts. */
export type Symptom = Cause<'ReplacementFailed' | 'ReloadFailed' | 'PodNotRecovered'>;

export const turnedUnready = (podName: string, reloads?: boolean): string =>
  `Pod ${podName} has turned unready since its ${reloads ? 'reload' : 'restart'}`;

/** A request that an earlier leader has served shows only in the Pod's annotation. The watch starts afresh after it. */
export function afterUnseenRestart(restart: Restart, pod: PodView): Restart {
  const { request, time } = lastRestartOf(pod);
  if (request === restart.request || typeof time !== 'string' || time <= restart.time) return restart;
  const instances = restart.instances.map(({ name, restartCount }) => {
    const status = containerStatusOf(pod, name);
    const current = status ? status.restartCount + Number(!status.state?.running) : 0;
    return { name, restartCount: Math.max(restartCount, current) };
  });
  return { ...restart, time: clip(time, 40), instances };
}

/** `others` are the requests that are restarting the Pod now. What they do to it is for them to judge. */
export function symptomOf(restart: Restart, pod: PodView, others: readonly RecreateRequest[]): Symptom | undefined {
  let isAwaitingInstance = false;
  for (const { name, restartCount } of restart.instances) {
    const status = containerStatusOf(pod, name);
    // The cache lags, or another request's replacement has yet to start.
    if (!status || status.restartCount < restartCount) isAwaitingInstance = true;
    else if (!hasFinishedItsWork(pod, name) && !others.some(({ spec }) => named(spec.containers, name))) {
      if (status.restartCount === restartCount && exitCodeOf(status) === undefined) continue;
      const exitCode = exitCodeOf(status) ?? status.lastState?.terminated?.exitCode ?? 'unknown';
      const message = `container ${name} exited after its ${restart.action} had succeeded, with exit code ${exitCode}`;
      return { reason: restart.action === 'reload' ? 'ReloadFailed' : 'ReplacementFailed', message };
    }
  }
  if (isAwaitingInstance || others.length > 0) return undefined;

  const containers = restartableContainers(pod);
  const unready = containers.filter(
    ({ name }) => !containerStatusOf(pod, name)?.ready && !hasFinishedItsWork(pod, name),
  );
  const restarted = unready.filter(({ name }) => named(restart.instances, name));
  const wereUnready = containers.length - restart.instances.length - restart.readyNeighbours;
  if (restarted.length === 0 && unready.length <= wereUnready) return undefined;
  const names = clip((restarted.length > 0 ? restarted : unready).map(({ name }) => name).join(', '), 200);
  const hint = restarted.length > 0 || restart.action === 'reload' ? '' : '; a preStop hook may have harmed it';
  const message = `container ${names} turned unready after the ${restart.action}, and stayed so for ${UNREADY_SECONDS} s${hint}`;
  return { reason: 'PodNotRecovered', message };
}
