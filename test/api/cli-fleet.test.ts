// `kubectl crr auto` for many workloads. It reads only specs, so no Pod needs to run.
import { beforeAll, expect } from '@jest/globals';
import { parse } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { NAMESPACES, PODS, resource, SECRETS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { createAutomation, grantSecrets } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { kubectl, until } from '../support/cluster.ts';
import { CONFIG_MAPS, createMap, reader } from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { inSandbox, scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { createWorkload } from '../support/workloads.ts';

const ROLLOUTS = resource('argoproj.io/v1alpha1', 'Rollout', 'rollouts');
const AUTO = { 'reloader.stakater.com/auto': 'true' };
const APP = container('app', { envFrom: [{ configMapRef: { name: 'settings' } }, { secretRef: { name: 'tls' } }] });

beforeAll(async () => {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const spec = {
    group: 'argoproj.io',
    scope: 'Namespaced',
    names: { kind: 'Rollout', plural: 'rollouts' },
    versions: [{ name: 'v1alpha1', served: true, storage: true, schema }],
  };
  const metadata = { name: 'rollouts.argoproj.io' };
  const input = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata, spec };
  await kubectl(['apply', '-f', '-'], { input });
  await kubectl(['wait', '--for=condition=Established', 'crd/rollouts.argoproj.io']);
});

async function createSources(box) {
  await createMap(box, 'settings', { a: '1' });
  await box.create(SECRETS, { metadata: { name: 'tls' }, stringData: { key: '1' } });
}

async function create(box, name, { kind = 'Deployment', replicas = 2, containers = [APP], ...metadata } = {}) {
  await createWorkload(box, kind, pod(name, containers), replicas);
  await box.patch(workloadResource(kind), name, { metadata });
  await until('its Pods', async () => (await box.get(workloadResource(kind), name)).status.observedGeneration);
}

/** The table's rows, without its head and its sum. */
const rowsOf = (text) =>
  text.split('\n').flatMap((line) => (/^(\S+ {3,})?\S+\/\S+ {3}/.test(line) ? line.split(/ {3,}/).join('|') : []));
const versions = async (box) =>
  (await box.list(AUTOMATIONS)).map(({ metadata }) => [metadata.name, metadata.generation, metadata.annotations]);

scenario('--all makes one for each workload, tells of Secrets once, and spares what was made by hand', async (box) => {
  await createSources(box);
  await Promise.all([
    create(box, 'web'),
    create(box, 'web', { kind: 'StatefulSet' }),
    create(box, 'idle', { replicas: 0 }),
    create(box, 'tuned'),
    create(box, 'nightly'),
  ]);
  await createAutomation(box, {
    name: 'mine',
    rollout: { targetRef: undefined, selector: { matchLabels: { app: 'tuned' } } },
  });
  await crr(box, 'auto deploy/nightly --schedule @yearly --no-wait');
  const first = await crr(box, 'auto --all --on-config-change');
  expect([first.code, ...rowsOf(first.stdout)]).toEqual([
    1,
    'deploy/idle|crra/idle|created|True',
    'deploy/nightly|crra/nightly-deployment|created|SecretForbidden',
    'deploy/tuned|crra/mine|left as it is|-',
    'deploy/web|crra/web|created|SecretForbidden',
    'sts/web|crra/web-statefulset|created|SecretForbidden',
  ]);
  expect((first.stdout + first.stderr).match(/create rolebinding/g)).toHaveLength(1);

  await grantSecrets(box);
  await user(box, 'colleague');
  const before = await versions(box);
  const again = await crr(box, 'auto --all --on-config-change --as colleague');
  expect(again).toMatchObject({ code: 0, stdout: expect.stringMatching(/\n4 unchanged, 1 left as it is\.[^\n]*\n$/) });
  expect(await versions(box)).toEqual(before);

  await box.patch(AUTOMATIONS, 'web', { spec: { rollout: { maxFailures: 1 } } });
  await crr(box, 'auto deploy/idle --on-config-change --settle 9');
  const changed = await crr(box, 'auto --all --on-config-change --settle 1m --no-wait');
  expect(rowsOf(changed.stdout).filter((row) => row.includes('updated'))).toEqual([
    'deploy/nightly|crra/nightly-deployment|updated',
    'sts/web|crra/web-statefulset|updated',
  ]);
});

scenario('names and selectors choose workloads, and one refusal stops no other', async (box) => {
  await createMap(box, 'settings', { a: '1' });
  const two = [reader('app', 'settings', 'a'), container('proxy')];
  await Promise.all([
    create(box, 'a', { labels: { team: 'shop' }, containers: [two[0]], replicas: 0 }),
    create(box, 'b', { labels: { team: 'shop' }, containers: two }),
    create(box, 'c', { containers: two }),
  ]);
  const alone = await crr(box, 'auto deploy/a --on-config-change --dry-run=server');
  expect(alone).toMatchObject({ code: 0, stdout: expect.stringMatching(/would be created.*app +ConfigMap settings/s) });

  const some = await crr(box, 'auto deploy -l team=shop --on-config-change -c proxy --dry-run=server');
  expect([some.code, ...rowsOf(some.stdout)]).toEqual([0, 'deploy/a|-|skipped', 'deploy/b|crra/b|would be created']);
  expect(await box.list(AUTOMATIONS)).toEqual([]);

  const named = await crr(box, 'auto deploy/a deploy/b deploy/x --schedule @yearly');
  expect([named.code, ...rowsOf(named.stdout)]).toEqual([1, 'deploy/a|crra/a|created|True', 'deploy/b|-|refused|-']);
  expect(named.stderr).toMatch(/Refused: deploy\/x: there is no Deployment.*Refused: deploy\/b: .*several containers/s);
  expect((await crr(box, 'auto deploy b c --schedule @yearly')).code).toBe(2);
  expect(await crr(box, 'auto deploy -l team=none --on-config-change')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no workload matches'),
  });
});

scenario('-A goes on past what the user may not list or make', (box) =>
  inSandbox(async (second) => {
    await inSandbox(async (third) => {
      const [name, labels] = [`tenant-${box.namespace}`, { fleet: box.namespace }];
      await Promise.all(
        [box, second, third].map((each) => create(each, 'web', { labels, containers: [container('app')] })),
      );
      await Promise.all([user(box, name), user(second, name, { role: 'view' })]);
      const line = `auto deploy -l fleet=${box.namespace} -A --on-config-change --as ${name}`;
      const own = await crr(box, line);
      expect([own.code, ...rowsOf(own.stdout)]).toEqual([0, `${box.namespace}|deploy/web|crra/web|created|True`]);
      expect(own.stderr).toContain(`so only ${box.namespace} was read`);

      await kubectl(['create', 'clusterrole', name, '--verb=list', `--resource=${NAMESPACES.plural}`]);
      await kubectl(['create', 'clusterrolebinding', name, '--clusterrole', name, '--user', name]);
      await until('the right', () => kubectl(['get', 'namespaces', '--as', name]));
      const { code, stdout, stderr } = await crr(box, line);
      expect([code, ...rowsOf(stdout).sort()]).toEqual([
        1,
        ...[`${box.namespace}|deploy/web|crra/web|unchanged|True`, `${second.namespace}|deploy/web|-|refused|-`].sort(),
      ]);
      expect(stderr).toMatch(/you may not list deployments in .*Refused: \S+ deploy\/web: .*forbidden/s);
    })();
  })(),
);

scenario('--from-reloader carries a mixed namespace over, and its output stays the same', async (box) => {
  await createSources(box);
  await grantSecrets(box);
  await box.patch(CONFIG_MAPS, 'settings', { metadata: { annotations: { 'reloader.stakater.com/match': 'true' } } });
  await Promise.all([
    create(box, 'all', { annotations: { ...AUTO, 'deployment.reloader.stakater.com/pause-period': '2m' } }),
    create(box, 'search', {
      kind: 'StatefulSet',
      replicas: 0,
      annotations: { 'reloader.stakater.com/search': 'true' },
    }),
    create(box, 'by-hand', { annotations: AUTO }),
    create(box, 'off', { annotations: { 'reloader.stakater.com/auto': 'false' } }),
    create(box, 'plain'),
    create(box, 'reloader', {
      replicas: 0,
      containers: [
        { name: 'reloader', image: 'ghcr.io/stakater/reloader:v1', args: ['--resources-to-ignore=secrets'] },
      ],
    }),
  ]);
  await crr(box, 'auto deploy/by-hand --on-config-change --canary 5m --no-wait');
  await box.kubectl(['create', 'cronjob', 'report', '--image=x', '--schedule=@yearly']);
  await box.kubectl(['annotate', 'cronjob', 'report', 'reloader.stakater.com/auto=true']);
  const { template, selector } = (await box.get(workloadResource('Deployment'), 'plain')).spec;
  const { metadata } = await box.create(ROLLOUTS, {
    metadata: { name: 'canary', annotations: AUTO },
    spec: { template },
  });
  const labels = { 'rollouts-pod-template-hash': 'abc' };
  const ownerReferences = [{ ...ROLLOUTS, plural: undefined, name: 'canary', uid: metadata.uid, controller: true }];
  await box.create(workloadResource('ReplicaSet'), {
    metadata: { name: 'canary-abc', ownerReferences },
    spec: {
      replicas: 2,
      selector: { ...selector, matchLabels: labels },
      template: { ...template, metadata: { labels } },
    },
  });

  const printed = await crr(box, 'auto --from-reloader --dry-run=client');
  const manifest = (name, apiVersion, kind, onConfigChange) => ({
    apiVersion: AUTOMATIONS.apiVersion,
    kind: AUTOMATIONS.kind,
    metadata: { name, namespace: box.namespace, annotations: { [ANNOTATION.origin]: 'Reloader' } },
    spec: { rollout: { targetRef: { apiVersion, kind, name }, strategy: { minStartedSeconds: 10 } }, onConfigChange },
  });
  expect(parse(printed.stdout).items).toEqual([
    manifest('all', 'apps/v1', 'Deployment', { settleSeconds: 120, replacePods: 'IfNeeded' }),
    manifest('canary', ROLLOUTS.apiVersion, 'Rollout', {}),
    manifest('search', 'apps/v1', 'StatefulSet', {
      ignore: [{ kind: 'Secret', name: 'tls' }],
      replacePods: 'IfNeeded',
    }),
  ]);
  for (const text of [
    /crra\/by-hand +left as it is/,
    /deploy\/off: Reloader follows no source/,
    /sts\/search: a ConfigMap or Secret that its Pods begin to use later/,
    /cronjob.batch\/report: a CronJob is not carried over/,
    /deploy\/reloader: Reloader runs with --resources-to-ignore,/,
    /Reloader must stop acting/,
  ])
    expect(printed.stderr).toMatch(text);

  const made = await crr(box, 'auto --from-reloader');
  expect([made.code, rowsOf(made.stdout).filter((row) => row.endsWith('created|True')).length]).toEqual([0, 3]);
  const before = await versions(box);
  expect((await crr(box, 'auto --from-reloader')).stdout).toContain('3 unchanged');
  expect(await versions(box)).toEqual(before);
  await box.kubectl(['apply', '-f', '-'], { input: printed.stdout });
  expect((await crr(box, 'auto --from-reloader --dry-run=client')).stdout).toBe(printed.stdout);

  await box.kubectl(['annotate', 'sts', 'search', 'secret.reloader.stakater.com/reload=t.*']);
  expect(rowsOf((await crr(box, 'auto sts/search --from-reloader')).stdout)).toEqual([
    'sts/search|crra/search|updated|True',
  ]);
  expect((await box.get(AUTOMATIONS, 'search')).spec.onConfigChange.ignore).toBeUndefined();
});

scenario("an Argo Rollout that refers to a Deployment takes that one's template and annotations", async (box) => {
  await createSources(box);
  await create(box, 'base', { replicas: 0, annotations: { 'secret.reloader.stakater.com/auto': 'true' } });
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'base' };
  await box.create(ROLLOUTS, { metadata: { name: 'web' }, spec: { workloadRef } });
  const { stdout } = await crr(box, 'auto rollouts.argoproj.io/web --from-reloader --dry-run=client');
  expect(parse(stdout).items).toMatchObject([
    { spec: { rollout: { targetRef: { kind: 'Rollout' } }, onConfigChange: { ignore: [{ name: 'settings' }] } } },
  ]);
});

scenario("--all leaves out an owner whose Pods run once, such as a pipeline's run", async (box) => {
  const { uid } = (await createMap(box, 'settings', { a: '1' })).metadata;
  for (const [name, restartPolicy] of Object.entries({ database: 'Always', pipeline: 'Never' })) {
    const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'App', name, uid, controller: true }];
    const { spec } = box.withWitness(pod(name, [reader('app', 'settings', 'a')], { restartPolicy }));
    await box.create(PODS, { metadata: { name, ownerReferences }, spec });
  }
  const { stdout } = await crr(box, 'auto --all --on-config-change --dry-run=client');
  expect(parse(stdout).items.map(({ metadata }) => metadata.name)).toEqual(['database']);
});

scenario('--from-reloader adds no restart under OnDelete, and names what is left over or not followed', async (box) => {
  await createSources(box);
  const containers = [APP, reader('proxy', 'settings', 'a')];
  await Promise.all([
    create(box, 'vault', { kind: 'StatefulSet', annotations: AUTO }),
    create(box, 'off', { annotations: AUTO }),
    create(box, 'part', { annotations: AUTO, containers }),
    create(box, 'whole', { annotations: AUTO, containers }),
  ]);
  const updateStrategy = { type: 'OnDelete', rollingUpdate: null };
  await box.patch(workloadResource('StatefulSet'), 'vault', { spec: { updateStrategy } });
  await crr(box, 'auto deploy/part -c proxy --on-config-change --no-wait');
  await crr(box, 'auto deploy/whole --on-config-change --no-wait');
  const { stdout, stderr } = await crr(box, 'auto --from-reloader --no-wait');
  expect(rowsOf(stdout)).toEqual([
    'deploy/off|crra/off|created',
    'deploy/part|crra/part|left as it is',
    'deploy/whole|crra/whole|left as it is',
    'sts/vault|-|skipped',
  ]);
  expect(stderr).toContain('sts/vault: under the update strategy OnDelete');
  expect(stderr).toContain('deploy/part: its automation does not follow ConfigMap settings for app');
  expect(stderr).not.toContain('deploy/whole');

  await box.kubectl(['annotate', '--overwrite', 'deploy', 'off', 'reloader.stakater.com/auto=false']);
  expect((await crr(box, 'auto deploy/off --from-reloader')).stderr).toContain(
    `still acts; to remove that: kubectl delete crra/off -n ${box.namespace}`,
  );
  expect((await crr(box, 'auto --from-reloader --as nobody')).stderr).toContain('no workload that you may list has');
});
