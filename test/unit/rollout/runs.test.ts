import { expect, test } from '@jest/globals';
import { Ledger } from '../../../src/controller/disruption/ledger.ts';
import { Store } from '../../../src/kube/store.ts';
import { Runs } from '../../../src/controller/rollout/runs.ts';
import { podOf, START_MS } from './world.ts';

// The window between saving a Pod list and storing its run's status cannot be hit at will on a cluster.
test('a new leader keeps the Pod list of the current run, and deletes one that was prepared but never started', async () => {
  const revisions = new Map();
  let pods = [podOf('a'), podOf('b')];
  const client = {
    pages: ({ kind }) => [{ items: kind === 'Pod' ? pods : [...revisions.values()] }],
    get: async (_, { name }) => revisions.get(name),
    create: async (_, revision) => revisions.set(revision.metadata.name, revision),
    delete: async (_, { name }) => revisions.delete(name),
  };
  const rollout = {
    metadata: { uid: 'uid' },
    spec: { selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }] },
  };
  const caches = {
    pods: new Store(),
    requests: new Store(),
    budgets: new Store(),
    podsIn: () => [],
    rolloutByUid: () => rollout,
  };
  const leader = () =>
    new Runs(
      { client, caches, ledger: new Ledger(caches, {}), clock: { now: () => ({ wallMs: START_MS }) } },
      () => {},
    );
  const namesIn = async (runs, current) => (await runs.resume(current)).podList.map(([name]) => name);

  rollout.status = await leader().start(rollout);
  pods = [podOf('c')];
  await leader().start(rollout);
  expect(revisions.size).toBe(2);
  const runs = leader();
  await runs.recover();
  expect([await namesIn(runs, rollout), revisions.size]).toEqual([['a', 'b'], 1]);

  const next = { ...rollout, status: await runs.start(rollout) };
  expect([await namesIn(runs, next), revisions.size]).toEqual([['c'], 1]);
  await runs.end(rollout.metadata);
  expect(revisions.size).toBe(0);
});
