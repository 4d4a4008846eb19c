// A namespace for one test.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { isReady, restartableContainers } from '../../src/domain/pod.ts';
import { hasReleasedPod } from '../../src/domain/request.ts';
import { pathOf } from '../../src/kube/client.ts';
import { NAMESPACES, PODS, resource } from '../../src/kube/resources.ts';
import { CLUSTER_DIR, HAS_NODES, kube, kubectl, until } from './cluster.ts';
import { reportRunning } from './pod-status.ts';

/** The version that OpenKruise's clients use. */
export const REQUESTS_V1ALPHA1 = { ...REQUESTS, apiVersion: 'apps.kruise.io/v1alpha1' };
const EVENTS = resource('v1', 'Event', 'events');
const SERVICE_ACCOUNTS = resource('v1', 'ServiceAccount', 'serviceaccounts');

/** Seconds, on the clock that the containers' logs use. */
export const uptime = () => parseFloat(readFileSync('/proc/uptime', 'utf8'));

export class Sandbox {
  namespace;
  dir;

  constructor(namespace) {
    this.namespace = namespace;
    this.dir = `${CLUSTER_DIR}/witness/${namespace}`;
  }

  static async create(namespace = `test-${randomBytes(5).toString('hex')}`) {
    const box = new this(namespace);
    mkdirSync(box.dir, { recursive: true });
    writeFileSync(`${box.dir}/log`, '');
    await kube.create(NAMESPACES, { metadata: { name: namespace } });
    await until('the service account', () => box.get(SERVICE_ACCOUNTS, 'default'), { everyMs: 30 });
    return box;
  }

  async dispose() {
    // At once, since some containers ignore SIGTERM, and the namespace's own deletion would wait for them.
    const path = `${pathOf(PODS, { namespace: this.namespace })}?gracePeriodSeconds=${HAS_NODES ? 1 : 0}`;
    await kube.delete(NAMESPACES, { name: this.namespace });
    await kube.transport.text({ method: 'DELETE', path });
  }

  get(kind, name) {
    return kube.get(kind, { namespace: this.namespace, name });
  }

  list(kind, query) {
    return kube.list(kind, { namespace: this.namespace, ...query });
  }

  create(kind, object, { client = kube, ...options } = {}) {
    return client.create(kind, { ...object, metadata: { ...object.metadata, namespace: this.namespace } }, options);
  }

  patch(kind, name, patch, { client = kube, ...options } = {}) {
    return client.patch(kind, { namespace: this.namespace, name }, patch, options);
  }

  delete(kind, name) {
    return kube.delete(kind, { namespace: this.namespace, name });
  }

  kubectl(args, options) {
    return kubectl(['-n', this.namespace, ...args], options);
  }

  /** Resolves to the object once it passes the check. */
  until(kind, name, what, check, options) {
    const probe = async () => {
      const object = await this.get(kind, name);
      return object && check(object) && object;
    };
    return until(`${kind.kind} ${name}: ${what}`, probe, options);
  }

  /** A Pod or a Pod template, with the volume that its containers write their log to. */
  withWitness({ metadata, spec }) {
    return {
      metadata,
      spec: { ...spec, volumes: [{ name: 'witness', hostPath: { path: this.dir } }, ...(spec.volumes ?? [])] },
    };
  }

  createPod(pod) {
    return this.create(PODS, this.withWitness(pod));
  }

  /** Creates a Pod, and resolves to it once it is Ready and its containers, if there are nodes, listen for SIGTERM. */
  async start(pod) {
    const { name } = pod.metadata;
    const created = await this.createPod(pod);
    if (!HAS_NODES) return reportRunning(created);
    for (const container of restartableContainers(pod)) await this.saw(container.name, 'start', { pod: name });
    return this.until(PODS, name, 'ready', isReady);
  }

  /** Creates a request. Containers are names or whole entries; other options are fields of the spec. */
  request(podName, containers, { name, metadata, client, dryRun, onWarning, kind = REQUESTS_V1ALPHA1, ...spec } = {}) {
    const request = {
      metadata: { ...(name ? { name } : { generateName: 'request-' }), ...metadata },
      spec: {
        podName,
        containers: containers.map((entry) => (typeof entry === 'string' ? { name: entry } : entry)),
        ...spec,
      },
    };
    return this.create(kind, request, { client, dryRun, onWarning });
  }

  /** Resolves to the request, with its `verdict`, once it is completed and has let go of the Pod. */
  async settled({ metadata }, options) {
    const isOver = (request) => hasReleasedPod(request) && !request.metadata.labels['crr.apps.kruise.io/active'];
    const request = await this.until(REQUESTS, metadata.name, 'settled', isOver, options);
    return { ...request, verdict: succeededConditionOf(request), states: request.status.containerRecreateStates };
  }

  async restart(podName, containers, options) {
    return this.settled(await this.request(podName, containers, options));
  }

  static parse(log) {
    return log
      .split('\n')
      .filter(Boolean)
      .map((line) => {
        const [times, pod, container, ...words] = line.split(' ');
        const [at, bornTicks] = times.split('/').map(Number);
        return { at, ...(bornTicks && { bornAt: bornTicks / 100 }), pod, container, text: words.join(' ') };
      });
  }

  words() {
    return Sandbox.parse(readFileSync(`${this.dir}/log`, 'utf8'));
  }

  /** What the containers have said, in order, as {at, pod, container, text}. A start also has `bornAt`. */
  witness({ pod, container } = {}) {
    if (!HAS_NODES) throw new Error('no container runs in test/api: move this test to test/e2e');
    return this.words().filter((entry) => (!pod || entry.pod === pod) && (!container || entry.container === container));
  }

  /** What one container has said. */
  story(container, pod) {
    return this.witness({ container, pod }).map(({ text }) => text);
  }

  /** Resolves to the uptime at which a container said this for the `nth` time, waiting for it if need be. */
  async saw(container, text, { nth = 1, pod, ...options } = {}) {
    const find = () => this.witness({ container, pod }).filter((entry) => entry.text === text)[nth - 1];
    return (await until(`${container} to say "${text}" ${nth} time(s)`, find, { everyMs: 25, ...options })).at;
  }

  /** Makes a file appear in /witness, for scripts that wait for the test. */
  signal(name) {
    writeFileSync(`${this.dir}/${name}`, '');
  }

  /** Resolves to our event with this reason on the named object. */
  event(name, reason) {
    const fieldSelector = `involvedObject.name=${name},reason=${reason},source=crr-operator-controller`;
    return until(`event ${reason} on ${name}`, async () => (await this.list(EVENTS, { fieldSelector }))[0]);
  }

  async describe() {
    // The first release has no automations.
    const automations = await this.list(AUTOMATIONS).catch(() => []);
    const others = await Promise.all([PODS, REQUESTS, ROLLOUTS].map((kind) => this.list(kind)));
    const objects = [...automations, ...others.flat()];
    const brief = ({ hostIPs: _hostIPs, conditions, containerStatuses, ...status } = {}) => ({
      ...status,
      conditions: conditions?.map(({ type, status, reason, message }) => [type, status, reason, message].join(' ')),
      containerStatuses: containerStatuses?.map(({ name, ready, restartCount, state }) => ({
        name,
        ready,
        restartCount,
        state,
      })),
    });
    const lines = objects
      .slice(0, 12)
      .map(({ metadata, status }) => `${metadata.name}: ${JSON.stringify(brief(status))}`);
    return [`namespace ${this.namespace}`, ...lines, readFileSync(`${this.dir}/log`, 'utf8').slice(-3000)].join('\n');
  }
}

/** Shell: waits for `Sandbox.signal(name)`. */
export const awaitSignal = (name) => `until [ -e /witness/${name} ]; do sleep 0.1; done`;
