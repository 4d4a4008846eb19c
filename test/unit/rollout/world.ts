// A workload and its rollout in memory, for the planner and the real ledger to work on.
import { Ledger } from '../../../src/controller/disruption/ledger.ts';
import { Run } from '../../../src/controller/rollout/run.ts';
import { planRollout } from '../../../src/controller/rollout/machine.ts';
import { newRun } from '../../../src/controller/rollout/status.ts';
import { maxUnavailableOf, runSpecOf } from '../../../src/domain/rollout.ts';
import { Store } from '../../../src/kube/store.ts';

export const START_MS = Date.parse('2030-01-01T00:00:00Z');

const BEGUN = { metadata: {}, spec: { containers: [{ name: 'app' }] }, status: { startTime: 'now' } };

export function podOf(
  name,
  { ready = true, container = 'app', started = true, restartCount = 0, state, metadata, spec } = {},
) {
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
      containerStatuses: [
        { name: container, containerID: started ? 'containerd://1' : undefined, ready, restartCount, state },
      ],
    },
  };
}

export class World {
  pods = new Store();
  requests = new Map();
  /** Names of Pods that a request is restarting. */
  restarting = new Set();
  /** Names of Pods whose request admission refuses. */
  refused = new Set();
  primaries = new Set();
  nowMs = START_MS;
  lookUps = 0;
  #budgets = new Store();
  #run;
  /** Requests by the name of their Pod. */
  #settling = new Map();
  #version = 1;

  constructor(size, spec = {}) {
    this.podList = Array.from({ length: size }, (_, index) => [`web-${index}`, `uid-web-${index}`]);
    const clock = { now: () => ({ wallMs: this.nowMs, monotonicMs: this.nowMs }) };
    const caches = {
      pods: this.pods,
      rolloutByUid: () => this.rollout,
      requests: new Store(),
      budgets: this.#budgets,
      podsIn: () => [...this.pods.values()],
      budgetsIn: () => this.#budgets.values(),
      requestsOfPod: (key) =>
        this.restarting.has(key.split('/')[2]) ? [this.#settling.get(key.split('/')[2]) ?? BEGUN] : [],
    };
    this.ledger = new Ledger(caches, clock);
    for (const [name] of this.podList) this.setPod(name);
    const metadata = { name: 'roll', namespace: 'shop', uid: 'uid-roll', generation: 1 };
    this.rollout = { metadata, spec: { containers: [{ name: 'app' }], ...spec } };
    this.rollout.status = newRun(this.rollout, size, this.nowMs);
    this.#run = new Run({ caches, clock, ledger: this.ledger }, this.rollout, {
      podList: this.podList,
      counts: () => true,
      minReady: { secondsOf: () => 0, longestSeconds: 0 },
      onChange() {},
    });
    this.group = this.#run.group;
  }

  /** How many Pods the workload wants. */
  set replicas(wanted) {
    this.#run.replicas = { wanted };
  }

  /** Adds a budget that lets so many of the Pod list's Pods be down. */
  set budget(allowed) {
    const status = { desiredHealthy: this.podList.length - allowed, disruptionsAllowed: allowed };
    this.#budgets.put({
      metadata: { name: 'web', namespace: 'shop', uid: 'uid-budget', resourceVersion: '1' },
      spec: { selector: {} },
      status,
    });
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
    const labels = { app: 'web', role: this.primaries.has(name) ? 'primary' : 'replica' };
    const metadata = { labels, ...options.metadata, resourceVersion: `${++this.#version}` };
    this.pods.put(podOf(name, { ...options, metadata }));
  }

  /** Gives the label role=primary to these Pods alone. */
  promote(...names) {
    const changed = this.primaries.symmetricDifference(new Set(names));
    this.primaries = new Set(names);
    for (const name of changed) this.setPod(name, { ready: !this.restarting.has(name) });
  }

  begin({ pod }) {
    this.restarting.add(pod);
    this.setPod(pod, { ready: false });
  }

  /** The request sees a ready replacement, and waits for minStartedSeconds. The Pod shows `containerd://1`. */
  settle({ pod, request }, { containerID = 'containerd://1', ready = true } = {}) {
    const containerRecreateStates = [{ name: 'app', phase: 'Recreating', containerID, readyTime: 'now' }];
    const status = { phase: 'Recreating', startTime: 'now', containerRecreateStates };
    this.#settling.set(pod, Object.assign(this.requests.get(request), { status }));
    this.restarting.add(pod);
    this.setPod(pod, { ready });
  }

  /** Ends the request. Its Pod is ready again if the reason is Recreated. */
  finish({ pod, request }, reason = 'Recreated') {
    const isSuccess = reason === 'Recreated';
    const verdict = { type: 'Succeeded', status: isSuccess ? 'True' : 'False', reason, message: 'cause '.repeat(170) };
    this.requests.get(request).status = {
      phase: 'Completed',
      completionTime: new Date(this.nowMs).toISOString(),
      conditions: [verdict],
      containerStatusSnapshot: [{ name: 'app', restartCount: 0 }],
    };
    this.restarting.delete(pod);
    if (isSuccess && this.pods.get({ namespace: 'shop', name: pod })) this.setPod(pod);
    this.group.onRequestEvent(this.requests.get(request));
  }

  /** Plans until no more requests are to be created. The real reconciler runs in test/unit/promises. */
  reconcile({ isUnanswered = false, ...input } = {}) {
    const attempts = new Map();
    this.#run.maxFailures = this.rollout.spec.maxFailures ?? 0;
    this.#run.prune(this.status);
    for (;;) {
      const plan = planRollout({ ...this.#input(attempts), ...input });
      for (const child of plan.toCreate ?? []) {
        const { podName } = child.spec;
        const outcome = this.refused.has(podName) ? 'refused' : isUnanswered ? 'unanswered' : 'created';
        attempts.set(`uid-${podName}`, { outcome, message: 'no' });
        if (outcome !== 'refused' && !this.requests.has(child.metadata.name))
          this.requests.set(child.metadata.name, child);
      }
      if (plan.toCreate?.length > 0) continue;
      this.rollout = { ...this.rollout, status: plan.status };
      return plan;
    }
  }

  #input(attempts) {
    const counted =
      (lookUp) =>
      (...args) => (this.lookUps++, lookUp(...args));
    this.ledger.setLimit(this.group, {
      maxUnavailable: maxUnavailableOf(this.rollout.spec, this.podList.length),
      wantedPods: 0,
    });
    return {
      rollout: this.rollout,
      specFor: () => runSpecOf(this.rollout),
      pod: counted((name) => this.pods.get({ namespace: 'shop', name })),
      request: counted((name) => this.requests.get(name)),
      isPodLive: () => true,
      isUninstalling: false,
      stallSeconds: 600,
      now: { wallMs: this.nowMs, monotonicMs: this.nowMs },
      run: {
        podList: this.podList,
        minReadySeconds: 0,
        indexOf: (name) => this.#run.indexOf(name),
        otherIndexes: () => this.#run.otherIndexes().map(counted((index) => index)),
        unavailableIndexes: this.#run.unavailableIndexes.values().map(counted((index) => index)),
        isBusy: counted((pod) => this.ledger.isBeingRestarted(pod)),
        isBeingRestarted: counted((pod) => this.ledger.isBeingRestarted(pod)),
        isOvertaken: () => false,
        watch: this.#run.watch,
        isBackInService: counted((pod) => this.ledger.isBackInService(pod)),
        blockerOf: counted((pod, alsoDown) => this.ledger.blockerOf(pod, this.group, alsoDown)),
        doubt: () => this.#run.doubt(),
        attempts,
      },
    };
  }
}
