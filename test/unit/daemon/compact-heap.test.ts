import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { find, podOf, render } from '../chart/render.ts';

const MIB = 1024 * 1024;
const flags = podOf(find(render(), 'DaemonSet', 'daemon'))
  .spec.containers[0].args.filter((arg) => arg.startsWith('--'))
  .concat('--input-type=module');

/** Runs the code as the chart runs the daemon. `check()` lets the time until the next check of the heap pass. */
async function underDaemonFlags(code) {
  const script = `
    import { getHeapStatistics } from 'node:v8';
    import { keepHeapCompact } from '${new URL('../../../src/daemon/compact-heap.ts', import.meta.url).href}';
    let check;
    globalThis.setInterval = (callback) => ((check = callback), { unref() {} });
    const heapBytes = () => getHeapStatistics().total_heap_size;
    const objects = (count) => Array.from({ length: count }, (_, index) => ({ index, list: [index] }));
    keepHeapCompact();
    ${code}`;
  return JSON.parse((await promisify(execFile)(process.execPath, [...flags, '-e', script])).stdout);
}

test("under the chart's flags, a heap that has a few live objects on every page gives its pages back", async () => {
  const { sparse, compacted } = await underDaemonFlags(`
    const start = heapBytes();
    // In a function of its own, because a running frame would keep the whole list alive.
    globalThis.kept = (() => objects(150_000).filter(({ index }) => index % 100 === 0))();
    const sparse = heapBytes() - start;
    check();
    console.log(JSON.stringify({ sparse, compacted: heapBytes() - start }));`);

  expect(sparse).toBeGreaterThan(10 * MIB);
  expect(compacted).toBeLessThan(3 * MIB);
});

test('a heap is compacted once for each growth, however large what is live has become', async () => {
  const counts = await underDaemonFlags(`
    const collect = globalThis.gc;
    let collections = 0;
    globalThis.gc = (options) => (collections++, collect(options));
    const counted = () => (check(), collections);
    const idle = counted();
    globalThis.kept = objects(150_000);
    console.log(JSON.stringify([idle, counted(), counted()]));`);

  expect(counts).toEqual([0, 1, 1]);
});
