// A kubelet and its runtime. Each instance keeps what it read at its start or on a signal, which is the oracle.
import { hash } from 'node:crypto';
import { volumeDigest } from '../../../../src/domain/config-digest.ts';
import { pause } from '../virtual-time.ts';
import { contentOf } from './shapes.ts';
import { now, timeOf } from './store.ts';

/** A program exits at once on such content. */
export const isHarmful = (content) => /bad|nothing/.test(content);

export class Kubelet {
  /** Every Pod there has been, by UID. */
  pods = new Map();
  /** Every instance there has been. */
  instances = [];
  /** Every signal, with what the instance had read before it and after. */
  reloads = [];
  /** How long the next Pod takes from mounting its volumes to starting its containers. */
  nextPullMs;
  #world;

  constructor(world) {
    this.#world = world;
    world.store.watchers.add(({ kind, object, before }) => {
      const pod = kind === 'Pod' && before && this.pods.get(object.metadata.uid);
      if (!pod || pod.isDeleted) return;
      if (object.metadata.deletionTimestamp) this.#terminate(pod);
      else if (JSON.stringify(object.metadata.annotations) !== JSON.stringify(before.metadata.annotations))
        setTimeout(() => this.#sync(pod), world.random.pick([150, 400, 1500]));
    });
  }

  /** The latest instance of each container of the Pods that exist. */
  latest() {
    return [...this.pods.values()].flatMap((pod) => (pod.isDeleted ? [] : Object.values(pod.latest)));
  }

  admit({ metadata: { name, uid } }, workload, revision) {
    const pod = { name, uid, workload, revision, createdMs: now(), latest: {}, conditions: {} };
    const pullMs = this.nextPullMs ?? this.#world.random.pick([500, 2000]);
    this.nextPullMs = undefined;
    this.pods.set(uid, pod);
    setTimeout(() => void this.#run(pod, pullMs), 200);
  }

  exit(instance, exitCode) {
    if (instance.state === 'exited') return;
    const { pod, previous, startedMs } = instance;
    // The first restart has no back-off, nor has one after ten minutes without an exit.
    const isFresh = !previous || previous.isRemoved || now() - startedMs > 600_000;
    const backOffMs = isFresh ? 0 : Math.min(300_000, Math.max(10_000, previous.backOffMs * 2));
    Object.assign(instance, { state: 'exited', ready: false, exitCode, finishedMs: now(), backOffMs });
    for (const wake of instance.waiters) wake();
    this.#reportSoon(pod);
    setTimeout(() => this.#replace(instance), backOffMs + this.#world.random.pick([300, 1000]));
  }

  /** What the daemon asks of the runtime. */
  runtime = {
    find: (labels) =>
      this.#answer(() =>
        this.instances
          .filter((one) => !one.isRemoved && Object.entries(labels).every(([key, value]) => one.labels[key] === value))
          .map(viewOf),
      ),
    inspect: (id) => this.#answer(() => viewOf(this.#byId(id))),
    remove: (id) => this.#answer(() => void (this.#byId(id).isRemoved = true)),
    podAnnotations: (id) => this.#answer(() => this.#byId(id).pod.workload.shape.annotations),
    signal: (id) => this.#answer(() => this.#reload(this.#byId(id))),
    /** The only command is the check, which tries the files in the folders. */
    exec: (id) =>
      this.#answer(() => Number(reread(this.#byId(id)).some((one) => one.isInFolder && isHarmful(one.content)))),
    stop: (id) =>
      this.#answer(() => {
        const instance = this.#byId(id);
        if (instance.state === 'exited') return undefined;
        instance.stoppedMs ??= now();
        setTimeout(() => this.exit(instance, 0), this.#world.random.pick([5, 700, 4000]));
        return new Promise((resolve) => instance.waiters.push(resolve));
      }),
  };

  /** What the daemon finds in the kubelet's folders. */
  volumes = {
    revisionOf: (uid, { name }) => Promise.resolve(JSON.stringify(this.pods.get(uid).files[name])),
    read: (uid, volumes) =>
      this.#answer(() =>
        volumes.map(({ name, subPaths }) => {
          const files = Object.entries(this.pods.get(uid).files[name]);
          const digest = volumeDigest(new Map(files.map(([key, value]) => [key, hash('sha256', value, 'base64')])));
          return { digest, goneSubPaths: subPaths && [] };
        }),
      ),
  };

  #answer = (act) => pause(2).then(act);
  #byId = (id) => this.instances.find((instance) => instance.id === id);

  #reload(instance) {
    if (instance.state === 'exited') return;
    const [before, after] = [instance.reads, reread(instance)];
    this.reloads.push({ instance, atMs: now(), before, after });
    instance.reads = after;
    if (after.some(({ content }) => isHarmful(content)))
      setTimeout(() => this.exit(instance, 1), this.#world.random.pick([100, 4000]));
  }

  #mount(pod) {
    const { sources } = this.#world;
    pod.files = { files: sources.dataOf('files'), token: sources.dataOf('token') };
  }

  async #run(pod, pullMs) {
    const { spec, reads } = pod.workload.shape;
    this.#mount(pod);
    this.#reportSoon(pod);
    await pause(pullMs);
    if (spec.initContainers) {
      pod.init = { startedMs: now(), files: pod.files };
      this.#reportSoon(pod);
      await pause(1000);
      pod.init.finishedMs = now();
    }
    for (const name of pod.isDeleted ? [] : Object.keys(reads)) this.#start(pod, name);
    pod.hasStarted = true;
    if (pod.isSyncDue) setTimeout(() => this.#sync(pod), 300);
    while (!pod.isDeleted) {
      await pause(60_000 + this.#world.random.below(30_000));
      this.#mount(pod);
    }
  }

  /** A Pod's worker does nothing else while it pulls an image. Without its records, a container has no back-off. */
  #sync(pod) {
    pod.isSyncDue = !pod.hasStarted;
    if (pod.isSyncDue) return;
    this.#mount(pod);
    for (const instance of Object.values(pod.latest)) if (instance.isRemoved) this.#replace(instance);
  }

  #terminate(pod) {
    const { store } = this.#world;
    pod.isDeleted = true;
    setTimeout(() => Object.values(pod.latest).forEach((instance) => this.exit(instance, 0)), 500);
    setTimeout(() => store.remove(store.get('Pod', pod.name)), 2000);
  }

  #replace(instance) {
    if (instance.pod.latest[instance.name] === instance && !instance.pod.isDeleted)
      this.#start(instance.pod, instance.name);
  }

  #start(pod, name) {
    const previous = pod.latest[name];
    const restartCount = previous ? previous.restartCount + 1 : 0;
    const dataOf = {
      variable: (source) => this.#world.sources.dataOf(source),
      file: (source) => pod.files[source],
      init: (source) => pod.init.files[source],
    };
    const instance = {
      id: `containerd://${pod.name}-${pod.uid}-${name}-${restartCount}`,
      labels: {
        'io.kubernetes.pod.namespace': 'default',
        'io.kubernetes.pod.name': pod.name,
        'io.kubernetes.pod.uid': pod.uid,
        'io.kubernetes.container.name': name,
      },
      pod,
      name,
      previous,
      restartCount,
      state: 'running',
      startedMs: now(),
      ready: false,
      waiters: [],
      reads: pod.workload.shape.reads[name].map((read) => ({
        ...read,
        content: contentOf(dataOf[read.via](read.source), read),
      })),
    };
    this.instances.push((pod.latest[name] = instance));
    this.#reportSoon(pod);
    setTimeout(() => {
      if (instance.reads.some(({ content }) => isHarmful(content))) this.exit(instance, 1);
      instance.ready = instance.state === 'running';
      this.#reportSoon(pod);
    }, 1000);
  }

  #reportSoon(pod) {
    if (pod.isReportDue) return;
    pod.isReportDue = true;
    setTimeout(() => this.#report(pod), this.#world.random.pick([30, 300, 1000]));
  }

  #report(pod) {
    const { store } = this.#world;
    const { spec, reads } = pod.workload.shape;
    pod.isReportDue = false;
    if (store.get('Pod', pod.name)?.metadata.uid !== pod.uid) return;
    const reason = spec.initContainers ? 'PodInitializing' : 'ContainerCreating';
    const unstarted = (name) => ({ name, ready: false, restartCount: 0, state: { waiting: { reason } } });
    const containerStatuses = Object.keys(reads).map((name) => statusOf(pod.latest[name]) ?? unstarted(name));
    const isReady = containerStatuses.every(({ ready }) => ready);
    const Initialized = !spec.initContainers || pod.init?.finishedMs !== undefined;
    for (const [type, holds] of Object.entries({ Initialized, ContainersReady: isReady, Ready: isReady })) {
      const status = holds ? 'True' : 'False';
      const why = holds ? undefined : type === 'Initialized' ? 'ContainersNotInitialized' : 'ContainersNotReady';
      if (pod.conditions[type]?.status !== status)
        pod.conditions[type] = { type, status, reason: why, lastTransitionTime: timeOf() };
    }
    const status = {
      phase: pod.hasStarted ? 'Running' : 'Pending',
      startTime: timeOf(pod.createdMs + 200),
      podIPs: [{ ip: '192.0.2.1' }],
      conditions: Object.values(pod.conditions),
      containerStatuses,
      initContainerStatuses: spec.initContainers?.map(({ name }) => initStatusOf(pod, name) ?? unstarted(name)),
    };
    store.patch('Pod', pod.name, { status });
  }
}

function reread({ pod, reads }) {
  return reads.map((read) => (read.isInFolder ? { ...read, content: contentOf(pod.files[read.source], read) } : read));
}

function viewOf({ id, labels, restartCount, state, exitCode, startedMs, finishedMs }) {
  const ranSeconds = finishedMs && Math.floor((finishedMs - startedMs) / 1000);
  return { id, labels, restartCount, state, exitCode, ranSeconds };
}

function exitOf({ id: containerID, exitCode, startedMs, finishedMs }) {
  const reason = exitCode ? 'Error' : 'Completed';
  return {
    terminated: { containerID, exitCode, reason, startedAt: timeOf(startedMs), finishedAt: timeOf(finishedMs) },
  };
}

function statusOf(instance) {
  if (!instance) return undefined;
  const { id: containerID, name, restartCount, ready, state, previous, startedMs, backOffMs } = instance;
  const lastState = previous && !previous.isRemoved ? exitOf(previous) : {};
  const status = { name, containerID, restartCount, ready, started: state === 'running', lastState };
  if (state === 'running') return { ...status, state: { running: { startedAt: timeOf(startedMs) } } };
  if (!backOffMs) return { ...status, state: exitOf(instance) };
  const waiting = { reason: 'CrashLoopBackOff', message: `back-off ${backOffMs / 1000}s restarting failed container` };
  return { ...status, state: { waiting }, lastState: exitOf(instance) };
}

function initStatusOf({ uid, init }, name) {
  if (!init) return undefined;
  const id = `containerd://${uid}-${name}`;
  const ready = init.finishedMs !== undefined;
  const state = ready ? exitOf({ id, exitCode: 0, ...init }) : { running: { startedAt: timeOf(init.startedMs) } };
  return { name, containerID: id, restartCount: 0, ready, state };
}
