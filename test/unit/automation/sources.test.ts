import { expect, test } from '@jest/globals';
import { Sources } from '../../../src/controller/automation/sources.ts';
import { afterThisTest, mockServer, until } from '../kube/mock-server.ts';

const NEED = { kind: 'ConfigMap', name: 'settings', keys: ['level'], requiredKeys: [], isRequired: true };
const metadataAt = (version) => ({ namespace: 'ns', name: 'settings', resourceVersion: String(version) });

/** One automation that follows one ConfigMap. The test sets what a read and the watch say. */
async function following() {
  const state = { version: 1, requeues: 0, watch: undefined };
  const server = await mockServer((call) => {
    if (call.query.watch) (state.watch = call).response.flushHeaders();
    else if (call.query.limit) call.page([], 1);
    else call.answer({ metadata: metadataAt(state.version), data: { level: `level ${state.version}` } });
  });
  const automationsIn = (namespace) => [{ metadata: { namespace, name: 'automation' } }];
  const context = { client: server.client(), caches: { automationsIn } };
  const sources = new Sources(context, () => state.requeues++);
  afterThisTest(() => sources.stop());
  const read = async () => {
    const { readings, confirm } = await sources.read('ns/automation', [NEED]);
    confirm();
    return readings.get('ConfigMap settings');
  };
  const announce = async (version) => {
    const before = state.requeues;
    state.watch.send('MODIFIED', { metadata: metadataAt(version) });
    await until(() => state.requeues > before);
  };
  await read();
  await until(() => state.requeues > 0);
  await read();
  return { state, read, announce };
}

test('a source is read again only when the watch has told of a write', async () => {
  const { state, read, announce } = await following();
  expect(await read()).toBeUndefined();
  state.version = 2;
  await announce(2);
  expect([await read(), await read()]).toMatchObject([{ resourceVersion: '2', isNext: true }, undefined]);
});

test.each([
  { name: 'the watch has not told of yet', announced: [2] },
  { name: 'follows one that was never read', announced: [2, 3] },
])('a version that $name leaves in doubt what the source held before', async ({ announced }) => {
  const { state, read, announce } = await following();
  for (const version of announced) await announce(version);
  state.version = 3;
  expect(await read()).toMatchObject({ resourceVersion: '3', isNext: false });
});
