import { podConditionOf } from '../../../src/domain/pod.ts';
import { pause } from './virtual-time.ts';

export const CONTAINERS = ['a', 'b', 'mesh'];
/** Of container b, the only one that can be resized. */
export const CPU = '100m';
export const cpuOf = (pod) => pod?.spec.containers[1].resources.requests.cpu;
const preStop = { exec: { command: ['drain'] } };
/** Too many for the controller's cache. */
const MANY_VARIABLES = Array(400).fill({
  valueFrom: { configMapKeyRef: { name: 'absent', key: 'v', optional: true } },
});

/** The containers of a node's Pods, and a kubelet that restarts them, with back-off, and reports late. */
export class Node {
  /** Every instance there has been. */
  instances = [];
  /** The most Pods that were down at once, from a hook or a signal until the replacement's start. */
  mostPodsDown = 0;
  /** By Pod: what the kubelet last wrote into the volume of container a. */
  files = new Map();
  /** Every check and reload that a container has had. */
  actions = [];
  /** What admission makes of a status that the kubelet writes. */
  admit = (pod, _before) => pod;
  #api;
  #random;
  #timeMs;
  #fates;
  #plot;
  #reportsDue = new Set();
  #readiness = new Map();

  constructor(api, random, timeMs, plot) {
    const { pods, isGated, isHealthy, deliveryMs, subPath, restartPolicy, isLarge, annotations } = (this.#plot = plot);
    this.#api = api;
    this.#random = random;
    this.#timeMs = timeMs;
    this.#fates = isHealthy
      ? ['healthy']
      : ['healthy', 'healthy', 'healthy', 'healthy', 'unready', 'crashing', 'crashing'];
    // With `deliveryMs`, container a mounts the ConfigMap `files`, and b reads `variables`.
    const usesConfig = deliveryMs !== undefined;
    const ofA = usesConfig && { volumeMounts: [{ name: 'config', mountPath: '/config', subPath }] };
    const ofB = usesConfig && { envFrom: [{ configMapRef: { name: 'variables' } }] };
    for (const name of usesConfig ? ['files', 'variables'] : [])
      api.create('ConfigMap', { metadata: { name }, data: { v: 'first' } });
    api.store('Node', 'node', {
      metadata: { name: 'node' },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    for (const pod of pods) {
      this.#deliver(pod);
      api.store('Pod', pod, {
        metadata: { name: pod, namespace: 'default', uid: `${pod}-uid`, labels: { app: 'web' }, annotations },
        spec: {
          nodeName: 'node',
          restartPolicy,
          readinessGates: isGated ? [{ conditionType: 'KruisePodReady' }] : undefined,
          containers: [
            { name: 'a', lifecycle: { preStop }, ...ofA },
            { name: 'b', resources: { requests: { cpu: CPU } }, ...ofB },
          ],
          volumes: usesConfig ? [{ name: 'config', configMap: { name: 'files' } }] : undefined,
          initContainers: [
            { name: 'mesh', restartPolicy: 'Always', lifecycle: { preStop } },
            ...(isLarge ? [{ name: 'setup', env: MANY_VARIABLES }] : []),
          ],
        },
        status: {
          phase: 'Running',
          podIPs: [{ ip: '192.0.2.1' }],
          conditions: isGated ? [{ type: 'KruisePodReady', status: 'True' }] : [],
        },
      });
      for (const name of CONTAINERS) this.#start(pod, name, 'healthy');
      this.#report(pod);
    }
    api.watchers.add(({ kind, name }) => kind === 'Pod' && !this.#reportsDue.has(name) && this.#sync(name));
    if (usesConfig) this.#deliverWhenPrompted(deliveryMs);
  }

  latest(pod, name) {
    return this.instances.findLast((instance) => instance.pod === pod && instance.name === name);
  }

  /** The instances that have been given a hook or a signal, and have no replacement yet. */
  disrupted() {
    return this.instances.filter(
      (instance) => instance.isDisrupted && instance === this.latest(instance.pod, instance.name),
    );
  }

  byId(id) {
    return this.instances.find((instance) => instance.id === id);
  }

  exit(instance, exitCode) {
    if (instance.state === 'exited') return;
    Object.assign(instance, { state: 'exited', ready: false, exitCode, finishedAt: this.#time() });
    for (const wake of instance.waiters) wake();
    this.#reportSoon(instance.pod);
    instance.backOffMs = this.#random.pick([300, 300, 1000, 10_000, 40_000]);
    setTimeout(() => this.#replace(instance), instance.backOffMs);
  }

  /** The container stays up, but fails its readiness probe for a while. */
  sicken(instance, forMs, { isReportedAtOnce = false } = {}) {
    if (!instance.ready) return;
    const setReady = (ready) => {
      instance.ready = ready && instance.state === 'running';
      this.#reportSoon(instance.pod);
    };
    setReady(false);
    if (isReportedAtOnce) this.#report(instance.pod);
    setTimeout(() => setReady(true), forMs);
  }

  /** Like containerd, it sends SIGKILL only if the caller is still there. */
  stop(id, timeoutSeconds, isCallerAlive) {
    const instance = this.byId(id);
    if (instance.state === 'exited') return Promise.resolve();
    if (!instance.isSignalled && !instance.ignoresTerm)
      setTimeout(() => this.exit(instance, 0), this.#random.pick([5, 700, 4000]));
    instance.isSignalled = true;
    this.#disrupt(instance);
    setTimeout(() => isCallerAlive() && this.exit(instance, 137), timeoutSeconds * 1000);
    return new Promise((resolve) => instance.waiters.push(resolve));
  }

  async runHook(id) {
    this.byId(id).hookRuns++;
    this.#disrupt(this.byId(id));
    await pause(this.byId(id).hookMs ?? this.#random.pick([10, 2000, 60_000]));
    return { outcome: this.#random.pick(['Succeeded', 'Failed']) };
  }

  reload(id) {
    this.actions.push({ what: 'reload', id, file: this.files.get(this.byId(id).pod) });
    if (this.#plot.isReloadFatal) setTimeout(() => this.exit(this.byId(id), 129), 100);
  }

  /** The check reads the file at once, and rejects one whose text ends in an odd digit. */
  async run(id, command, signal) {
    const file = this.files.get(this.byId(id).pod);
    const exitCode = Number(command === 'check' && /[13579]$/.test(file));
    if (command === 'reload') this.reload(id);
    else this.actions.push({ what: 'check', id, file, exitCode, changes: this.#api.history.length });
    await Promise.race([
      pause(this.#plot.commandMs),
      new Promise((resolve) => signal.addEventListener('abort', resolve)),
    ]);
    signal.throwIfAborted();
    return this.byId(id).state === 'running' ? exitCode : 137;
  }

  #deliver(pod) {
    this.files.set(pod, this.#api.get('ConfigMap', 'files')?.data.v);
  }

  /** A change to the source prompts nothing. A change to the Pod's annotations does. */
  #deliverWhenPrompted(deliveryMs) {
    const seen = new Map();
    this.#api.watchers.add(({ kind, name, object }) => {
      if (kind !== 'Pod') return;
      const annotations = JSON.stringify(object?.metadata.annotations);
      if (annotations !== seen.get(name)) setTimeout(() => this.#deliver(name), deliveryMs);
      seen.set(name, annotations);
    });
  }

  #disrupt(instance) {
    instance.isDisrupted = true;
    this.mostPodsDown = Math.max(this.mostPodsDown, new Set(this.disrupted().map(({ pod }) => pod)).size);
  }

  /** A change to the Pod makes the kubelet look again. It finds no back-off for removed records, nor for a new size. */
  #sync(pod) {
    for (const name of CONTAINERS) if (this.latest(pod, name).isRemoved) this.#replace(this.latest(pod, name));
    const b = this.latest(pod, 'b');
    if (b.state === 'exited' && ![CPU, b.cpu].includes(cpuOf(this.#api.get('Pod', pod)))) this.#replace(b);
    this.#reportSoon(pod);
  }

  #replace(instance) {
    const { pod, name } = instance;
    if (this.latest(pod, name) === instance && this.#api.get('Pod', pod))
      this.#start(pod, name, this.#random.pick(this.#fates));
  }

  #start(pod, name, fate) {
    const restartCount = (this.latest(pod, name)?.restartCount ?? -1) + 1;
    const labels = {
      'io.kubernetes.pod.namespace': 'default',
      'io.kubernetes.pod.name': pod,
      'io.kubernetes.pod.uid': `${pod}-uid`,
      'io.kubernetes.container.name': name,
    };
    const instance = {
      id: `containerd://${pod}-${name}-${restartCount}`,
      pod,
      name,
      restartCount,
      labels,
      state: 'running',
      startedAt: this.#time(),
      file: this.files.get(pod),
      cpu: cpuOf(this.#api.get('Pod', pod)),
    };
    this.instances.push(
      Object.assign(instance, {
        ready: fate === 'healthy',
        ignoresTerm: this.#random.chance(0.3),
        hookRuns: 0,
        waiters: [],
      }),
    );
    if (fate === 'crashing') setTimeout(() => this.exit(instance, 7), this.#random.below(2000));
    this.#reportSoon(pod);
  }

  #time() {
    return new Date(this.#timeMs()).toISOString();
  }

  #reportSoon(pod) {
    if (this.#reportsDue.has(pod)) return;
    this.#reportsDue.add(pod);
    setTimeout(
      () => {
        this.#report(pod);
        this.#reportsDue.delete(pod);
      },
      this.#random.pick([30, 1000, 3000]),
    );
  }

  #report(podName) {
    const pod = this.#api.get('Pod', podName);
    if (!pod) return;
    const [a, b, mesh] = CONTAINERS.map((name) => statusOf(this.latest(podName, name)));
    b.allocatedResources = { cpu: cpuOf(pod) };
    const isOpen = !pod.spec.readinessGates || podConditionOf(pod, 'KruisePodReady')?.status === 'True';
    const reason =
      a.ready && b.ready && mesh.ready ? (isOpen ? undefined : 'ReadinessGatesNotReady') : 'ContainersNotReady';
    const condition = (type, why) => ({ type, status: why ? 'False' : 'True', reason: why });
    // The kubelet knows of no hold, so the time is that of its own last change of mind.
    const own = this.#readiness.get(podName);
    if (!own || own.reason !== reason) this.#readiness.set(podName, { reason, lastTransitionTime: this.#time() });
    const conditions = [
      ...pod.status.conditions.filter(({ type }) => type !== 'Ready' && type !== 'ContainersReady'),
      condition('ContainersReady', reason === 'ContainersNotReady' ? reason : undefined),
      { ...condition('Ready', reason), ...this.#readiness.get(podName) },
    ];
    const status = { ...pod.status, conditions, containerStatuses: [a, b], initContainerStatuses: [mesh] };
    this.#api.store('Pod', podName, this.admit({ ...pod, status }, pod));
  }
}

function statusOf({ id: containerID, name, restartCount, ready, state, exitCode, startedAt, finishedAt, backOffMs }) {
  const status = { name, containerID, restartCount, ready };
  if (state === 'running') return { ...status, state: { running: { startedAt } } };
  const exit = { terminated: { containerID, exitCode, finishedAt } };
  if (backOffMs < 10_000) return { ...status, state: exit };
  const waiting = { reason: 'CrashLoopBackOff', message: `back-off ${backOffMs / 1000}s restarting failed container` };
  return { ...status, state: { waiting }, lastState: exit };
}
