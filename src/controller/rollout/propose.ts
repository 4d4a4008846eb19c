import { LIMIT } from '../../api/limits.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { isUrgentRun, runSpecOf } from '../../domain/rollout.ts';
import { isOutOfService, type Blocker } from '../disruption/group.ts';
import type { Timers } from '../timers.ts';
import { childOf, type Child } from './child.ts';
import { BUSY_POLL_MS, LOOK_AHEAD, type RolloutInput, type RunInput } from './input.ts';
import { areOnlyLastPodsLeft, demotedIndexes, fewDeferred, goesLast, MAX_CONFIRMED, type LastView } from './last.ts';
import { intervalOf, Room } from './pace.ts';
import { factsOf, type RunPod } from './pod-facts.ts';
import type { PodList } from './pod-list.ts';
import { withoutPostponed } from './postponed.ts';
import { isInRanges, valuesIn, withoutValue, withValue } from './ranges.ts';
import { hasTooManyFailures, withFailure, type RolloutWait, type RunStatus } from './status.ts';

export interface Proposal {
  status: RunStatus;
  /** Requests that `status` lists although they do not exist yet. */
  toCreate: Child[];
  /** Pods to read live before we trust a decision to skip them, wait for them or restart them. */
  toRead: PodList;
  /** Why the next Pod cannot be proposed, unless it is only that enough Pods are being restarted. */
  wait?: RolloutWait;
  blocker?: Blocker;
}

/** What became of a Pod. `handled` means skipped, failed or proposed, and `deferred` that it must go last. */
type Outcome = 'handled' | 'deferred' | 'blocked';

/**
 * Proposes as many Pods as the ledger has room for, by giving each a request. That reserves nothing: each request asks
 * the ledger again when it begins.
 */
export function proposePods(input: RolloutInput, run: RunInput, start: RunStatus, timers: Timers): Proposal {
  return new Proposer(input, run, start, timers).propose();
}

class Proposer {
  readonly #input: RolloutInput;
  readonly #run: RunInput;
  readonly #timers: Timers;
  readonly #spec: RolloutSpec;
  readonly #view: LastView;
  readonly #room: Room;
  readonly #takenEarly: Set<number>;
  readonly #toCreate: Child[] = [];
  /** Names by UID. */
  readonly #toRead = new Map<string, string>();
  #status: RunStatus;
  #wait: RolloutWait | undefined;
  #blocker: Blocker | undefined;

  constructor(input: RolloutInput, run: RunInput, start: RunStatus, timers: Timers) {
    this.#input = input;
    this.#run = run;
    this.#timers = timers;
    this.#spec = runSpecOf(input.rollout);
    this.#view = { spec: this.#spec, podList: run.podList, pod: input.pod, otherIndexes: run.otherIndexes };
    this.#status = withoutPostponed(input, run, this.#view, start);
    this.#room = new Room(input, run, this.#status);
    this.#takenEarly = new Set(this.#status.takenEarly);
  }

  propose(): Proposal {
    this.#takeFromCursor();
    if (this.#status.cursor >= this.#status.total) this.#takeDeferred();
    if (this.#wait || this.#room.canaryCount > 0) this.#takeUnready();
    return {
      status: { ...this.#status, takenEarly: this.#takenEarly.size > 0 ? [...this.#takenEarly] : undefined },
      toCreate: this.#toCreate,
      toRead: [...this.#toRead].map(([uid, name]) => [name, uid] as const),
      wait: this.#wait,
      blocker: this.#blocker,
    };
  }

  #takeFromCursor(): void {
    const end = Math.min(this.#status.cursor + LOOK_AHEAD, this.#run.podList.length);
    for (let index = this.#status.cursor; index < end && !this.#hasFailed(); index++) {
      const outcome = this.#takenEarly.delete(index) ? 'handled' : this.#take(index);
      if (outcome === 'blocked') return;
      if (outcome === 'deferred') this.#update({ deferred: withValue(this.#status.deferred, index) });
      this.#update({ cursor: index + 1 });
    }
  }

  #takeDeferred(): void {
    const takeAll = (indexes: IteratorObject<number>): boolean =>
      indexes.take(LOOK_AHEAD).every((index) => !this.#hasFailed() && this.#takeOutOfOrder(index));
    if (takeAll(demotedIndexes(this.#view, this.#status))) takeAll(valuesIn(this.#status.deferred));
  }

  /** A Pod that has turned unready since the start would block the run, yet it costs nothing to restart. */
  #takeUnready(): void {
    for (const index of this.#run.unavailableIndexes) {
      if (
        this.#hasFailed() ||
        this.#room.isFull(this.#status, true) ||
        this.#takenEarly.size >= LIMIT.rolloutPodsAtOnce
      )
        return;
      const { cursor, deferred } = this.#status;
      const isToDo = index > cursor ? !this.#takenEarly.has(index) : isInRanges(deferred, index);
      const entry = isToDo ? this.#run.podList[index] : undefined;
      const pod = entry && this.#input.pod(...entry);
      if (pod && this.#isDownAlready(pod)) this.#takeOutOfOrder(index);
    }
  }

  /** An urgent run takes a Pod over from the request that has it. */
  #isDownAlready(pod: RunPod): boolean {
    return isOutOfService(pod) || (isUrgentRun(this.#spec) && this.#run.isBeingRestarted(pod));
  }

  #takeOutOfOrder(index: number): boolean {
    if (this.#take(index) !== 'handled') return false;
    if (index > this.#status.cursor) this.#takenEarly.add(index);
    else this.#update({ deferred: withoutValue(this.#status.deferred, index) });
    return true;
  }

  #take(index: number): Outcome {
    const [input, run, spec] = [this.#input, this.#run, this.#spec];
    const [name = '', uid = ''] = run.podList[index] ?? [];
    const pod = input.pod(name, uid);
    const facts = pod && factsOf(input.specFor, pod);
    if (pod && !facts) {
      if (!this.#isFull(pod)) this.#readLive(index);
      return 'blocked';
    }
    const requestSpec = facts?.requestSpec;
    // A lagging cache may lack the Pod, or show its containers before they started. Neither is a reason to skip it.
    const mayBeOutdated = !facts || facts.omitsContainers;
    // During a restart a container may show no ID, as if it had never started, so a busy Pod is not skipped.
    const isBusy = pod !== undefined && !pod.metadata.deletionTimestamp && !isUrgentRun(spec) && run.isBusy(pod);
    if (!pod || (!requestSpec && !isBusy)) {
      if (mayBeOutdated) this.#readLive(index);
      this.#update({ skipped: this.#status.skipped + 1 });
      return 'handled';
    }
    const attempt = run.attempts.get(uid);
    if (attempt?.outcome === 'refused') {
      this.#status = withFailure(this.#status, { pod: name, reason: 'Refused', message: attempt.message });
      return 'handled';
    }
    const isLast = goesLast(spec, pod);
    if (isLast && !areOnlyLastPodsLeft(this.#view, this.#status)) return 'deferred';
    if (this.#isFull(pod)) return 'blocked';
    const interval = intervalOf(input.rollout, this.#status, this.#timers);
    if (interval) return this.#waitFor(interval);
    if (isBusy || !requestSpec || run.isOvertaken(name)) {
      this.#timers.recheckIn(BUSY_POLL_MS);
      const message = `Pod ${name} is ${isBusy ? 'being restarted by another request' : 'left to an urgent rollout first'}`;
      return this.#waitFor({ reason: 'WaitingForAvailability', message });
    }
    if (attempt?.outcome === 'unanswered') {
      const message = `cannot create the request for Pod ${name} yet: ${attempt.message}`;
      return this.#waitFor({ reason: 'Progressing', message });
    }
    const proposed = this.#status.inHand.filter((entry) => !this.#room.serving.has(entry)).map((entry) => entry.pod);
    // Once the request exists, list it even if the room has gone, because the request asks the ledger itself.
    const needsNoRoom = attempt ?? (isUrgentRun(spec) && run.isBeingRestarted(pod));
    const against = needsNoRoom ? undefined : this.#status.reloads ? run.doubt() : run.blockerOf(pod, proposed);
    this.#blocker ??= against;
    if (against) return this.#waitFor({ reason: against.reason, message: against.message });

    // The cache may not show yet that the primary has moved.
    if (mayBeOutdated || spec.last) this.#readLive(index);
    if (isLast) this.#readOtherLastPods();
    const child = childOf(input.rollout, pod, requestSpec);
    if (!attempt) this.#toCreate.push(child);
    const canarySeconds = this.#status.canaryPassed ? undefined : facts?.canarySeconds;
    const entry = { pod: name, podUID: uid, request: child.metadata.name, canarySeconds };
    this.#update({ inHand: [...this.#status.inHand, entry] });
    return 'handled';
  }

  #readOtherLastPods(): void {
    const { inHand } = this.#status;
    const active = inHand.length > MAX_CONFIRMED ? [] : inHand.flatMap(({ pod }) => this.#run.indexOf(pod) ?? []);
    for (const index of [...active, ...(fewDeferred(this.#status) ?? [])]) this.#readLive(index);
  }

  #readLive(index: number): void {
    const [name = '', uid = ''] = this.#run.podList[index] ?? [];
    if (!this.#input.isPodLive(uid)) this.#toRead.set(uid, name);
  }

  #waitFor(cause: RolloutWait): 'blocked' {
    this.#wait ??= cause;
    return 'blocked';
  }

  #update(change: Partial<RunStatus>): void {
    this.#status = { ...this.#status, ...change };
  }

  #hasFailed(): boolean {
    return hasTooManyFailures(this.#input.rollout, this.#status);
  }

  #isFull(pod: RunPod): boolean {
    return this.#room.isFull(this.#status, this.#isDownAlready(pod));
  }
}
