// What the API server keeps, and the garbage collector. Names are unique across namespaces.
import { automationSpec, automationStatus } from '../../../../src/api/schema/automation.ts';
import { rolloutSpec, rolloutStatus } from '../../../../src/api/schema/rollout.ts';
import { ApiError } from '../../../../src/kube/errors.ts';
import { isSameJson } from '../../../../src/kube/object.ts';
import { copy, merged } from '../api-server.ts';

export const REQUEST = 'ContainerRecreateRequest';
export const ROLLOUT = 'ContainerRecreateRollout';
export const AUTOMATION = 'ContainerRecreateAutomation';

const SCHEMAS = {
  [AUTOMATION]: { spec: automationSpec, status: automationStatus },
  [ROLLOUT]: { spec: rolloutSpec, status: rolloutStatus },
};

export const EPOCH_MS = Date.parse('2030-01-01T00:00:00Z');
export const now = () => performance.now();
/** Kubernetes cuts its times to whole seconds. */
export const timeOf = (atMs = now()) => `${new Date(EPOCH_MS + atMs).toISOString().slice(0, 19)}Z`;

/** Fills in a CRD's defaults, and prunes the fields that it does not have. */
function conformed(schema, given) {
  const value = given ?? schema.default;
  if (Array.isArray(value)) return value.map((item) => conformed(schema.items ?? {}, item));
  if (value === undefined || !schema.properties) return value;
  return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, conformed(part, value[key])]));
}

export class Store {
  /** Every change, as {kind, object, before, isGone, atMs}. Its place in the list, from 1, is its resourceVersion. */
  history = [];
  watchers = new Set();
  #objects = new Map();

  /** The stored object itself, which nobody may change. */
  get(kind, name) {
    return this.#objects.get(`${kind}/${name}`);
  }

  list(wanted) {
    return [...this.#objects.values()].filter(({ kind }) => kind === wanted);
  }

  create(kind, draft) {
    const { name = `${draft.metadata.generateName}${this.history.length}`, namespace = 'default' } = draft.metadata;
    if (this.get(kind, name)) throw new ApiError(409, { reason: 'AlreadyExists' });
    const generation = draft.spec && 1;
    const own = { name, namespace, uid: `uid-${this.history.length}`, generation, creationTimestamp: timeOf() };
    return this.#put({ ...draft, kind, metadata: { ...draft.metadata, ...own } });
  }

  patch(kind, name, patch) {
    const before = this.get(kind, name);
    if (!before) throw new ApiError(404, { reason: 'NotFound' });
    for (const field of ['uid', 'resourceVersion'])
      if ((patch.metadata?.[field] ?? before.metadata[field]) !== before.metadata[field])
        throw new ApiError(409, { reason: 'Conflict' });
    return this.#put(merged(before, copy(patch)), before);
  }

  delete(kind, name, preconditions = {}) {
    const deletionTimestamp = this.get(kind, name)?.metadata.deletionTimestamp ?? timeOf();
    return this.patch(kind, name, { metadata: { ...preconditions, deletionTimestamp } });
  }

  /** The kubelet's last word on a Pod that is being deleted. */
  remove(pod) {
    this.#put(pod, pod, true);
  }

  #put(draft, before, isRemoved = false) {
    const { kind } = draft;
    const object = copy({ ...draft, ...(SCHEMAS[kind] && conformed({ properties: SCHEMAS[kind] }, draft)) });
    const { metadata } = object;
    if (before && !isRemoved && isSameJson(object, before)) return before;
    if (before && !isSameJson(object.spec, before.spec)) metadata.generation++;
    metadata.resourceVersion = String(this.history.length + 1);
    const isGone = isRemoved || Boolean(kind !== 'Pod' && metadata.deletionTimestamp && !metadata.finalizers?.length);
    if (isGone) this.#objects.delete(`${kind}/${metadata.name}`);
    else this.#objects.set(`${kind}/${metadata.name}`, object);
    const change = { kind, object, before, isGone, atMs: now() };
    this.history.push(change);
    for (const watcher of this.watchers) watcher(change);
    if (isGone || (!before && metadata.ownerReferences)) setTimeout(() => this.#collectGarbage(), 200);
    return object;
  }

  #collectGarbage() {
    for (const { kind, metadata } of [...this.list(ROLLOUT), ...this.list(REQUEST)]) {
      const [owner] = metadata.ownerReferences ?? [];
      if (owner && this.get(owner.kind, owner.name)?.metadata.uid !== owner.uid) this.delete(kind, metadata.name);
    }
  }
}
