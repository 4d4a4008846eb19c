import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { CAUSE } from '../../../src/api/causes.ts';
import { LIMIT } from '../../../src/api/limits.ts';
import { LABEL } from '../../../src/api/names.ts';
import { Store } from '../../../src/kube/store.ts';
import { Policies } from '../../../src/webhook/policy/policies.ts';
import { reviewOf } from '../../../src/webhook/review.ts';
import { mutateRollout, validateRollout } from '../../../src/webhook/rollout/admission.ts';

const podOf = (index, { labels, ...spec } = {}) => ({
  metadata: { name: `web-${index}`, labels: { app: 'web', index: String(index), ...labels } },
  spec: { containers: [{ name: 'app' }], ...spec },
});

/** Resolves to the response for a rollout of these Pods, under policies with these specs. `edit` makes it an update. */
async function admit(podCount, podAt, specs, signal, edit) {
  const cache = Object.assign(new Store(), { isWatching: true });
  specs.forEach((spec, i) => cache.put({ metadata: { name: `policy-${i}`, uid: 'u', resourceVersion: '1' }, spec }));
  const client = {
    create: async () => ({ status: { allowed: true } }),
    async *pages({ kind }) {
      if (kind !== 'Pod') return;
      for (let i = 0; i < podCount; i++) yield { items: [podAt(i)] };
    },
  };
  const spec = { selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }] };
  const draft = { uid: '1', namespace: 'ns', userInfo: { username: 'user' }, object: { metadata: {}, spec } };
  const created = mutateRollout(draft, { controllerUser: 'controller' }).mutated;
  const oldObject = edit && { ...created, spec: { ...spec, ...edit.from }, status: edit.status };
  const admission = { ...draft, oldObject, object: { ...created, spec: { ...spec, ...edit?.to } } };
  const context = {
    client,
    daemons: { isMissingOn: () => false },
    clock: { now: () => ({ wallMs: 0 }) },
    policies: new Policies(client, cache, new Registry()),
  };
  return reviewOf(admission, await validateRollout(admission, context, signal)).response;
}

test('Pods that look the same to policies are judged once', async () => {
  let reads = 0;
  const rules = {
    get allowForce() {
      reads++;
      return false;
    },
  };
  expect((await admit(2000, podOf, [{ rules }, { rules }])).allowed).toBe(true);
  expect(reads).toBe(2);
});

test.each([
  {
    name: 'a label',
    odd: { labels: { tier: 'gold' } },
    spec: { podSelector: { matchLabels: { tier: 'gold' } }, rules: { requireReason: true } },
  },
  {
    name: 'its grace period',
    odd: { terminationGracePeriodSeconds: 1 },
    spec: { rules: { minTerminationGracePeriodSeconds: 2 } },
  },
  {
    name: 'a sidecar',
    odd: {
      containers: [{ name: 'app', restartPolicyRules: [{ action: 'RestartAllContainers' }] }],
      initContainers: [{ name: 'vault', restartPolicy: 'Always' }],
    },
    spec: { rules: { protectedContainers: ['vault'] } },
  },
])('one Pod among many that differs by $name is still caught', async ({ odd, spec }) => {
  expect((await admit(50, podOf, [spec])).allowed).toBe(true);
  const { status } = await admit(50, (i) => podOf(i, i === 49 ? odd : {}), [spec]);
  expect(status).toMatchObject({ code: 403, details: { causes: [{ reason: 'PolicyViolation' }] } });
});

test('where every Pod breaks 500 policies in its own way, the answer is small and other work goes on', async () => {
  const specs = Array.from({ length: 500 }, (_, i) => ({
    action: i % 2 ? 'Warn' : 'Deny',
    rules: { minTerminationGracePeriodSeconds: 999 },
  }));
  let hasYielded = false;
  setImmediate(() => (hasYielded = true));
  const response = await admit(200, (i) => podOf(i, { terminationGracePeriodSeconds: i }), specs);
  expect(hasYielded).toBe(true);
  expect(response.status.message).toMatch(/\(and 730 more\)$/);
  expect(response.warnings.at(-1)).toBe('and 730 more warnings');
  expect(JSON.stringify(response).length).toBeLessThan(25_000);
});

test('reading stops one Pod past the limit, and when the caller has gone', async () => {
  let read = 0;
  const { status } = await admit(2 * LIMIT.rolloutPods, () => podOf(read++), []);
  expect(status.details.causes).toMatchObject([{ reason: 'TooManyPods', field: 'spec.selector' }]);
  expect(read).toBe(LIMIT.rolloutPods + 1);
  await expect(admit(10, podOf, [], AbortSignal.abort(new Error('gone')))).rejects.toThrow('gone');
});

test('a new maxUnavailable must keep the cap in the run under way too, although fewer Pods match by now', async () => {
  const edit = async (phase, from, to) =>
    admit(2, podOf, [{ rules: { maxUnavailable: 2 } }], undefined, { from, to, status: { phase, run: 1, total: 50 } });
  const all = { maxUnavailable: '100%' };
  expect((await edit('Recreating', {}, all)).status?.message).toContain('50 of 50 Pods could be unavailable');
  expect((await edit('Recreating', {}, { maxUnavailable: 2 })).allowed).toBe(true);
  expect((await edit('Completed', {}, all)).allowed).toBe(true);
  expect((await edit('Recreating', { ...all, paused: true }, all)).allowed).toBe(true);
});

test("only the controller can create a rollout that counts as an automation's run", () => {
  const labels = { team: 'shop', [LABEL.automationUid]: 'uid', [LABEL.automationRun]: '7' };
  const object = { metadata: { labels }, spec: {} };
  const labelsAfter = (username, more) =>
    mutateRollout({ object, userInfo: { username }, ...more }, { controllerUser: 'controller' }).mutated.metadata
      .labels;
  expect(labelsAfter('user')).toEqual({ team: 'shop' });
  expect(labelsAfter('controller')).toEqual(labels);
  expect(labelsAfter('user', { oldObject: object })).toEqual(labels);
  expect(labelsAfter('user', { object: { metadata: {}, spec: {} } })).toBeUndefined();
});

test('the manual lists exactly the reasons that a refusal can have', () => {
  const page = readFileSync('docs/reference/refusals.md', 'utf8');
  const documented = [...page.matchAll(/^\| `(\w+)` \|/gm)].map(([, reason]) => reason);
  expect(new Set(documented)).toEqual(new Set(Object.values(CAUSE)));
});
