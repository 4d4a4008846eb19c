// A StatefulSet or a Deployment, with its controller.
import { isReady } from '../../../../src/domain/pod.ts';
import { withManager } from './sources.ts';
import { now, timeOf } from './store.ts';

const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];

export class Workload {
  /** When each revision of the template was written. */
  templates = [];
  /** The same for those that were taken back. */
  undone = [];
  #world;
  #kind;
  #isDue = false;
  /** The revision that Pods get while a new one is held back. */
  #current = 0;

  constructor(world, name, shape) {
    const { store, plot } = (this.#world = world);
    Object.assign(this, { name, shape, labels: { app: name, tier: 'front' } });
    this.#kind = plot.kind;
    this.#write(this.#nextTemplate(false), { replicas: plot.replicas, selector: { matchLabels: this.labels } });
    store.watchers.add(({ kind }) => (kind === 'Pod' || kind === this.#kind) && this.#syncSoon());
    this.#syncSoon();
  }

  get revision() {
    return this.templates.length - 1;
  }

  /** A partition lets one Pod have a held template, and a pause none. */
  changeTemplate(isHeld) {
    this.#write(this.#nextTemplate(isHeld));
  }

  /** As `kubectl rollout undo` does, for a template that a pause has kept from every Pod. */
  undoTemplate() {
    if (!this.#object().spec.paused || this.#current !== this.revision - 1) return false;
    this.undone.push(this.templates.pop());
    return this.#write({ template: this.#template(this.revision), paused: false });
  }

  /** A release that changes only the workload's own label. */
  relabel() {
    this.#write({});
  }

  scaleUp() {
    const object = this.#object();
    const fieldsV1 = { 'f:spec': { 'f:replicas': {} } };
    const managedFields = withManager(object, { manager: 'kubectl', subresource: 'scale', time: timeOf(), fieldsV1 });
    const spec = { replicas: Math.min(4, object.spec.replicas + 1) };
    if (spec.replicas > object.spec.replicas) this.#patch({ metadata: { managedFields }, spec });
  }

  #object() {
    return this.#world.store.get(this.#kind, this.name);
  }

  #patch(patch) {
    this.#world.store.patch(this.#kind, this.name, patch);
  }

  #template(revision) {
    const annotations = { ...this.shape.annotations, release: `${revision}` };
    return { metadata: { labels: this.labels, annotations }, spec: this.shape.spec };
  }

  #nextTemplate(isHeld) {
    this.templates.push(now());
    const partition = isHeld ? this.#object().spec.replicas - 1 : 0;
    const hold =
      this.#kind === 'Deployment'
        ? { paused: isHeld }
        : { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition } } };
    return { template: this.#template(this.revision), ...hold };
  }

  #write(spec, initial) {
    const fieldsV1 = { 'f:spec': { 'f:template': { 'f:metadata': {}, 'f:spec': {} } } };
    const managedFields = withManager(this.#object(), { manager: 'helm', time: timeOf(), fieldsV1 });
    const draft = {
      apiVersion: 'apps/v1',
      metadata: { name: this.name, managedFields },
      spec: { ...spec, ...initial },
    };
    if (initial) this.#world.store.create(this.#kind, draft);
    else this.#patch(draft);
  }

  #syncSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    setTimeout(
      () => {
        this.#isDue = false;
        this.#sync();
      },
      this.#world.random.pick([20, 100, 800]),
    );
  }

  #pods() {
    return this.#world.store.list('Pod').filter(({ metadata }) => metadata.labels.app === this.name);
  }

  #revisionOf = ({ metadata }) => Number(metadata.annotations.release);
  #isOld = (pod) => this.#revisionOf(pod) < this.revision;
  #live = () => this.#pods().filter(({ metadata }) => !metadata.deletionTimestamp);

  #sync() {
    const object = this.#object();
    const ofKind = this.#kind === 'Deployment' ? this.#syncDeployment(object) : this.#syncStatefulSet(object);
    const pods = this.#live();
    const ready = pods.filter(isReady).length || null;
    const status = {
      observedGeneration: object.metadata.generation,
      replicas: pods.length,
      updatedReplicas: pods.filter((pod) => !this.#isOld(pod)).length || null,
      readyReplicas: ready,
      availableReplicas: ready,
      ...ofKind,
    };
    const fieldsV1 = { 'f:status': {} };
    if (Object.entries(status).every(([key, value]) => (object.status?.[key] ?? null) === value)) return;
    const entry = { manager: 'kube-controller-manager', subresource: 'status', time: timeOf(), fieldsV1 };
    this.#patch({ metadata: { managedFields: withManager(object, entry) }, status });
  }

  /** As with podManagementPolicy Parallel: missing Pods are made at once, and old ones go one by one. */
  #syncStatefulSet(object) {
    const { store } = this.#world;
    const { replicas, updateStrategy } = object.spec;
    const { partition } = updateStrategy.rollingUpdate;
    const hashOf = (revision) => `${this.name}-r${revision}`;
    if (!store.get('ControllerRevision', hashOf(this.revision))) {
      const managedFields = [{ time: timeOf(), fieldsV1: { 'f:revision': {} } }];
      const metadata = { name: hashOf(this.revision), labels: this.labels, ownerReferences: referenceTo(object) };
      store.create('ControllerRevision', { metadata: { ...metadata, managedFields }, revision: this.revision });
    }
    const pods = Array.from({ length: replicas }, (_, ordinal) => {
      const name = `${this.name}-${ordinal}`;
      const revision = ordinal < partition ? this.#current : this.revision;
      const labels = { 'controller-revision-hash': hashOf(revision) };
      return store.get('Pod', name) ?? this.#createPod({ name }, object, revision, labels);
    });
    const isUp = (pod) => isReady(pod) && !pod.metadata.deletionTimestamp;
    const next = pods.slice(partition).findLast((pod) => this.#isOld(pod) || !isUp(pod));
    if (next && this.#isOld(next)) store.delete('Pod', next.metadata.name);
    if (pods.every((pod) => isUp(pod) && !this.#isOld(pod))) this.#current = this.revision;
    return { currentRevision: hashOf(this.#current), updateRevision: hashOf(this.revision) };
  }

  /** With maxSurge 1 and maxUnavailable 0. A paused Deployment makes no ReplicaSet for its new template. */
  #syncDeployment(object) {
    const { store } = this.#world;
    const { replicas, paused } = object.spec;
    if (!paused) this.#current = this.revision;
    const labels = { 'pod-template-hash': `r${this.#current}` };
    const name = `${this.name}-r${this.#current}`;
    const all = { ...this.labels, ...labels };
    const set =
      store.get('ReplicaSet', name) ??
      store.create('ReplicaSet', {
        apiVersion: 'apps/v1',
        metadata: {
          name,
          labels: all,
          annotations: { 'deployment.kubernetes.io/revision': `${this.#current + 1}` },
          ownerReferences: referenceTo(object),
        },
        spec: { selector: { matchLabels: all }, template: this.#template(this.#current) },
      });
    const pods = this.#live();
    const old = paused ? [] : pods.filter(this.#isOld);
    if (pods.length < replicas + Math.min(1, old.length) && pods.length - old.length < replicas)
      this.#createPod({ generateName: `${name}-` }, set, this.#current, labels);
    const surplus = old.find((pod) => !isReady(pod)) ?? (pods.filter(isReady).length > replicas ? old[0] : undefined);
    if (surplus && pods.length > replicas) store.delete('Pod', surplus.metadata.name);
    return {};
  }

  #createPod(name, owner, revision, labels) {
    const { metadata, spec } = this.#template(revision);
    const pod = this.#world.store.create('Pod', {
      apiVersion: 'v1',
      metadata: { ...metadata, ...name, labels: { ...this.labels, ...labels }, ownerReferences: referenceTo(owner) },
      spec: { ...spec, nodeName: 'node', restartPolicy: 'Always', terminationGracePeriodSeconds: 30 },
      status: { phase: 'Pending' },
    });
    this.#world.kubelet.admit(pod, this, revision);
    return pod;
  }
}
