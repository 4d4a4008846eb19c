// Measures the heap that the controller's cache takes for each Pod. It needs no cluster.
//
//   node --expose-gc bench/pod-cache.ts
import { randomUUID } from 'node:crypto';
import { podCompactor } from '../src/controller/cache/pods.ts';
import { Store } from '../src/kube/store.ts';
import { realisticPod, runningStatus } from './simulated/pod.ts';

const PODS = 20_000;

function heapBytes() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

function measure(replicas) {
  const [store, compact] = [new Store(), podCompactor()];
  const before = heapBytes();
  for (let index = 0, owner; index < PODS; index++) {
    if (index % replicas === 0) owner = { name: `app-${index}`, uid: randomUUID() };
    const pod = realisticPod({
      name: `pod-${index}`,
      nodeName: `node-${index % 50}`,
      labels: { app: owner.name },
      owner,
    });
    for (const container of pod.spec.containers) container.envFrom = [{ configMapRef: { name: owner.name } }];
    Object.assign(pod.metadata, { namespace: 'shop', uid: randomUUID(), resourceVersion: String(index) });
    // Through JSON, as from the API server, so that no two Pods share a string by chance.
    store.put(compact(JSON.parse(JSON.stringify({ ...pod, status: runningStatus(pod, index) }))));
  }
  return (heapBytes() - before) / store.size / 1024;
}

console.log('| Replicas of each workload | Heap for each Pod |\n|---|---|');
for (const replicas of [100, 1]) console.log(`| ${replicas} | ${measure(replicas).toFixed(1)} KiB |`);
