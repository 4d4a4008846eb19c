// A workload and its rollout in memory, for the planner to work on.
import { planRollout } from '../../../src/controller/rollout/plan.ts';
import { unavailablePlaces } from '../../../src/controller/rollout/runs.ts';
import { newRun } from '../../../src/controller/rollout/status.ts';

export const START_MS = Date.parse('2030-01-01T00:00:00Z');

export function podOf(name, { ready = true, container = 'app', started = true, metadata, spec } = {}) {
  return {
    metadata: {
      name,
      namespace: 'shop',
      uid: `uid-${name}`,
      resourceVersion: '1',
      labels: { app: 'web' },
      ...metadata,
    },
    spec: { nodeName: 'node', containers: [{ name: container }], ...spec },
    status: {
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: [{ name: container, containerID: started ? 'containerd://1' : undefined }],
    },
  };
}

export class World {
  pods = new Map();
  requests = new Map();
  census = { unavailable: new Set(), fallen: new Set() };
  restarting = new Set();
  /** Names of Pods whose request admission refuses. */
  refused = new Set();
  inOtherHands = [];
  /** How many Pods a budget lets be down. */
  budget = Infinity;
  nowMs = START_MS;
  lookUps = 0;

  constructor(size, spec = {}) {
    this.roster = Array.from({ length: size }, (_, place) => [`web-${place}`, `uid-web-${place}`]);
    this.places = new Map(this.roster.map(([name], place) => [name, place]));
    for (const [name] of this.roster) this.setPod(name);
    const metadata = { name: 'roll', namespace: 'shop', uid: 'uid-roll', generation: 1 };
    this.rollout = { metadata, spec: { containers: [{ name: 'app' }], ...spec } };
    this.rollout.status = newRun(this.rollout, size, this.nowMs);
  }

  get status() {
    return this.rollout.status;
  }

  get verdict() {
    return this.status.conditions[0];
  }

  get held() {
    return this.status.inHand.map(({ pod }) => pod);
  }

  edit(change) {
    const { metadata, spec } = this.rollout;
    this.rollout = {
      ...this.rollout,
      metadata: { ...metadata, generation: metadata.generation + 1 },
      spec: { ...spec, ...change },
    };
  }

  setPod(name, options = {}) {
    this.pods.set(name, podOf(name, options));
    for (const set of Object.values(this.census)) set[options.ready === false ? 'add' : 'delete'](name);
  }

  deletePod(name) {
    for (const holder of [this.pods, this.restarting, ...Object.values(this.census)]) holder.delete(name);
  }

  begin({ pod }) {
    this.restarting.add(pod);
    this.setPod(pod, { ready: false });
  }

  /** Ends the request. Its Pod is ready again if the reason is Recreated. */
  finish({ pod, request }, reason = 'Recreated') {
    const isSuccess = reason === 'Recreated';
    const verdict = { type: 'Succeeded', status: isSuccess ? 'True' : 'False', reason, message: 'cause '.repeat(170) };
    this.requests.get(request).status = { phase: 'Completed', conditions: [verdict] };
    this.restarting.delete(pod);
    if (isSuccess && this.pods.has(pod)) this.setPod(pod);
  }

  /** One reconcile. After a crash its requests exist, but its status is lost. */
  reconcile({ crashes = false, isUnanswered = false, ...facts } = {}) {
    const attempts = new Map();
    for (;;) {
      const plan = planRollout({ ...this.#facts(attempts), ...facts });
      for (const child of plan.toCreate) {
        const { podName } = child.spec;
        const outcome = this.refused.has(podName) ? 'refused' : isUnanswered ? 'unanswered' : 'created';
        attempts.set(`uid-${podName}`, { outcome, message: 'no' });
        if (outcome !== 'refused' && !this.requests.has(child.metadata.name))
          this.requests.set(child.metadata.name, child);
      }
      if (plan.toCreate.length > 0) continue;
      if (!crashes) this.rollout = { ...this.rollout, status: plan.status };
      return plan;
    }
  }

  #facts(attempts) {
    const counted =
      (lookUp) =>
      (...args) => (this.lookUps++, lookUp(...args));
    const { unavailable } = this.census;
    const places = { get: counted((name) => this.places.get(name)) };
    return {
      rollout: this.rollout,
      pod: counted((name) => this.pods.get(name)),
      request: counted((name) => this.requests.get(name)),
      isUninstalling: false,
      stallSeconds: 600,
      now: { wallMs: this.nowMs, monotonicMs: this.nowMs },
      run: {
        roster: this.roster,
        unavailable,
        missing: 0,
        unavailablePlaces: () => unavailablePlaces({ census: this.census, places }, this.status.cursor),
        inOtherHands: this.inOtherHands,
        isBeingRestarted: counted(({ metadata }) => this.restarting.has(metadata.name)),
        spentBudget: counted((_pod, alsoDown) =>
          unavailable.size + alsoDown.filter((name) => !unavailable.has(name)).length >= this.budget
            ? 'web'
            : undefined,
        ),
        attempts,
      },
    };
  }
}
