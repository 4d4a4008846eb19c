// The jobs of docs/choosing-pods.md that make one rollout, through the real kubectl.
import { writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { crr, grant, launch } from '../support/cli.ts';
import { kube, kubectl, until } from '../support/cluster.ts';
import { loadImage } from '../support/images.ts';
import { container, pod, shell } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { mostDownAtOnce, readyPods, startWorkload, stoppedPods } from '../support/workloads.ts';

const CRDS = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions');
const QUICK = '--min-started 0';
const succeeded = { code: 0, stdout: expect.stringContaining('Succeeded') };
const namesOf = (pods) => pods.map(({ metadata }) => metadata.name);

async function specFor(box, line) {
  const result = await crr(box, `${line} --dry-run=client -o json`);
  expect(result).toMatchObject({ code: 0 });
  return JSON.parse(result.stdout).spec;
}

scenario('Redis keeps its keys and its replicas, and the primary goes last though it moves', async (box) => {
  // The test stands in for Sentinel. It moves the primary, its label, and the file that a starting server reads.
  const onStart = `
    role=; if read name ip </witness/primary && [ $name != $POD ]; then role="--replicaof $ip 6379"; fi
    exec redis-server --dir /data --appendonly yes --protected-mode no --repl-diskless-sync-delay 0 $role`;
  const isInSync = shell(`redis-cli info replication | grep -qE 'role:master|master_link_status:up'`);
  const redis = container('redis', {
    image: await loadImage('redis'),
    onStart,
    readinessProbe: { ...isInSync, periodSeconds: 1, timeoutSeconds: 10 },
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  });
  const template = pod('redis', [redis], { nodeName: 'node1', volumes: [{ name: 'data', emptyDir: {} }] });
  const pods = await startWorkload(box, 'StatefulSet', template, 3);
  const ask = async (name, ...words) => (await box.kubectl(['exec', name, '--', 'redis-cli', ...words])).trim();
  const allHave = (key, value) =>
    Promise.all(
      namesOf(pods).map((name) => until(`${key} on ${name}`, async () => (await ask(name, 'get', key)) === value)),
    );
  async function promote(primary) {
    const { podIP } = pods.find(({ metadata }) => metadata.name === primary).status;
    writeFileSync(`${box.dir}/primary`, `${primary} ${podIP}\n`);
    await ask(primary, 'replicaof', 'no', 'one');
    for (const name of namesOf(pods)) {
      if (name !== primary) await ask(name, 'replicaof', podIP, '6379');
      await box.patch(PODS, name, { metadata: { labels: { role: name === primary ? 'primary' : 'replica' } } });
    }
  }
  // Each Pod's first "start" came before the rollout.
  const restarted = () =>
    box
      .witness()
      .slice(3)
      .map((entry) => entry.pod);

  // Without --last, the highest ordinal would go first.
  await promote('redis-2');
  await ask('redis-2', 'mset', 'cart', '42', 'user', 'ada');
  await allHave('cart', '42');
  await readyPods(box, 3);
  const preflight = await crr(box, 'restart sts/redis --last role=primary --dry-run=server');
  expect(preflight.stdout.match(/^redis-\d/gm)).toEqual(['redis-1', 'redis-0', 'redis-2']);

  const run = launch(box, `restart sts/redis --last role=primary --pause-after 1 ${QUICK}`);
  const [, reference] = await run.says(/pauses after 1 Pod, until you run: kubectl crr resume (\S+)/);
  await run.says(/sts\/redis +paused/);
  expect(restarted()).toEqual(['redis-1']);

  await promote('redis-0');
  await ask('redis-0', 'set', 'moved', 'yes');
  await allHave('moved', 'yes');
  expect(await crr(box, `resume ${reference}`)).toMatchObject({ code: 0 });
  expect(await run.ended).toMatchObject(succeeded);
  expect(restarted()).toEqual(['redis-1', 'redis-2', 'redis-0']);

  // The primary has no other source than its emptyDir, and the replicas copy whatever it has.
  expect(await ask('redis-0', 'mget', 'cart', 'user', 'moved')).toBe('42\nada\nyes');
  await ask('redis-0', 'set', 'after', 'restart');
  await allHave('after', 'restart');
  await allHave('cart', '42');
  const uids = (list) => list.map(({ metadata }) => metadata.uid);
  expect(uids(await box.list(PODS))).toEqual(uids(pods));
});

scenario('a log agent is restarted on one node, and on a pool', async (box) => {
  const pods = await startWorkload(box, 'DaemonSet', pod('agent', [container('app')]), 2);
  const on = (node) => pods.find(({ spec }) => spec.nodeName === node).metadata.name;

  expect(await crr(box, `restart ds/agent --node node1 ${QUICK}`)).toMatchObject(succeeded);
  expect(stoppedPods(box)).toEqual([on('node1')]);
  expect((await box.list(ROLLOUTS))[0].spec.nodeSelector).toEqual({ 'kubernetes.io/hostname': 'node1' });

  const pool = `${box.namespace}.test/pool`;
  await kubectl(['label', 'node', 'node2', `${pool}=gpu`]);
  try {
    expect(await crr(box, `restart ds/agent --node-selector ${pool}=gpu ${QUICK}`)).toMatchObject(succeeded);
  } finally {
    await kubectl(['label', 'node', 'node2', `${pool}-`]);
  }
  expect(stoppedPods(box)).toEqual([on('node1'), on('node2')]);

  expect(await crr(box, 'restart ds/agent --node nod2')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has: node2, node1'),
  });
  expect((await specFor(box, 'restart ds/agent --field-selector spec.nodeName=node2')).podNames).toEqual([on('node2')]);
  await grant(box, 'dev', [
    [['get', 'list'], PODS],
    [['get'], workloadResource('DaemonSet')],
  ]);
  expect((await specFor(box, 'restart ds/agent --node node2 --as dev')).podNames).toEqual([on('node2')]);
  expect((await specFor(box, 'restart ds/agent --node-selector a=b --as dev')).nodeSelector).toEqual({ a: 'b' });
});

scenario('named Pods become one rollout, from the arguments or from stdin', async (box) => {
  const tiers = { a: 'x', b: 'x', c: 'x', d: 'y', e: 'y', spared: 'z' };
  await Promise.all(
    Object.entries(tiers).map(([name, tier]) =>
      box.start(pod(name, [container('app', { onTerm: 'sleep 0.5' })], { labels: { tier } })),
    ),
  );
  expect(await crr(box, 'restart a b typo')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no Pod "typo"'),
  });
  expect(await crr(box, 'restart -', { input: '' })).toMatchObject({ code: 2 });
  expect(await box.list(ROLLOUTS)).toEqual([]);

  expect(await crr(box, `restart a b c ${QUICK}`)).toMatchObject(succeeded);
  expect(stoppedPods(box)).toEqual(['a', 'b', 'c']);

  const input = await box.kubectl(['get', 'pod', '-l', 'tier=y', '-o', 'name']);
  const created = await crr(box, `restart - ${QUICK} --wait=false -o name`, { input });
  expect(created).toMatchObject({ code: 0, stderr: expect.stringContaining('Follow it:') });
  expect(await crr(box, `wait ${created.stdout.trim()}`)).toMatchObject(succeeded);
  expect(stoppedPods(box)).toEqual(['a', 'b', 'c', 'd', 'e']);
  expect(mostDownAtOnce(box)).toBe(1);
  expect(await box.list(ROLLOUTS)).toHaveLength(2);
});

scenario("a CRD's kind is found through discovery, and only its own Pods are restarted", async (box) => {
  // The test stands in for the kind's controller. Like Argo's, it owns Pods through a ReplicaSet.
  const group = `${box.namespace}.test`;
  const CUSTOM = resource(`${group}/v1alpha1`, 'Rollout', 'rollouts');
  const crd = await kube.create(CRDS, {
    metadata: { name: `rollouts.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Rollout', plural: 'rollouts', shortNames: ['ro'] },
      versions: [{ name: 'v1alpha1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  });
  try {
    const owner = await until('the kind', () =>
      box.create(CUSTOM, { metadata: { name: 'web' } }).catch(() => undefined),
    );
    const { apiVersion, kind } = CUSTOM;
    const targetRef = { apiVersion, kind, name: 'web' };
    await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
    const pods = await startWorkload(box, 'ReplicaSet', pod('stable', [container('app')]), 2);
    const ownerReferences = [{ ...targetRef, uid: owner.metadata.uid, controller: true }];
    await box.patch(workloadResource('ReplicaSet'), 'stable', { metadata: { ownerReferences } });

    const result = await crr(box, `restart rollout/web ${QUICK}`);
    expect(result).toMatchObject(succeeded);
    expect(result.stdout).toContain(`to restart app in rollout.${group}/web`);
    expect(stoppedPods(box)).toEqual(namesOf(pods));

    for (const words of ['ro web', `rollouts.${group}/web`]) {
      expect((await specFor(box, `restart ${words}`)).targetRef).toEqual(targetRef);
    }
    const all = JSON.parse((await crr(box, 'restart --all -c app --dry-run=client -o json')).stdout);
    expect(all.items.map(({ spec }) => spec.targetRef.kind)).toEqual(['Deployment', 'Rollout']);
    expect(await crr(box, 'restart rollout/wbe')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('It has: web.'),
    });
  } finally {
    await kube.delete(CRDS, crd.metadata);
  }
});
