// The real reconcilers, ledger and dispatcher, between a model of the API server and a model of a node, under faults.
import { hash } from 'node:crypto';
import { pino } from 'pino';
import { LABEL } from '../../../src/api/names.ts';
import { createCaches } from '../../../src/controller/cache/caches.ts';
import { podCompactor } from '../../../src/controller/cache/pods.ts';
import { trimBudget, trimRollout } from '../../../src/controller/cache/trim-others.ts';
import { trimRequest } from '../../../src/controller/cache/trim-request.ts';
import { Ledger } from '../../../src/controller/disruption/ledger.ts';
import { expireRequests } from '../../../src/controller/request/expiry.ts';
import { RequestReconciler } from '../../../src/controller/request/reconciler.ts';
import { RolloutReconciler } from '../../../src/controller/rollout/reconciler.ts';
import { PodRecords } from '../../../src/controller/staleness/records.ts';
import { Dispatcher } from '../../../src/daemon/dispatcher.ts';
import { Reporter } from '../../../src/daemon/reports.ts';
import { watchRequests } from '../../../src/daemon/requests.ts';
import { RuntimeUnreachable } from '../../../src/daemon/runtime.ts';
import { volumeDigest } from '../../../src/domain/config-digest.ts';
import { podConditionOf } from '../../../src/domain/pod.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { isEarlier } from '../../../src/kube/store.ts';
import { timestamp } from '../../../src/kube/time.ts';
import { keepHold } from '../../../src/webhook/pod-hold.ts';
import { fillIn } from '../../../src/webhook/request/mutation.ts';
import { ApiServer } from './api-server.ts';
import { CONTAINERS, Node } from './node.ts';
import { inVirtualTime, pause, randomFrom } from './virtual-time.ts';

export const REQUEST = 'ContainerRecreateRequest';
export const ROLLOUT = 'ContainerRecreateRollout';
const BUDGET = 'PodDisruptionBudget';
export const EPOCH_MS = Date.parse('2030-01-01T00:00:00Z');
/** Faults stop after this, so that everything must come to an end. */
const CALM_MS = 90_000;
const LIMIT_MS = 3_600_000;
const SELECTOR = { matchLabels: { app: 'web' } };
const pick = (items, n) => items[n % items.length];
const entries = (names) => names.map((name) => ({ name }));
const log = pino({ level: 'silent' });
const never = new Promise(() => {});
const clusterTimeMs = () => EPOCH_MS + performance.now();

class World {
  api = new ApiServer();
  daemonCrashes = 0;
  /** Each hook and signal, with what the API server held at that moment. */
  acts = [];
  /** The controller's calls that an outage made fail. */
  callsDuringOutage = 0;
  /** The runs' verdicts, as the controller counted them. */
  endedRuns = [];
  /** The changes of stage that the controller has planned. */
  transitions = new Set();
  #journal = new Map();
  #refusedPods = new Set();
  #controller;
  #daemon;

  constructor(plot, random) {
    this.plot = plot;
    this.random = random;
    this.pods = Array.from({ length: plot.podCount }, (_, index) => `web-${index}`);
    this.nodeTimeMs = () => clusterTimeMs() + plot.nodeClockOffsetMs;
    this.node = new Node(this.api, random, this.nodeTimeMs, { ...plot, pods: this.pods });
    this.node.admit = (pod, before) => this.#admitStatus(pod, before);
    // The daemon then refuses to stop it.
    if (plot.isMislabelled) this.node.latest('web-0', 'b').labels['io.kubernetes.pod.uid'] = 'other';
    if (plot.isWedged) this.node.latest('web-0', 'b').ignoresTerm = true;
    this.node.latest('web-0', 'a').hookMs = plot.hookMs;
    if (plot.budget !== undefined) this.#runBudget(Math.max(0, plot.podCount - plot.budget));
    plot.setUp?.(this);
    this.#startController();
    this.#startDaemon();
    plot.requests.forEach((request, index) => setTimeout(() => this.submit(`r${index}`, request), request.atMs));
    plot.rollouts.forEach((rollout, index) =>
      setTimeout(() => this.#submitRollout(`roll${index}`, rollout), rollout.atMs),
    );
    for (const { atMs, name, n } of plot.events) setTimeout(() => this.#events[name](n), atMs);
  }

  #events = {
    crashContainer: (n) => this.node.exit(this.node.latest(pick(this.pods, n), pick(CONTAINERS, n >> 2)), 1),
    sickenContainer: (n) =>
      this.node.sicken(this.node.latest(pick(this.pods, n), pick(CONTAINERS, n >> 2)), pick([20_000, 300_000], n)),
    changeFiles: () => {
      const data = { v: `change ${this.api.history.length}` };
      if (this.api.get('ConfigMap', 'files')) this.api.patch('ConfigMap', 'files', { data });
    },
    deleteKey: () => this.api.patch('ConfigMap', 'files', { data: { v: null } }),
    deleteVariables: () => this.api.delete('ConfigMap', 'variables'),
    deletePod: (n) => this.api.delete('Pod', pick(this.pods, n)),
    refusePod: (n) => this.#refusedPods.add(pick(this.pods, n)),
    deleteChild: (n) =>
      this.api.delete(
        REQUEST,
        pick(
          this.api.list(REQUEST).filter(({ metadata }) => metadata.ownerReferences),
          n,
        )?.metadata.name,
      ),
    pause: (n) => {
      // A rollout that is created meanwhile changes which one a number picks.
      const index = this.api.list(ROLLOUT).length > 1 ? n : 0;
      this.#editRollout(index, { paused: true });
      setTimeout(() => this.#editRollout(index, { paused: false }), 20_000);
    },
    trigger: (n) => this.#editRollout(n, { trigger: `${n}` }),
    killController: () => this.#controller.die(15_000),
    removeDaemon: (n) => this.#daemon.die(pick([30_000, 200_000], n)),
  };

  #create(kind, draft) {
    return this.api.create(kind, draft, timestamp(clusterTimeMs()));
  }

  /** Creates a request through the webhook's own mutation. */
  #admit(draft, isFromRollout) {
    const pod = this.api.get('Pod', draft.spec.podName);
    if (!pod || (isFromRollout && this.#refusedPods.has(pod.metadata.name))) throw new ApiError(400, {});
    return this.#create(REQUEST, fillIn(draft, pod, { requester: { username: 'user', groups: [] }, isFromRollout }));
  }

  /** The API server goes on without the webhook for held Pods if a call to it fails. */
  #admitStatus(object, oldObject) {
    if (!object.metadata.labels[LABEL.held] || this.#isOut('webhook') || this.#isFaulty()) return object;
    const context = { clock: { now: () => ({ wallMs: clusterTimeMs() }) }, controllerUser: 'controller' };
    return keepHold({ object, oldObject, userInfo: { username: 'kubelet' } }, context).mutated ?? object;
  }

  submit(name, { pod, containers, reload, deletedAfterMs, respectsBudgets, atMs: _atMs, ...spec }) {
    const podName = pick(this.pods, pod);
    if (!this.api.get('Pod', podName)) return;
    const annotations = respectsBudgets ? { 'crr-operator.dev/respect-disruption-budgets': 'true' } : {};
    const chosen = entries(containers).map((entry) => ({ ...entry, reload }));
    this.#admit({ metadata: { name, annotations }, spec: { ...spec, podName, containers: chosen } });
    if (deletedAfterMs) setTimeout(() => this.api.delete(REQUEST, name), deletedAfterMs);
  }

  #submitRollout(name, { containers, reload, atMs: _atMs, ...spec }) {
    this.#create(ROLLOUT, {
      metadata: { name },
      spec: { selector: SELECTOR, ...spec, containers: entries(containers).map((entry) => ({ ...entry, reload })) },
    });
  }

  #editRollout(n, spec) {
    const { name, generation } =
      pick(this.api.list(ROLLOUT), n % Math.max(1, this.plot.rollouts.length))?.metadata ?? {};
    if (name) this.api.patch(ROLLOUT, name, { metadata: { generation: generation + 1 }, spec });
  }

  /** Kubernetes' disruption controller, which lags. */
  #runBudget(desiredHealthy) {
    const status = () => {
      const ready = this.api.list('Pod').filter((pod) => podConditionOf(pod, 'Ready').status === 'True');
      return { observedGeneration: 1, desiredHealthy, disruptionsAllowed: Math.max(0, ready.length - desiredHealthy) };
    };
    this.#create(BUDGET, { metadata: { name: 'web' }, spec: { selector: SELECTOR }, status: status() });
    const update = () => {
      if (status().disruptionsAllowed !== this.api.get(BUDGET, 'web').status.disruptionsAllowed)
        this.api.patch(BUDGET, 'web', { status: status() });
    };
    this.api.watchers.add(({ kind }) => kind === 'Pod' && setTimeout(update, this.random.pick([50, 2000])));
  }

  #isOut(part) {
    const { of, atMs, forMs } = this.plot.outage ?? {};
    return of === part && performance.now() >= atMs && performance.now() < atMs + forMs;
  }

  #isFaulty(share = 1) {
    return performance.now() < CALM_MS && this.random.chance(this.plot.faultRate * share);
  }

  /** A process whose every call may fail, lose its answer, or be the last thing that it does. */
  #process(restart) {
    const { api } = this;
    const life = { isAlive: true };
    life.die = (downMs) => {
      if (life.isAlive) setTimeout(() => restart(), downMs);
      life.isAlive = false;
      for (const queue of life.queues ?? []) void queue.stop();
    };
    const survives = () => {
      if (life.isAlive && this.#isFaulty(0.3)) life.die(this.random.pick(this.plot.downtimesMs));
      return life.isAlive;
    };
    // It may also die between calls, as while the runtime waits to send SIGKILL.
    for (let atMs = 700; atMs < CALM_MS - performance.now(); atMs += 700) setTimeout(survives, atMs);
    life.call = async (act, Fault = Error) => {
      if (!survives()) return never;
      if (this.#isFaulty()) throw new Fault('refused');
      await pause(this.random.pick([2, 2, 2, 300]));
      const result = await act();
      if (!survives()) return never;
      if (this.#isFaulty()) throw new Fault('answer lost');
      return result;
    };
    const callApi = (act, needsWebhook = false) =>
      life.call(() => {
        if (!this.#isOut('API server') && !(needsWebhook && this.#isOut('webhook'))) return act();
        if (life === this.#controller) this.callsDuringOutage++;
        throw new ApiError(500, { message: 'no endpoints available' });
      });
    life.client = {
      get: ({ kind }, { name }) =>
        kind === 'ConfigMap' && this.plot.forbidsSources
          ? Promise.reject(new ApiError(403, {}))
          : callApi(() => this.api.get(kind, name)),
      patch: ({ kind }, { name }, patch, options) => callApi(() => this.api.patch(kind, name, patch, options)),
      delete: ({ kind }, { name }, preconditions) => callApi(() => this.api.delete(kind, name, preconditions)),
      create: ({ kind }, draft) =>
        callApi(() => (kind === REQUEST ? this.#admit(draft, true) : this.#create(kind, draft)), kind === REQUEST),
      async *pages({ kind }) {
        yield { items: await callApi(() => api.list(kind)) };
      },
    };
    return life;
  }

  /** Feeds a cache in order, but late. It starts `behind` so many changes. */
  #feed(life, kind, store, { trim = (object) => object, behind = 0 } = {}) {
    const deliver = ({ name, object }) => {
      const cached = store.get({ namespace: 'default', name });
      if (!object) store.remove({ namespace: 'default', name });
      else if (!cached || !isEarlier(object, cached)) store.put(trim(object));
    };
    let backlog = Promise.resolve();
    const deliverLater = (change) => {
      const lagMs = this.#isFaulty(3) ? this.random.below(5000) : 2;
      backlog = backlog.then(() => pause(lagMs)).then(() => life.isAlive && deliver(change));
    };
    const past = this.api.history.filter((change) => change.kind === kind);
    const known = past.splice(0, Math.max(this.pods.length, past.length - behind));
    new Map(known.map((change) => [change.name, change])).forEach(deliver);
    past.forEach(deliverLater);
    this.api.watchers.add((change) => life.isAlive && change.kind === kind && deliverLater(change));
  }

  #startController() {
    const life = (this.#controller = this.#process(() => this.#startController()));
    const monotonicOffsetMs = this.random.below(1e9);
    const clock = { now: () => ({ wallMs: clusterTimeMs(), monotonicMs: performance.now() + monotonicOffsetMs }) };
    const caches = { ...createCaches(life.client, 'crr-system', () => {}), hasReadyDaemon: () => this.#daemon.isAlive };
    const context = {
      client: life.client,
      clock,
      log: { info() {}, warn() {}, debug: ({ from, to }) => from && this.transitions.add(`${from} --> ${to}`) },
      caches,
      ledger: new Ledger(caches, clock),
      records: new PodRecords(caches, { warn() {} }),
      holdPods: this.plot.holdPods,
      ownNamespace: 'crr-system',
      stallSeconds: this.plot.stallSeconds,
      events: { record() {} },
      metrics: { recordRequest() {}, recordRollout: (result) => this.endedRuns.push(result) },
    };
    const [requests, rollouts, expiry] = [
      new RequestReconciler(context),
      new RolloutReconciler(context),
      expireRequests(context),
    ];
    this.#feed(life, 'Pod', caches.pods, { trim: podCompactor(), behind: this.random.below(6) });
    this.#feed(life, BUDGET, caches.budgets, { trim: trimBudget });
    this.#feed(life, REQUEST, caches.requests, { trim: trimRequest });
    this.#feed(life, ROLLOUT, caches.rollouts, { trim: trimRollout });
    requests.start();
    requests.serveRequests();
    expiry.start();
    void rollouts.start();
    // A dead process sets no more timers.
    life.queues = [requests.queue, rollouts.queue, expiry];
  }

  #startDaemon() {
    const life = (this.#daemon = this.#process(() => {
      this.daemonCrashes++;
      this.#startDaemon();
    }));
    const { node } = this;
    const view = (instance) => instance && { ...instance };
    const cri = (act) => life.call(act, RuntimeUnreachable);
    const note = (what, id) =>
      this.acts.push({
        what,
        id,
        changes: this.api.history.length,
        alsoStopping: node
          .disrupted()
          .filter(({ pod, state }) => pod === node.byId(id).pod && state === 'running')
          .map((other) => other.id),
      });
    const runtime = {
      find: (labels) =>
        cri(() =>
          node.instances
            .filter(
              ({ pod, name, isRemoved }) =>
                !isRemoved &&
                pod === labels['io.kubernetes.pod.name'] &&
                name === labels['io.kubernetes.container.name'],
            )
            .map(view),
        ),
      inspect: (id) => cri(() => view(node.byId(id))),
      stop: (id, timeoutSeconds) => cri(() => note('signal', id) && node.stop(id, timeoutSeconds, () => life.isAlive)),
      podAnnotations: () => cri(() => this.plot.annotations),
      signal: (id) => cri(() => node.reload(id)),
      exec: (id, [command], signal) => cri(() => node.run(id, command, signal)),
      remove: (id) =>
        cri(() => Object.assign(node.byId(id), { isRemoved: true, stateWhenRemoved: node.byId(id).state })),
    };
    const journal = {
      add: (entry) => life.isAlive && this.#journal.set(entry.containerID, entry),
      remove: (id) => life.isAlive && this.#journal.delete(id),
      entries: () => [...this.#journal.values()],
    };
    const runHook = ({ containerID }) =>
      life.isAlive ? note('hook', containerID) && node.runHook(containerID) : never;
    const fileOf = (podUid) => node.files.get(podUid.replace(/-uid$/, ''));
    const digestOf = (content) => volumeDigest(new Map(content && [['v', hash('sha256', content, 'base64')]]));
    const volumes = {
      revisionOf: (podUid) => (life.isAlive ? Promise.resolve(fileOf(podUid)) : never),
      read: (podUid, [{ subPaths }]) =>
        life.call(() => {
          const had = node.latest(podUid.replace(/-uid$/, ''), 'a').file;
          const goneSubPaths = subPaths && (had && (subPaths[0].isAbsent || !fileOf(podUid)) ? [0] : []);
          return [{ digest: digestOf(fileOf(podUid)), goneSubPaths }];
        }),
    };
    const { informer, source } = watchRequests(life.client, 'node', log);
    const dispatcher = new Dispatcher(
      { runtime, volumes, journal, runHook, reporter: new Reporter(source), nodeTimeMs: this.nodeTimeMs },
      log,
    );
    this.#feed(life, REQUEST, informer);
    dispatcher.recover([...informer.values()]);
    informer.onChange((request) => dispatcher.dispatch(request));
  }
}

const DEFAULTS = {
  seed: 1,
  podCount: 1,
  requests: [],
  rollouts: [],
  events: [],
  faultRate: 0,
  nodeClockOffsetMs: 0,
  holdPods: true,
  stallSeconds: 120,
  downtimesMs: [100, 1000, 15_000, 100_000],
};

/** Plays a plot to its end, and resolves to the world as it is then. */
export function play(given) {
  const plot = { ...DEFAULTS, ...given };
  const random = randomFrom(plot.seed);
  return inVirtualTime(random, LIMIT_MS, () => new World(plot, random));
}
