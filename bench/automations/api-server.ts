// A stand-in for the API server, on loopback. A real one would take most of the benchmark's time to store 30,000 Pods.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Value } from 'typebox/value';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { automationSpec } from '../../src/api/schema/automation.ts';
import { rolloutSpec } from '../../src/api/schema/rollout.ts';
import { timestamp } from '../../src/kube/time.ts';
import { fillIn } from '../../src/webhook/request/mutation.ts';
import { merged } from '../../test/unit/promises/api-server.ts';

export const REQUESTER = { username: 'user', groups: [] };
/** About what the real one takes. With none, the rate of calls would show only how fast this machine is. */
const LATENCY_MS = 5;
const SPECS = { [AUTOMATIONS.plural]: automationSpec, [ROLLOUTS.plural]: rolloutSpec };
const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?/;

const failure = (code, reason) => Object.assign(new Error(reason), { code, reason });

function hasLabels({ labels = {} }, selector) {
  return (selector?.split(',') ?? []).every((term) => {
    const [key, value] = term.split('=');
    if (value !== undefined) return labels[key] === value;
    return key.startsWith('!') ? !(key.slice(1) in labels) : key in labels;
  });
}

export class ApiServer {
  url;
  /** The controller's calls other than watches, as {verb, resource, atMs}. */
  calls = [];
  /** Functions that are told of each write. */
  watchers = new Set();
  /** A write's place in this list, from 1, is its resourceVersion. */
  #writes = [];
  #objects = new Map();
  #server = createServer((request, response) => {
    this.#serve(request, response).catch(({ code, reason, stack }) => {
      if (!reason) console.error(stack);
      response.writeHead(reason ? code : 500).end(JSON.stringify({ code, reason }));
    });
  });

  async start() {
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  all(plural) {
    if (!this.#objects.has(plural)) this.#objects.set(plural, new Map());
    return this.#objects.get(plural);
  }

  get(plural, { namespace, name }) {
    const object = this.all(plural).get(`${namespace}/${name}`);
    if (!object) throw failure(404, 'NotFound');
    return object;
  }

  create(plural, draft) {
    const own = { uid: `uid-${this.#writes.length}`, generation: 1, creationTimestamp: timestamp(Date.now()) };
    const metadata = { name: own.uid, ...own, ...draft.metadata };
    if (this.all(plural).has(`${metadata.namespace}/${metadata.name}`)) throw failure(409, 'AlreadyExists');
    const spec = SPECS[plural] ? Value.Default(SPECS[plural], draft.spec) : draft.spec;
    return this.#put(plural, 'ADDED', { ...draft, metadata, spec });
  }

  patch(plural, name, patch) {
    const before = this.get(plural, name);
    const { resourceVersion = before.metadata.resourceVersion } = patch.metadata ?? {};
    if (resourceVersion !== before.metadata.resourceVersion) throw failure(409, 'Conflict');
    return this.#put(plural, 'MODIFIED', merged(before, patch));
  }

  #put(plural, type, draft) {
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: String(this.#writes.length + 1) } };
    this.all(plural).set(`${object.metadata.namespace}/${object.metadata.name}`, object);
    this.#writes.push({ plural, type, object });
    for (const watcher of this.watchers) watcher({ plural, type, object });
    return object;
  }

  async #serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, this.url);
    const [, namespace, plural, name] = PATH.exec(pathname);
    const query = Object.fromEntries(searchParams);
    const selects = ({ metadata }) =>
      (namespace ?? metadata.namespace) === metadata.namespace && hasLabels(metadata, query.labelSelector);
    if (query.watch) return this.#watch(response, query, (write) => write.plural === plural && selects(write.object));

    this.calls.push({ verb: request.method, resource: plural, atMs: performance.now() });
    const body = JSON.parse((await text(request)) || '{}');
    await sleep(LATENCY_MS);
    const answers = {
      GET: () => (name ? this.get(plural, { namespace, name }) : this.#page(plural, query, selects)),
      POST: () => this.#admit(plural, body),
      PATCH: () => this.patch(plural, { namespace, name }, body),
    };
    return response.end(JSON.stringify(answers[request.method]()));
  }

  #admit(plural, body) {
    if (plural === 'subjectaccessreviews') return { ...body, status: { allowed: true } };
    if (plural !== REQUESTS.plural) return this.create(plural, body);
    const pod = this.get('pods', { namespace: body.metadata.namespace, name: body.spec.podName });
    return this.create(plural, fillIn(body, pod, { requester: REQUESTER, isFromRollout: true }));
  }

  #page(plural, query, selects) {
    const all = [...this.all(plural).values()].filter(selects);
    const start = Number(query.continue ?? 0);
    const end = start + Number(query.limit ?? Infinity);
    const metadata = {
      resourceVersion: String(this.#writes.length),
      continue: end < all.length ? String(end) : undefined,
    };
    return { metadata, items: all.slice(start, end) };
  }

  #watch(response, { resourceVersion }, concerns) {
    const send = ({ plural, ...event }) =>
      concerns({ plural, ...event }) && response.write(`${JSON.stringify(event)}\n`);
    response.flushHeaders();
    this.#writes.slice(Number(resourceVersion)).forEach(send);
    this.watchers.add(send);
    response.on('close', () => this.watchers.delete(send));
  }
}
