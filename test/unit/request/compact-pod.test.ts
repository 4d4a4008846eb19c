import { expect, test } from '@jest/globals';
import { podCompactor } from '../../../src/controller/cache/pods.ts';
import { trimPod } from '../../../src/controller/cache/trim-pod.ts';
import { instance, podWith } from './builders.ts';

const hooked = (command) =>
  podWith(instance(0), { spec: { containers: [{ name: 'app', lifecycle: { preStop: { exec: { command } } } }] } });

test('replicas share their containers, and every Pod keeps its own values', () => {
  const compact = podCompactor();
  const pods = [hooked(['a']), hooked(['a']), ...Array.from({ length: 2500 }, (_, index) => hooked([`${index}`]))];
  const compacted = pods.map(compact);
  expect(compacted[1].spec.containers).toBe(compacted[0].spec.containers);
  expect(compacted).toEqual(pods.map(trimPod));
});
