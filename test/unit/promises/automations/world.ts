// Plays a plot: the real controller and daemon, between the models, while users and faults act.
import { componentLabels, DIGEST_KEY_SECRET } from '../../../../src/api/names.ts';
import { isCompleted } from '../../../../src/domain/request.ts';
import { stampOf } from '../../../../src/webhook/requester.ts';
import { inVirtualTime, randomFrom } from '../virtual-time.ts';
import { Kubelet } from './kubelet.ts';
import { OWN_NAMESPACE, startController, startDaemon } from './operator.ts';
import { SHAPES } from './shapes.ts';
import { Sources } from './sources.ts';
import { AUTOMATION, now, ROLLOUT, Store } from './store.ts';
import { clientFor, MAX_LAG_MS, REQUESTER } from './transport.ts';
import { Workload } from './workload.ts';

/** By then the Pods run, and a controller has watched them for a while. */
const OPENING_MS = 60_000;
/** After the last event, there is this long for every deadline and retry. */
const AFTERMATH_MS = 3_000_000;
const pick = (items, n) => items[n % items.length];

class World {
  store = new Store();
  /** The operator's calls, apart from watches. */
  calls = [];
  /** Bugs that the operator logged, and calls that the model does not know. */
  errors = [];
  /** The times, as {fromMs, toMs}, at which there was no controller or no automation, or there were faults. */
  disturbances = [];
  /** The events that took effect, each with its time. */
  happened = [];
  #faultsEndMs = 0;
  #controller;
  #values = 0;

  constructor(plot, random, endMs) {
    Object.assign(this, { plot, random, endMs });
    this.sources = new Sources(this.store);
    this.kubelet = new Kubelet(this);
    this.#install();
    setTimeout(() => {
      this.workloads = Object.entries(SHAPES[plot.shape]).map(([name, shape]) => new Workload(this, name, shape));
    }, 10_000);
    this.#createAutomationIn(plot.lateByMs === undefined ? 30_000 : OPENING_MS + plot.lateByMs);
    let atMs = OPENING_MS;
    for (const event of plot.events) setTimeout(() => this.#act(event), (atMs += event.afterMs));
  }

  isFaulty = (share = 1) => now() < this.#faultsEndMs && this.random.chance(0.08 * share);

  #act(event) {
    const withDefaults = { source: 'files', key: 'a', n: 0, forMs: 30_000, ...event };
    if (this.#events[event.name](withDefaults) !== false) this.happened.push({ ...withDefaults, atMs: now() });
  }

  /** One that finds nothing to act on returns false. */
  #events = {
    change: (event) => this.#set(event, `v${++this.#values}`),
    badValue: (event) => this.#set(event, `bad${++this.#values}`),
    /** Takes back the latest change to any source. */
    revert: () => {
      const { source, data } = this.lastChange ?? {};
      return source !== undefined && this.#write(source, data);
    },
    rewrite: ({ source }) => this.#isFilled(source) && this.sources.write(source, this.sources.dataOf(source)),
    label: ({ source }) => this.sources.label(source),
    emptySecret: ({ forMs, n }) => {
      if (!this.#isFilled('token')) return false;
      const data = { ...this.sources.dataOf('token'), ...(n % 2 === 1 && { a: `v${++this.#values}` }) };
      setTimeout(() => this.sources.write('token', data), forMs);
      return this.sources.write('token', {});
    },
    crash: ({ n }) => {
      const running = this.kubelet.latest().filter(({ state }) => state === 'running');
      if (running.length === 0) return false;
      pick(running, n).crashedMs = now();
      return this.kubelet.exit(pick(running, n), 1);
    },
    newPod: ({ n, pullMs }) => {
      this.kubelet.nextPullMs = pullMs;
      pick(this.workloads, n).scaleUp();
    },
    deletePod: ({ n, pullMs }) => {
      const pods = [...this.kubelet.pods.values()].filter(({ isDeleted }) => !isDeleted);
      this.kubelet.nextPullMs = pullMs;
      return pods.length > 0 && this.store.delete('Pod', pick(pods, n).name);
    },
    template: ({ n, isHeld = false }) => pick(this.workloads, n).changeTemplate(isHeld),
    undo: ({ n }) => pick(this.workloads, n).undoTemplate(),
    relabel: ({ n }) => pick(this.workloads, n).relabel(),
    /** A change and a template together, as from `helm upgrade`. */
    upgrade: (event) => {
      setTimeout(() => this.#events.template(event), pick([5, 200, 1500], event.n));
      this.#events.change(event);
    },
    /** Waits up to half a minute for a run, so that it seldom misses. */
    cancel: (event) => {
      const { tries = 10 } = event;
      const run = this.store.list(ROLLOUT).find((rollout) => !isCompleted(rollout));
      if (!run && tries > 0) setTimeout(() => this.#act({ ...event, tries: tries - 1 }), 3000);
      return run !== undefined && this.store.delete(ROLLOUT, run.metadata.name);
    },
    remake: ({ forMs }) => {
      if (!this.store.get(AUTOMATION, 'auto')) return false;
      this.store.delete(AUTOMATION, 'auto');
      return this.#createAutomationIn(forMs);
    },
    suspend: ({ forMs, isForGood }) => {
      const set = (suspend) =>
        this.store.get(AUTOMATION, 'auto') !== undefined && this.store.patch(AUTOMATION, 'auto', { spec: { suspend } });
      if (!isForGood) setTimeout(() => set(false), forMs);
      return set(true);
    },
    killController: ({ forMs }) => {
      if (!this.#controller.isAlive) return false;
      this.#controller.isAlive = false;
      this.#controller.stop();
      this.#disturb(forMs + 1000);
      return setTimeout(() => this.#startController(), forMs);
    },
    /** Calls fail, answers are lost, and watches are late or break. */
    faults: ({ forMs }) => {
      this.#faultsEndMs = Math.max(this.#faultsEndMs, now() + forMs);
      // A late event and the back-off after a failure both outlast the faults.
      this.#disturb(forMs + 2 * MAX_LAG_MS);
    },
  };

  #isFilled(source) {
    return this.sources.dataOf(source).a !== undefined;
  }

  #set({ source, key }, value) {
    return this.#write(source, { ...this.sources.dataOf(source), [key]: value });
  }

  #write(source, data) {
    if (!this.#isFilled(source)) return false;
    this.lastChange = { source, data: this.sources.dataOf(source) };
    return this.sources.write(source, data);
  }

  #disturb(forMs) {
    this.disturbances.push({ fromMs: now(), toMs: now() + forMs });
  }

  #createAutomationIn(delayMs) {
    const { kind, shape } = this.plot;
    const target =
      shape === 'two' ? { selector: { matchLabels: { tier: 'front' } } } : { targetRef: { kind, name: 'web' } };
    const draft = {
      apiVersion: 'crr-operator.dev/v1alpha1',
      metadata: { name: 'auto', annotations: stampOf(REQUESTER) },
      spec: { onConfigChange: {}, rollout: target },
    };
    this.#disturb(delayMs + 1000);
    setTimeout(() => this.store.create(AUTOMATION, draft), delayMs);
  }

  #log() {
    const note = (level) => (fields, message) => {
      if (fields?.err?.name === 'TypeError') this.errors.push(`${message}: ${fields.err.stack}`);
      if (process.env.PLOT && level !== 'debug') this.lines.push({ atMs: now(), message, ...fields });
    };
    const log = Object.fromEntries(['debug', 'info', 'warn', 'error'].map((level) => [level, note(level)]));
    this.lines ??= [];
    return Object.assign(log, { child: () => log });
  }

  #install() {
    this.store.create('Secret', { metadata: { name: DIGEST_KEY_SECRET, namespace: OWN_NAMESPACE } });
    this.store.create('Pod', {
      metadata: { name: 'daemon', namespace: OWN_NAMESPACE, labels: componentLabels('daemon') },
      spec: { nodeName: 'node', containers: [{ name: 'daemon' }] },
      status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
    });
    void startDaemon(clientFor(this, { isAlive: true }), this.#log(), this.kubelet);
    this.#startController();
  }

  #startController() {
    const life = (this.#controller = { isAlive: true });
    life.stop = startController(clientFor(this, life), this.#log());
  }
}

/** Resolves to the world as it is when all has long been quiet. */
export function play(given) {
  const plot = { seed: 1, shape: 'plain', kind: 'StatefulSet', replicas: 2, ...given };
  const random = randomFrom(plot.seed);
  const endMs = plot.events.reduce((sum, { afterMs }) => sum + afterMs, OPENING_MS + AFTERMATH_MS);
  return inVirtualTime(random, endMs, () => new World(plot, random, endMs));
}
