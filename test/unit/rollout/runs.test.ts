import { expect, test } from '@jest/globals';
import { Runs } from '../../../src/controller/rollout/runs.ts';
import { podOf, START_MS } from './world.ts';

// The window between saving a roster and storing its run's status cannot be hit at will on a cluster.
test('a run keeps its roster when the next one is prepared and then called off, also for a new leader', async () => {
  const revisions = new Map();
  let items = [podOf('a'), podOf('b')];
  const client = {
    pages: () => [{ items }],
    list: async () => [...revisions.values()],
    get: async (_, { name }) => revisions.get(name),
    create: async (_, revision) => revisions.set(revision.metadata.name, revision),
    delete: async (_, { name }) => revisions.delete(name),
  };
  const availability = { census: () => ({ available: new Set(), unavailable: new Set() }), dropCensus() {} };
  const leader = () => new Runs({ client, availability, clock: { now: () => ({ wallMs: START_MS }) } });
  const namesIn = async (runs, rollout) => (await runs.resume(rollout)).roster.map(([name]) => name);

  const first = leader();
  const rollout = { metadata: { uid: 'uid' }, spec: { selector: { matchLabels: { app: 'web' } } } };
  rollout.status = await first.start(rollout);
  items = [podOf('c')];
  const next = { ...rollout, status: await first.start(rollout) };
  const second = leader();
  await second.findStored();
  expect([await namesIn(first, rollout), await namesIn(second, rollout)]).toEqual([
    ['a', 'b'],
    ['a', 'b'],
  ]);

  expect([await namesIn(second, next), revisions.size]).toEqual([['c'], 1]);
  await second.end('uid');
  expect(revisions.size).toBe(0);
});
