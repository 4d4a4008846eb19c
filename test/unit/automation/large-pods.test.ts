import { expect, test } from '@jest/globals';
import { createCaches } from '../../../src/controller/cache/caches.ts';
import { podCompactor } from '../../../src/controller/cache/pods.ts';
import { FollowedPods } from '../../../src/controller/staleness/followed-pod.ts';
import { podAt, variable } from './world.ts';

/** Each Pod names 250 keys of the ConfigMap that `mapOf` gives it. */
function setUp(size, mapOf) {
  const podOf = (name) => {
    const env = Array.from({ length: 250 }, (_, index) => variable(mapOf(name), `SETTING_${index}`));
    const pod = podAt(name, 0, [{ name: 'app', env }]);
    return { ...pod, metadata: { ...pod.metadata, resourceVersion: '1' } };
  };
  const client = { reads: 0, get: async (_, { name }) => (client.reads++, podOf(name)) };
  const caches = createCaches(client, 'crr-system', () => {});
  const reader = new FollowedPods({ client, caches });
  for (let index = 0; index < size; index++) caches.pods.put(podCompactor()(podOf(`web-${index}`)));
  return { client, follow: () => reader.of([...caches.pods.values()]) };
}

test('a large Pod is read once, and replicas share what is kept of them', async () => {
  const { client, follow } = setUp(200, () => 'web');
  await follow();
  const pods = await follow();
  expect([pods.length, client.reads, new Set(pods.map(({ readers }) => readers)).size]).toEqual([200, 200, 1]);
});

test('large Pods that all differ are given up on before they fill the memory, and are not read again', async () => {
  const { client, follow } = setUp(200, (name) => name);
  expect(await follow()).toBeUndefined();
  const { reads } = client;
  expect(reads).toBeLessThan(200);
  expect([await follow(), client.reads]).toEqual([undefined, reads]);
});
