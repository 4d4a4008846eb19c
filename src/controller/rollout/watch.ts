// A run watches each Pod that it has restarted. The status lists none of them: the leader remembers what their requests
// showed, and a new leader reads those requests again.
import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { Rollout } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isLive } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { isStopBegun, occupiesPod, podUidOf } from '../../domain/request.ts';
import { named } from '../../kube/object.ts';
import { ifSamePod, podKey } from '../cache/pod-key.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { restartOf } from '../pod/last-restart.ts';
import { afterUnseenRestart, symptomOf, turnedUnready, type Restart, type Symptom } from './symptom.ts';

/** A restarted Pod that has failed, or may have. */
export interface Suspect extends Pick<Restart, 'request' | 'podUID'> {
  /** Undefined for a Pod that is too large for the cache, until it has been read live. */
  symptom: Symptom | undefined;
  /** When this leader first saw it unready, by the monotonic clock. */
  sinceMs: number;
}

export type WatchContext = Pick<ControllerContext, 'caches' | 'ledger' | 'clock'>;

/**
 * Why the run may stop nothing: its failures, with those that it has not counted yet, may be too many. This holds from the
 * event on, so no stop slips in while the status is being written.
 */
export function doubtOf(
  caches: WatchContext['caches'],
  { namespace, uid }: { namespace: string; uid: string },
  { suspects }: Watch,
  maxFailures: number,
): string | undefined {
  const { failed = 0, inHand = [], reloads } = caches.rolloutByUid(uid)?.status ?? {};
  const verdicts = inHand.map(({ request: name }) =>
    succeededConditionOf(caches.requests.get({ namespace, name }) ?? {}),
  );
  const uncounted = suspects.size + verdicts.filter((verdict) => verdict?.status === 'False').length;
  if (failed + uncounted <= maxFailures) return undefined;
  const [name, suspect] = suspects.entries().next().value ?? [];
  return name && suspect?.symptom?.reason === 'PodNotRecovered'
    ? turnedUnready(name, reloads)
    : 'a Pod may have failed';
}

export class Watch {
  /** By Pod name. Events keep it current, so a plan's work does not grow with the Pods that are well. */
  readonly suspects = new Map<string, Suspect>();
  readonly #restarts = new Map<string, Restart>();
  readonly #context: WatchContext;
  readonly #run: { namespace: string | undefined; uid: string; number: string };
  readonly #onChange: () => void;

  /** `onChange` is called whenever `suspects` has changed. */
  constructor(context: WatchContext, { metadata: { namespace, uid }, status }: Rollout, onChange: () => void) {
    this.#context = context;
    this.#run = { namespace, uid, number: String(status?.run) };
    this.#onChange = onChange;
  }

  /** The earliest restarted Pod that is still watched. */
  get first(): readonly [name: string, uid: string] | undefined {
    const [name, restart] = this.#restarts.entries().find(([one]) => this.#cached(one)) ?? [];
    return name && restart ? [name, restart.podUID] : undefined;
  }

  has(podName: string): boolean {
    return this.#restarts.has(podName);
  }

  forget(podName: string): void {
    this.#restarts.delete(podName);
    if (this.suspects.delete(podName)) this.#onChange();
  }

  /** A success of this run puts its Pod under watch. Any other request's stops are no crashes. */
  noteRequest(request: RecreateRequest): void {
    const { metadata, spec, status } = request;
    const [known, podUID] = [this.#restarts.get(spec.podName), podUidOf(request)];
    const { [LABEL.rolloutUid]: uid, [LABEL.rolloutRun]: number } = metadata.labels ?? {};
    if (uid === this.#run.uid && number === this.#run.number) {
      if (known || succeededConditionOf(request)?.status !== 'True') return;
      this.#restarts.set(spec.podName, {
        request: metadata.name,
        podUID,
        action: isReload(spec) ? 'reload' : 'restart',
        time: restartOf(request)?.time ?? status?.startTime ?? '',
        instances: (status?.containerStatusSnapshot ?? []).map(({ name, restartCount }) => ({ name, restartCount })),
        readyNeighbours: status?.neighbours?.length ?? 0,
      });
      for (const other of this.#requestsOn(spec.podName, podUID))
        if (other.metadata.name !== metadata.name) this.noteRequest(other);
    } else if (known?.podUID === podUID) {
      const instances = known.instances.map(({ name, restartCount }) => {
        const report = named(status?.stopReports, name);
        const next = isStopBegun(report) ? (report?.restartCount ?? restartCount) + 1 : 0;
        return { name, restartCount: Math.max(restartCount, next) };
      });
      const time = restartOf(request, 'deleted')?.time ?? '';
      this.#restarts.set(spec.podName, { ...known, instances, time: time > known.time ? time : known.time });
    }
    // A Pod that the cache lacks may only be too new for it.
    if (this.#cached(spec.podName)) this.notePod(spec.podName);
  }

  /** Judges the Pod again: as it was just read, or else as the cache shows it. */
  notePod(name: string, live?: CachedPod): void {
    const known = this.#restarts.get(name);
    if (!known) return;
    const { ledger, clock } = this.#context;
    const { request, podUID } = known;
    const pod = ifSamePod(live ?? this.#cached(name), podUID);
    if (!pod || !isLive(pod)) return this.forget(name);

    const before = this.suspects.get(name);
    let symptom: Symptom | undefined;
    if (isPodView(pod)) {
      const restart = afterUnseenRestart(known, pod);
      const others = this.#requestsOn(name, podUID).filter((other) => occupiesPod(other) || ledger.isReserved(other));
      this.#restarts.set(name, restart);
      symptom = symptomOf(restart, pod, others);
      if (!symptom && !before) return;
    }
    if (isPodView(pod) && !symptom) this.suspects.delete(name);
    else this.suspects.set(name, { request, podUID, symptom, sinceMs: before?.sinceMs ?? clock.now().monotonicMs });
    // A live read is part of a reconcile, and must not cause the next one.
    if (!live || !symptom) this.#onChange();
  }

  #cached(name: string): CachedPod | undefined {
    return this.#context.caches.pods.get({ namespace: this.#run.namespace, name });
  }

  #requestsOn(name: string, uid: string): RecreateRequest[] {
    return this.#context.caches.requestsOfPod(podKey({ namespace: this.#run.namespace, name, uid }));
  }
}
