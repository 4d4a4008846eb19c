// What `cancel` deletes and says. The client is a stand-in; test/e2e/cli-views.test.ts meets a real cluster.
import { expect, test } from '@jest/globals';
import { cancelVerb } from '../../../src/cli/commands/cancel.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { child, invocation, kubectl, request, rollout, verdict } from '../../support/cli-fixtures.ts';

const RUNNING = verdict('Unknown', 'Restarting');

function cluster({ requests = [], rollouts = [], undeletable }) {
  const stored = { containerrecreaterequests: requests, containerrecreaterollouts: rollouts };
  const deleted = [];
  const client = {
    get: async ({ plural }, { name }) => stored[plural]?.find(({ metadata }) => metadata.name === name),
    list: async ({ plural }) =>
      stored[plural].filter(({ metadata }) => metadata.labels['crr-operator.dev/rollout-uid']),
    async delete(_, { name }) {
      if (name === undeletable) throw new ApiError(500, { message: 'etcd is down' });
      deleted.push(name);
    },
  };
  const { io, stdout, stderr } = invocation();
  const cancel = (word) => cancelVerb.run([word], {}, async () => ({ client, namespace: 'shop', kubectl }), io);
  return { cancel, deleted, stdout, stderr };
}

test('a bare name that two kinds have cancels nothing', async () => {
  const { cancel, deleted } = cluster({ requests: [request(RUNNING, { name: 'web' })], rollouts: [rollout(RUNNING)] });
  await expect(cancel('web')).rejects.toMatchObject({ hint: 'Write one of: crr/web, crro/web.' });
  expect(deleted).toEqual([]);
  expect(await cancel('crro/web')).toBe(0);
});

test('a bare name that one kind has is enough', async () => {
  const { cancel, deleted } = cluster({ rollouts: [rollout(RUNNING)] });
  expect(await cancel('web')).toBe(0);
  expect(deleted).toEqual(['web']);
});

test("a rollout's request that could not be deleted is not said to be spared", async () => {
  const requests = [child('a', RUNNING), child('b', RUNNING)];
  const { cancel, deleted, stdout, stderr } = cluster({ requests, rollouts: [rollout(RUNNING)], undeletable: 'web-a' });
  expect(await cancel('crro/web')).toBe(1);
  expect(deleted).toEqual(['web', 'web-b']);
  expect(stdout.text).not.toContain('pod/a');
  expect(stderr.text).toMatch(/crro\/web may still be running: .*crr\/web-a .*etcd is down/);
});

test.each([
  ['has changed the Pod template', '2026-01-01T00:00:00Z', true],
  ['has yet to change it', undefined, false],
])('a run that replaces Pods and %s', async (_, replacedAt, goesOn) => {
  const run = rollout({ ...RUNNING, replacedAt }, { spec: { cause: { replacesPods: true } } });
  const { cancel, stdout } = cluster({ rollouts: [run] });
  expect(await cancel('crro/web')).toBe(0);
  expect(/deploy\/web goes on replacing its Pods.*kubectl rollout undo deploy\/web/.test(stdout.text)).toBe(goesOn);
});
