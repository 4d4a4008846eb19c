// The API server as the real client sees it: paths, selectors, subresources, admission and watches.
import { LABEL } from '../../../../src/api/names.ts';
import { KubeClient } from '../../../../src/kube/client.ts';
import { ApiError } from '../../../../src/kube/errors.ts';
import { fillIn } from '../../../../src/webhook/request/mutation.ts';
import { copy } from '../api-server.ts';
import { pause } from '../virtual-time.ts';
import { AUTOMATION, now, REQUEST, ROLLOUT } from './store.ts';

export const REQUESTER = { username: 'user', groups: ['system:authenticated'] };
export const MAX_LAG_MS = 5000;

const KINDS = new Map(
  [REQUEST, ROLLOUT, AUTOMATION, 'Pod', 'ConfigMap', 'Secret', 'Event', 'SubjectAccessReview', 'PodDisruptionBudget']
    .concat('StatefulSet', 'Deployment', 'ReplicaSet', 'ControllerRevision')
    .map((kind) => [`${kind.toLowerCase()}s`, kind]),
);
const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const never = new Promise(() => {});

function matches(selector, valueOf) {
  return (selector?.split(',') ?? []).every((term) => {
    const [key, value] = term.split('=');
    if (value !== undefined) return valueOf(key) === value;
    return key.startsWith('!') ? valueOf(key.slice(1)) === undefined : valueOf(key) !== undefined;
  });
}

function parse({ path, accept }) {
  const [route, search] = path.split('?');
  const [, namespace, plural, name, subresource] = PATH.exec(route);
  const query = Object.fromEntries(new URLSearchParams(search));
  const selects = (object) =>
    object !== undefined &&
    (namespace ?? object.metadata.namespace) === object.metadata.namespace &&
    matches(query.labelSelector, (key) => object.metadata.labels?.[key]) &&
    matches(query.fieldSelector, (field) => field.split('.').reduce((part, key) => part?.[key], object));
  const shown = (object) => (accept?.includes('PartialObjectMetadata') ? { metadata: object.metadata } : object);
  return { kind: KINDS.get(plural), name, subresource, query, selects, shown };
}

function admit(store, draft) {
  const pod = store.get('Pod', draft.spec.podName);
  if (!pod || pod.metadata.deletionTimestamp || draft.metadata.labels[LABEL.podUid] !== pod.metadata.uid)
    throw new ApiError(400, { message: 'the Pod is gone' });
  return fillIn(draft, pod, { requester: REQUESTER, isFromRollout: true });
}

function patch(store, { kind, name, subresource }, { body: { status, ...rest }, contentType }) {
  if (subresource !== 'status') return store.patch(kind, name, rest);
  const { uid, resourceVersion } = rest.metadata ?? {};
  const kept = (contentType.includes('strategic') && store.get(kind, name)?.status.conditions) || [];
  const conditions = status?.conditions && [
    ...kept.filter(({ type }) => !status.conditions.some((other) => other.type === type)),
    ...status.conditions,
  ];
  // Only a Pod's status lets its labels and annotations through.
  const metadata = kind === 'Pod' ? rest.metadata : { uid, resourceVersion };
  return store.patch(kind, name, { metadata, status: conditions ? { ...status, conditions } : status });
}

function answer(store, call) {
  const route = parse(call);
  const { kind, name, selects, shown } = route;
  const { method = 'GET', body } = call;
  if (kind === 'Event') return { metadata: { name: 'event' }, ...body };
  if (kind === 'SubjectAccessReview') return { ...body, status: { allowed: true } };
  if (method === 'POST') return store.create(kind, kind === REQUEST ? admit(store, body) : body);
  if (method === 'PATCH') return patch(store, route, call);
  if (method === 'DELETE') return store.delete(kind, name, body.preconditions);
  const metadata = { resourceVersion: String(store.history.length) };
  if (!name) return { metadata, items: store.list(kind).filter(selects).map(shown) };
  if (!selects(store.get(kind, name))) throw new ApiError(404, { reason: 'NotFound' });
  return shown(store.get(kind, name));
}

/** Gives the changes in order, but late when there are faults. It may also end, or expire. */
async function* watch({ store, random, isFaulty }, life, call, signal) {
  const { kind, query, selects, shown } = parse(call);
  const backlog = [];
  let wake;
  const add = ({ kind: changed, object, before, isGone }) => {
    const [was, is] = changed === kind ? [selects(before), !isGone && selects(object)] : [];
    if (!was && !is) return;
    const event = { type: is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED', object: shown(object) };
    backlog.push({ event, dueMs: now() + (isFaulty(3) ? random.below(MAX_LAG_MS) : 2) });
    wake?.();
  };
  store.history.slice(Number(query.resourceVersion)).forEach(add);
  store.watchers.add(add);
  signal.addEventListener('abort', () => wake?.());
  try {
    while (!signal.aborted) {
      const { event, dueMs } = backlog.shift() ?? {};
      if (!event) await new Promise((resolve) => (wake = resolve));
      else if (dueMs > now()) await pause(dueMs - now());
      if (!life.isAlive) break;
      if (event && isFaulty(0.3)) throw new ApiError(random.pick([410, 500]), {});
      if (event && !signal.aborted) yield Buffer.from(`${JSON.stringify(event)}\n`);
    }
  } finally {
    store.watchers.delete(add);
  }
}

/** A real client for one process. A call may fail or lose its answer, and a dead process gets none. */
export function clientFor(world, life) {
  const { store, random, isFaulty } = world;
  async function json(call) {
    if (!life.isAlive) return never;
    const { method = 'GET', path } = call;
    const { kind } = parse(call);
    world.calls.push({ atMs: now(), kind, method, path });
    if (!kind || method === 'PUT') world.errors.push(`the model does not serve ${method} ${path}`);
    if (isFaulty()) throw new Error('refused');
    await pause(isFaulty(3) ? 300 : random.pick([2, 5, 20]));
    const result = copy(answer(store, copy(call)));
    if (!life.isAlive) return never;
    if (isFaulty()) throw new Error('answer lost');
    return result;
  }
  const transport = {
    json,
    text: async (call) => JSON.stringify(await json(call)),
    async *read(call) {
      yield await json(call);
    },
    stream: (call, signal) => (life.isAlive ? Promise.resolve(watch(world, life, call, signal)) : never),
  };
  return Object.assign(Object.create(KubeClient.prototype), { transport });
}
