// Images with Debian's builds of real servers. Only a test that asks for one pays for loading it.
import { CLUSTER_DIR, run } from './cluster.ts';

const loading = new Map();

async function load(name) {
  await run('hack/integration-tools', [name]);
  // Test files run side by side, and two imports of one layer would collide.
  await run('flock', [`${CLUSTER_DIR}/images.lock`, 'hack/cluster', 'load', `.tools/images/${name}.tar`]);
  return `crr.test/${name}:1`;
}

/** Loads the image on every node, and resolves to its name. It also has BusyBox, so `container` of pods.ts can run it. */
export function loadImage(name: 'nginx' | 'haproxy' | 'redis') {
  if (!loading.has(name)) loading.set(name, load(name));
  return loading.get(name);
}
