import { expect, test } from '@jest/globals';
import { Sources } from '../../../src/controller/automation/sources.ts';
import { afterThisTest, mockServer, until } from '../kube/mock-server.ts';

const NEED = { kind: 'ConfigMap', name: 'settings', keys: ['level'], requiredKeys: [], isRequired: true };
const metadataAt = (version) => ({ namespace: 'ns', name: 'settings', resourceVersion: String(version) });

/** One automation that follows one ConfigMap. The test sets the clock, and what a read and the watch say. */
async function following() {
  const state = { version: 1, wallMs: 0, requeues: 0, watch: undefined };
  const server = await mockServer((call) => {
    if (call.query.watch) (state.watch = call).response.flushHeaders();
    else if (call.query.limit) call.page([], 1);
    else call.answer({ metadata: metadataAt(state.version), data: { level: `level ${state.version}` } });
  });
  const context = { client: server.client(), clock: { now: () => ({ wallMs: state.wallMs }) } };
  const sources = new Sources(context, () => state.requeues++);
  afterThisTest(() => sources.stop());
  const read = async () => (await sources.read('ns/automation', [NEED])).readings.get('ConfigMap settings');
  const announce = async (version, wallMs) => {
    const before = state.requeues;
    state.wallMs = wallMs;
    state.watch.send('MODIFIED', { metadata: metadataAt(version) });
    await until(() => state.requeues > before);
  };
  await read();
  await until(() => state.requeues > 0);
  return { state, read, announce };
}

test('a change is dated by the watch event that told of it, however late it is read', async () => {
  const { state, read, announce } = await following();
  state.version = 2;
  await announce(2, 1000);
  state.wallMs = 9000;

  expect(await read()).toMatchObject({ resourceVersion: '2', announcedMs: 1000 });
});

test('a version that the watch has not told of yet does not get the date of an earlier one', async () => {
  const { state, read, announce } = await following();
  await announce(2, 1000);
  state.version = 3;

  const early = await read();
  expect([early.resourceVersion, early.announcedMs]).toEqual(['3', undefined]);
  await announce(3, 4000);
  expect(await read()).toMatchObject({ resourceVersion: '3', announcedMs: 4000 });
});
