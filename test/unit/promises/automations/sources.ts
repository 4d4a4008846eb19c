// Writes the ConfigMaps and the Secret, with the field managers that the API server would record.
import { SOURCES } from './shapes.ts';
import { now, timeOf } from './store.ts';

const fieldsOf = (object) => Object.fromEntries(Object.keys(object).map((key) => [`f:${key}`, {}]));

/** The object's field managers, with this one's entry put in. Without a `time`, the entry keeps the one that it has. */
export function withManager(object, entry) {
  const entries = object?.metadata.managedFields ?? [];
  const old = entries.find(({ manager }) => manager === entry.manager);
  const fresh = { operation: 'Update', fieldsType: 'FieldsV1', ...entry, time: entry.time ?? old.time };
  return [...entries.filter((other) => other !== old), fresh];
}

export class Sources {
  /** By source: every write by the manager of its data, as {atMs, data}. */
  writes = { settings: [], files: [], token: [] };
  #store;

  constructor(store) {
    this.#store = store;
    for (const name of Object.keys(SOURCES)) this.write(name, { a: 'first', b: 'first' });
  }

  dataOf(name) {
    return this.writes[name].at(-1).data;
  }

  /** Like Helm, it sets an annotation too, so that a write of the same data moves the time. Emptying does neither. */
  write(name, data) {
    const kind = SOURCES[name];
    const object = this.#store.get(kind, name);
    const isEmpty = Object.keys(data).length === 0;
    const annotations = isEmpty ? undefined : { release: String(this.writes[name].length) };
    const managedFields = withManager(object, {
      manager: 'helm',
      time: isEmpty ? undefined : timeOf(),
      fieldsV1: {
        'f:data': isEmpty ? undefined : { '.': {}, ...fieldsOf(data) },
        'f:metadata': { 'f:annotations': { 'f:release': {} } },
      },
    });
    const encode = (value) => (kind === 'Secret' ? btoa(value) : value);
    const encoded = Object.fromEntries(Object.entries(data).map(([key, value]) => [key, encode(value)]));
    const draft = { metadata: { name, annotations, managedFields }, data: isEmpty ? null : encoded };
    this.writes[name].push({ atMs: now(), data });
    if (object) this.#store.patch(kind, name, draft);
    else this.#store.create(kind, { apiVersion: 'v1', ...draft });
  }

  label(name) {
    const labels = { touched: String(now()) };
    const managedFields = withManager(this.#store.get(SOURCES[name], name), {
      manager: 'kubectl-label',
      time: timeOf(),
      fieldsV1: { 'f:metadata': { 'f:labels': fieldsOf(labels) } },
    });
    this.#store.patch(SOURCES[name], name, { metadata: { labels, managedFields } });
  }
}
