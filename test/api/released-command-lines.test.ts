// A command line that worked in a released plugin means the same today. hack/releases builds those plugins.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { PODS } from '../../src/kube/resources.ts';
import { crr } from '../support/cli.ts';
import { attempt, run, until } from '../support/cluster.ts';
import { container, pod, sidecar } from '../support/pods.ts';
import { Sandbox } from '../support/sandbox.ts';
import { createWorkload } from '../support/workloads.ts';

const folders = (await run('hack/releases', [])).trim().split('\n');

/** Together they have every flag of `restart`, every form of a target, and every way to write a value. */
const RESTARTS = [
  'restart solo',
  'restart deploy',
  'restart pod deploy',
  'restart pods/solo --drain 0 --grace-period=0 --min-started 0 --ttl 0',
  'restart po/duo -c b,a --ordered --force-recreate --ignore-failures --skip-back-off --log-dir logs',
  'restart Pod duo -c a -c mesh --container a --skip-back-off --discard-logs',
  'restart duo --all-containers --ordered=true --force-recreate=false',
  'restart duo -ca --drain 1m30s --deadline=1h --ttl 1d12h --reason a=b',
  '-c=b --reason restart restart duo --no-wait --timeout 5m --request-timeout 30',
  'restart solo --no-wait=false --all-containers=false --ordered --ordered=false',
  'restart solo --reason --all',
  'restart solo --reason -',
  'restart solo --reason --wait=false',
  'restart -- solo',
  'restart deploy/web',
  'restart probed',
  'restart probed --min-started 10',
  'restart deployment web --max-unavailable 25% --max-failures 2 --drain 7',
  'restart deployments.apps/web --max-unavailable=3 --all-containers',
  'restart deployments.v1.apps web --deadline 600',
  'restart sts/db -c b --ordered',
  'restart StatefulSets db --all-containers',
  'restart ds/agent',
  'restart daemonset.apps agent --skip-back-off',
  'restart rs/cache',
  'restart replicasets cache --grace-period 45s',
  'restart -l app=web',
  'restart -lapp==db,!canary -c a --max-unavailable 50%',
  'restart --selector=app,app!=db -c app',
  ['restart', '-l', 'app in (web, db),tier notin (x)', '--all-containers', '--reason', ' two words '],
];

/** An intended difference: a probed container serves while it settles, unless --min-started is given. */
const SERVES_EARLY = 'restart probed';

const wordsOf = (line) => (Array.isArray(line) ? line : line.split(' '));

/** Resolves to what today's plugin printed, and then what each released one did. */
function runAll(box, words) {
  const released = folders.map((folder) => attempt(`${folder}/dist/kubectl-crr`, ['-n', box.namespace, ...words]));
  return Promise.all([crr(box, words), ...released]);
}

let box;

beforeAll(async () => {
  box = await Sandbox.create();
  // The plugin reads only the Pods' specs, so none needs to run.
  const idle = (name, containers, more) => pod(name, containers, { schedulerName: 'none', ...more });
  const two = [container('a'), container('b')];
  await Promise.all([
    box.createPod(idle('solo', [container('app')])),
    box.createPod(idle('probed', [container('app', { readinessProbe: { tcpSocket: { port: 80 } } })])),
    box.createPod(idle('deploy', [container('app')])),
    box.createPod(idle('duo', two, { gated: true, initContainers: [sidecar('mesh')] })),
    createWorkload(box, 'Deployment', idle('web', [container('app')], { gated: true }), 2),
    createWorkload(box, 'StatefulSet', idle('db', two), 1),
    createWorkload(box, 'ReplicaSet', idle('cache', [container('app')]), 1),
    createWorkload(box, 'DaemonSet', idle('agent', [container('app')])),
  ]);
  await until('the Pods', async () => (await box.list(PODS)).length >= 10);
});

afterAll(() => box.dispose());

test.each(RESTARTS.map((line) => [line]))('%j drafts the same object', async (line) => {
  const [now, ...before] = (await runAll(box, ['--dry-run=client', ...wordsOf(line)])).map(({ code, stdout }) => {
    const manifest = parse(stdout);
    // A name ends in five random letters.
    return {
      line,
      code,
      ...manifest,
      metadata: { ...manifest?.metadata, name: manifest?.metadata.name.slice(0, -5) },
    };
  });
  for (const released of before) {
    expect(released).toMatchObject({ line, code: 0 });
    if (line === SERVES_EARLY) released.spec.strategy.serveWhileSettling = true;
    // Another: a request without --drain leaves the last word to admission.
    if (released.spec.podName && !wordsOf(line).includes('--drain'))
      released.metadata.annotations = { ...released.metadata.annotations, 'crr-operator.dev/default-drain': 'true' };
    // And without --skip-back-off, admission decides whether a request skips the back-off.
    if (released.spec.podName && !released.spec.strategy.skipBackOff)
      released.metadata.annotations = { ...released.metadata.annotations, [ANNOTATION.defaultSkipBackOff]: 'true' };
    expect(now).toEqual(released);
  }
});
