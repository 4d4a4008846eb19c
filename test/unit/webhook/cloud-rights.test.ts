// Azure RBAC and GKE's IAM allow a user only if the review has the user's `extra`.
import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { Store } from '../../../src/kube/store.ts';
import { mutateAutomation, validateAutomation } from '../../../src/webhook/automation/admission.ts';
import { Policies } from '../../../src/webhook/policy/policies.ts';
import { reviewOf } from '../../../src/webhook/review.ts';
import { mutateRollout, validateRollout } from '../../../src/webhook/rollout/admission.ts';

const ANN = { username: 'ann@shop.test', uid: '7', groups: ['team'], extra: { oid: ['proof'] } };
const ROLLOUT = { selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }] };
const AUTOMATION = { metadata: {}, spec: { rollout: ROLLOUT, schedule: { cron: '@daily' } } };
const COMMAND =
  /: kubectl create rolebinding crr-operator-restart-\w{8} --clusterrole=crr-operator-restart --user=ann@shop.test -n shop$/;

const byCloud = ({ extra }) => extra?.oid !== undefined;
const byGroup = ({ groups }) => groups.includes('team');

async function admit([mutate, validate], draft, userInfo, allows) {
  const client = {
    create: async (_, { spec }) => ({ status: { allowed: allows(spec) } }),
    async *pages({ kind }) {
      const metadata = { name: 'web', labels: { app: 'web' } };
      if (kind === 'Pod') yield { items: [{ metadata, spec: { containers: [{ name: 'app' }] } }] };
    },
  };
  const context = {
    client,
    controllerUser: 'controller',
    daemons: { isMissingOn: () => false },
    clock: { now: () => ({ wallMs: 0 }) },
    policies: new Policies(client, Object.assign(new Store(), { isWatching: true }), new Registry()),
  };
  const call = { uid: '1', namespace: 'shop', userInfo };
  const admission = { ...call, object: mutate({ ...call, object: draft }, context).mutated };
  const { allowed, status } = reviewOf(admission, await validate(admission, context)).response;
  return { allowed, code: status?.code, message: status?.message, metadata: admission.object.metadata };
}

const admitAutomation = (allows) => admit([mutateAutomation, validateAutomation], AUTOMATION, ANN, allows);
const admitRollout = (metadata, user, allows) =>
  admit([mutateRollout, validateRollout], { metadata, spec: ROLLOUT }, user, allows);

test('an automation whose runs would be refused is refused itself, with the binding that helps', async () => {
  expect(await admitAutomation(byCloud)).toMatchObject({ code: 403, message: expect.stringMatching(COMMAND) });
});

test('with a binding, it and its runs are admitted, and nothing of `extra` is stored', async () => {
  const { allowed, metadata } = await admitAutomation(byGroup);
  expect([allowed, JSON.stringify(metadata).includes('proof')]).toEqual([true, false]);
  expect((await admitRollout(metadata, { username: 'controller' }, byGroup)).allowed).toBe(true);
});

test('a run of an automation that is stored already names the binding too', async () => {
  const { metadata } = await admitAutomation(byGroup);
  expect((await admitRollout(metadata, { username: 'controller' }, byCloud)).message).toMatch(COMMAND);
});

test('a token that `extra` narrows gains nothing from the rights of its name', async () => {
  expect((await admitAutomation((spec) => !byCloud(spec))).message).toMatch(/ask for that right$/);
});

test('a plain rollout needs no binding', async () => {
  expect((await admitRollout({}, ANN, byCloud)).allowed).toBe(true);
});
