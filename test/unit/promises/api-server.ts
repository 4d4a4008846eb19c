import { ApiError } from '../../../src/kube/errors.ts';

export const copy = (object) => object && JSON.parse(JSON.stringify(object));

export function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

/** Versions, preconditions, finalizers and watches, for the objects of one namespace. */
export class ApiServer {
  objects = new Map();
  /** Every change, as {kind, name, object}. The object is undefined for a deletion. */
  history = [];
  watchers = new Set();
  #version = 0;

  get(kind, name) {
    return copy(this.objects.get(`${kind}/${name}`));
  }

  list(wanted) {
    return [...this.objects.values()].filter(({ kind }) => kind === wanted);
  }

  create(kind, draft, creationTimestamp) {
    const { name } = draft.metadata;
    if (this.get(kind, name)) throw new ApiError(409, {});
    const metadata = { namespace: 'default', uid: `${name}-${this.#version}`, generation: 1, creationTimestamp };
    return this.store(kind, name, merged(copy(draft), { metadata }));
  }

  store(kind, name, next) {
    const isGone = !next || (next.metadata.deletionTimestamp && !next.metadata.finalizers?.length);
    const object = isGone
      ? undefined
      : copy(merged(next, { kind, metadata: { resourceVersion: String(++this.#version) } }));
    if (object) this.objects.set(`${kind}/${name}`, object);
    else this.objects.delete(`${kind}/${name}`);
    const change = { kind, name, object };
    this.history.push(change);
    for (const watcher of this.watchers) watcher(change);
    return copy(object ?? next);
  }

  patch(kind, name, body, { type, subresource } = {}) {
    const current = this.get(kind, name);
    const patch = copy(body);
    if (!current) throw new ApiError(404, {});
    if ((patch.metadata?.resourceVersion ?? current.metadata.resourceVersion) !== current.metadata.resourceVersion)
      throw new ApiError(409, {});
    if (type === 'strategic' && patch.status) {
      const byType = ({ conditions }) => Object.fromEntries(conditions.map((one) => [one.type, one]));
      patch.status.conditions = Object.values(merged(byType(current.status), byType(patch.status))).filter(
        (one) => one.$patch !== 'delete',
      );
    }
    if (subresource === 'resize') {
      const [change] = patch.spec.containers;
      patch.spec.containers = current.spec.containers.map((one) =>
        one.name === change.name ? merged(one, change) : one,
      );
    }
    return this.store(kind, name, merged(current, patch));
  }

  delete(kind, name, { resourceVersion } = {}) {
    if (this.get(kind, name))
      this.patch(kind, name, { metadata: { resourceVersion, deletionTimestamp: '2030-01-01T00:00:00Z' } });
  }
}
