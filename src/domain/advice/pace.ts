import { LIMIT } from '../../api/limits.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import type { Pod } from '../../kube/resources.ts';
import { formatSelector, matchesSelector } from '../../kube/selector.ts';
import { count } from '../../kube/text.ts';
import { isFitToServe } from '../gate.ts';
import { countsMissingPods, peerGroupOf } from '../peers.ts';
import { isReload } from '../reload.ts';
import { maxUnavailableOf, requestSpecFor, restartSpecFor } from '../rollout.ts';
import { advise, type Advice } from './advice.ts';
import { say } from './message.ts';

/** A number of unavailable Pods, and the name of the first. */
type Unavailable = { total: number; example?: string };

const NONE: Unavailable = { total: 0 };
const sum = (a: Unavailable, b: Unavailable): Unavailable => ({ ...b, ...a, total: a.total + b.total });

/** Foresees, from one look at each Pod, what would stall a run or upset its order. */
export class PaceForecast {
  readonly #spec: RolloutSpec;
  /** Pods that the run leaves out, by peer group. They count only if the run has a Pod in their group. */
  readonly #leftOut = new Map<string | undefined, Unavailable>();
  readonly #chosenGroups = new Set<string | undefined>();
  #unrestartable = NONE;
  #unreadyLast = NONE;
  readonly #counts = { present: 0, restarted: 0, last: 0, ready: 0, readyBeforeLast: 0 };

  constructor(spec: RolloutSpec) {
    this.#spec = spec;
  }

  /** Takes every unfinished Pod of the target, also those that the rollout's other fields leave out. */
  add(pod: Pod, isChosen: boolean): void {
    const [spec, counts] = [this.#spec, this.#counts];
    const group = peerGroupOf(spec, pod);
    // A Pod that is being deleted holds the run up only if its workload lacks a replica for it.
    if (pod.metadata.deletionTimestamp) return;
    counts.present++;
    if (isChosen) this.#chosenGroups.add(group);
    if (requestSpecFor(spec, pod).containers.length === 0) return;
    const isUp = isFitToServe(pod);
    const down = isUp ? NONE : { total: 1, example: pod.metadata.name };
    if (!isChosen) {
      const isKept = !isUp && group !== undefined && this.#leftOut.size < LIMIT.rolloutPods;
      if (isKept) this.#leftOut.set(group, sum(this.#leftOut.get(group) ?? NONE, down));
    } else if (!restartSpecFor(spec, pod)) {
      this.#unrestartable = sum(this.#unrestartable, down);
    } else {
      const isLast = spec.last !== undefined && matchesSelector(spec.last, pod.metadata.labels);
      if (isLast) this.#unreadyLast = sum(this.#unreadyLast, down);
      counts.restarted++;
      counts.last += Number(isLast);
      counts.ready += Number(isUp);
      counts.readyBeforeLast += Number(isUp && !isLast);
    }
  }

  *advice(chosenPods: number, wantedPods: number): Generator<Advice> {
    const { last, pauseAfter = 0, intervalSeconds = 0, activeDeadlineSeconds = Infinity } = this.#spec;
    const { restarted } = this.#counts;
    if (restarted === 0) return;
    const maxUnavailable = maxUnavailableOf(this.#spec, chosenPods);
    if (!isReload(this.#spec))
      yield* this.#adviseOnStall(maxUnavailable, countsMissingPods(this.#spec) ? wantedPods : 0);
    if (last && this.#counts.last === 0) {
      const cause = `no Pod has the labels ${formatSelector(last)} now, so none may go last`;
      yield advise('NoLastPod', say`${{ field: 'spec.last' }}: ${cause}`, 'check them');
    }
    if (pauseAfter >= restarted) {
      const cause = `the run has only ${count(restarted, 'Pod')} to ${isReload(this.#spec) ? 'reload' : 'restart'}, so it will not pause`;
      yield advise('NeverPauses', say`${{ field: 'spec.pauseAfter' }}: ${cause}`);
    }
    const waitSeconds = (Math.ceil(restarted / maxUnavailable) - 1) * intervalSeconds;
    if (waitSeconds >= activeDeadlineSeconds) {
      const cause = `the waits between Pods take ${waitSeconds} s, so the run will pass its deadline of ${activeDeadlineSeconds} s`;
      const message = say`${{ field: 'spec.intervalSeconds' }}: ${cause}`;
      yield advise('DeadlineTooShort', message, 'shorten them, or raise the deadline');
    }
  }

  *#adviseOnStall(maxUnavailable: number, wantedPods: number): Generator<Advice> {
    const { present, ready, readyBeforeLast } = this.#counts;
    const missing = Math.max(0, wantedPods - present);
    const down = Object.entries({
      'that it cannot restart': this.#unrestartable,
      'that it leaves out': [...this.#chosenGroups].map((group) => this.#leftOut.get(group) ?? NONE).reduce(sum),
      'that must go last': readyBeforeLast > 0 ? this.#unreadyLast : NONE,
    }).filter(([, { total }]) => total > 0);
    if (ready === 0 || down.reduce((all, [, { total }]) => all + total, missing) < maxUnavailable) return;
    const causes = down.map(
      ([which, pods]) => `${count(pods.total, 'unavailable Pod')} ${which}, such as ${pods.example}`,
    );
    if (missing > 0) causes.unshift(`${count(missing, 'Pod')} missing from the workload`);
    const message = `the run will wait, because maxUnavailable (${maxUnavailable}) is used up by ${causes.join(' and ')}`;
    yield advise(
      'WaitsForAvailability',
      message,
      say`repair the workload, or raise ${{ field: 'spec.maxUnavailable' }}`,
    );
  }
}
