import { RESIZE_CONDITION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import { isCompletedOrDeleted } from '../../domain/request.ts';
import {
  hasCpu,
  isResized,
  resizeFor,
  resizesOf,
  undoOf,
  type Cpu,
  type Exit,
  type Resize,
  type ResizeProblem,
} from '../../domain/resize.ts';
import { isNotFound, isRefusal } from '../../kube/errors.ts';
import { keyOf, named } from '../../kube/object.ts';
import { PODS, type Pod, type PodView } from '../../kube/resources.ts';
import { clip } from '../../kube/text.ts';
import { timestamp } from '../../kube/time.ts';
import { ifSamePod } from '../cache/pod-key.ts';
import type { ControllerContext } from '../context.ts';
import type { Timers } from '../timers.ts';

/** How soon to try again if the API server has refused to take a resize back. */
const UNDO_RETRY_MS = 10_000;

/**
 * Keeps a Pod resized for as long as one of its requests asks for that, and no longer. The Pod's record is written before
 * a resize and removed after its undoing, so any leader can undo it, whatever has become of the request. Each write is
 * conditional on the Pod's version, so none overwrites another's change.
 */
export class Resizer {
  readonly #context: ControllerContext;
  /** By Pod key: the resizes that are asked for, but cannot be made. A new leader finds that out again. */
  readonly #problems = new Map<string, ResizeProblem[]>();

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  problemsOf(key: string): readonly ResizeProblem[] {
    return this.#problems.get(key) ?? [];
  }

  async update(key: string, view: PodView | undefined, requests: RecreateRequest[], timers: Timers): Promise<void> {
    const asked = view ? exitsToSkip(view, requests) : [];
    const problems = this.problemsOf(key).filter((problem) => includes(asked, problem));
    if (problems.length > 0) this.#problems.set(key, problems);
    else this.#problems.delete(key);
    const wanted = asked.filter((exit) => !includes(problems, exit));
    if (!view || (wanted.length === 0 && !isResized(view))) return;

    // The cache keeps no container's resources.
    let pod = ifSamePod(await this.#context.client.get(PODS, view.metadata), view.metadata.uid);
    if (!pod) return;
    pod = await this.#undoAllBut(wanted, pod, timers);
    for (const exit of wanted) {
      const outcome: Pod | string = await this.#raise(pod, exit).catch((error: unknown) => {
        // Before Kubernetes 1.33 the subresource is not found.
        if (!isRefusal(error) && !isNotFound(error)) throw error;
        return `the API server refused it: ${(error as Error).message}`;
      });
      if (typeof outcome !== 'string') {
        pod = outcome;
        continue;
      }
      this.#problems.set(key, [...problems, { ...exit, message: clip(outcome, 400) }]);
      return timers.recheckIn(0);
    }
  }

  async #undoAllBut(wanted: readonly Exit[], live: Pod, timers: Timers): Promise<Pod> {
    let pod = live;
    const recorded = resizesOf(pod);
    const kept: Resize[] = [];
    for (const resize of recorded) {
      const undo = undoOf(pod, resize);
      try {
        if (includes(wanted, resize)) kept.push(resize);
        else if (undo) pod = await this.#resize(pod, resize.name, undo);
      } catch (err) {
        if (!isRefusal(err)) throw err;
        this.#context.log.warn({ err, pod: keyOf(pod.metadata) }, 'resize not undone; retrying');
        timers.recheckIn(UNDO_RETRY_MS);
        kept.push(resize);
      }
    }
    const isRight = kept.length === recorded.length && (kept.length > 0 || !isResized(pod));
    return isRight ? pod : this.#record(pod, kept);
  }

  /** Resolves to the Pod as it is afterwards, or to the reason why it is not resized. */
  async #raise(live: Pod, exit: Exit): Promise<Pod | string> {
    let pod = live;
    const recorded = named(resizesOf(pod), exit.name);
    if (recorded && recorded.restartCount !== exit.restartCount) return 'an earlier resize is not undone yet';
    const resize = recorded ?? resizeFor(pod, exit);
    if (typeof resize === 'string') return resize;
    if (!recorded) {
      // This changes nothing. It shows that the way back is open, which a LimitRange that came after the Pod can bar.
      pod = await this.#resize(pod, resize.name, resize.from);
      pod = await this.#record(pod, [...resizesOf(pod), resize]);
    }
    return hasCpu(pod, resize.name, resize.from) ? this.#resize(pod, resize.name, resize.to) : pod;
  }

  #resize(pod: Pod, name: string, cpu: Cpu): Promise<Pod> {
    const amounts = Object.entries(cpu).map(([field, millicores]) => [field, { cpu: `${millicores}m` }] as const);
    const list = named(pod.spec.containers, name) ? 'containers' : 'initContainers';
    return this.#patch(pod, 'resize', { spec: { [list]: [{ name, resources: Object.fromEntries(amounts) }] } });
  }

  #record(pod: Pod, resizes: readonly Resize[]): Promise<Pod> {
    const lastTransitionTime = timestamp(this.#context.clock.now().wallMs);
    const record = { status: 'True', reason: 'SkippingBackOff', message: JSON.stringify(resizes), lastTransitionTime };
    const condition = { type: RESIZE_CONDITION, ...(resizes.length > 0 ? record : { $patch: 'delete' }) };
    return this.#patch(pod, 'status', { status: { conditions: [condition] } });
  }

  #patch({ metadata }: Pod, subresource: string, change: object): Promise<Pod> {
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, ...change };
    return this.#context.caches.pods.patch(metadata, patch, { type: 'strategic', subresource });
  }
}

/** A resize has served once the Pod shows a later instance. */
function exitsToSkip(pod: PodView, requests: readonly RecreateRequest[]): Exit[] {
  return requests
    .flatMap((request) => (isCompletedOrDeleted(request) ? [] : (request.status?.containerRecreateStates ?? [])))
    .flatMap(({ name, resize, completionTime }) => {
      if (!resize || resize.problem || completionTime) return [];
      const { restartCount } = resize;
      return (containerStatusOf(pod, name)?.restartCount ?? 0) > restartCount ? [] : { name, restartCount };
    });
}

function includes(exits: readonly Exit[], { name, restartCount }: Exit): boolean {
  return exits.some((exit) => exit.name === name && exit.restartCount === restartCount);
}
