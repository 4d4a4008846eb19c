import { ANNOTATION } from '../../api/names.ts';
import type { LastRestart, RecreateRequest } from '../../api/request.ts';
import { isCompleted, podUidOf } from '../../domain/request.ts';
import { ignoring, isRefusal } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import { PODS, type PodView, type PodCondition } from '../../kube/resources.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { ifSamePod, parsePodKey, podKeyOf } from '../cache/pod-key.ts';
import type { ControllerContext } from '../context.ts';
import type { Timers } from '../timers.ts';
import { planGate } from './gate.ts';
import { planLastRestart, restartOf } from './last-restart.ts';

/** Writes what a Pod's requests ask of it: its gate, its annotations about restarts, and nudges. */
export class PodWriter {
  readonly #context: ControllerContext;
  /** By Pod key: what a request stopped that was deleted before the Pod was annotated. */
  readonly #deletedRestarts = new Map<string, LastRestart>();

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  noteDeleted(request: RecreateRequest): void {
    const { caches, records } = this.#context;
    const restart = restartOf(request, 'deleted');
    const key = podKeyOf(request);
    const pod = restart && ifSamePod(caches.pods.get(parsePodKey(key)), podUidOf(request));
    if (pod) records.save(pod, ANNOTATION.configChecked, records.checksWith(pod, [request]));
    if (restart && restart.time > (this.#deletedRestarts.get(key)?.time ?? '')) this.#deletedRestarts.set(key, restart);
  }

  async update(
    key: string,
    pod: PodView | undefined,
    requests: readonly RecreateRequest[],
    nudge: boolean,
    timers: Timers,
  ): Promise<void> {
    const deleted = this.#deletedRestarts.get(key);
    const gate = pod && planGate(pod, requests, timers);
    const lastRestart = pod && planLastRestart(pod, requests, deleted, timers);
    const { records } = this.#context;
    const hasResult = lastRestart || requests.some((request) => isCompleted(request) && request.status?.stopReports);
    const checks = pod && hasResult ? records.checksWith(pod, requests) : undefined;
    if (pod && (gate || lastRestart || checks || nudge)) {
      const annotations = {
        [ANNOTATION.configChecked]: checks,
        [ANNOTATION.lastRestart]: lastRestart,
        [ANNOTATION.nudge]: nudge ? preciseTimestamp(timers.now.wallMs) : undefined,
      };
      await this.#patch(pod, gate, annotations).catch(async (err: unknown) => {
        // A Pod may have no room for annotations, or a policy may forbid them. That must not keep its gate closed.
        if (!(lastRestart || checks || nudge) || !isRefusal(err)) throw err;
        this.#context.log.warn({ err, pod: keyOf(pod.metadata) }, 'Pod not annotated');
        records.save(pod, ANNOTATION.configChecked, checks);
        if (gate) await this.#patch(pod, gate, undefined);
      });
    }
    if (this.#deletedRestarts.get(key) === deleted) this.#deletedRestarts.delete(key);
  }

  async #patch(pod: PodView, gate: PodCondition | undefined, annotations: object | undefined): Promise<void> {
    const { client, caches } = this.#context;
    const patch = {
      // The list of holders is shared with others, so changing it needs the version that it was read at.
      metadata: { uid: pod.metadata.uid, resourceVersion: gate && pod.metadata.resourceVersion, annotations },
      status: gate && { conditions: [gate] },
    };
    const written = await client
      .patch(PODS, pod.metadata, patch, { type: 'strategic', subresource: 'status' })
      .catch(ignoring(404));
    if (written) caches.pods.observe(written);
  }
}
