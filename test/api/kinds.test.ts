// What becomes of a targetRef whose kind is misspelt, can have no Pods, or is yet to come.
import { expect } from '@jest/globals';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { CRDS } from '../../src/domain/openkruise.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { kube, refusalOf, until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, createWorkload } from '../support/workloads.ts';

const unscheduled = pod('web', [container('app')], { nodeSelector: { no: 'node' } });
const of = (kind, apiVersion?) => ({ targetRef: { apiVersion, kind, name: 'web' } });

scenario('a kind that can never have Pods is refused, with the right spelling if there is one', async (box) => {
  await createWorkload(box, 'Deployment', unscheduled, 1);
  const deployment = 'write apiVersion: apps/v1 and kind: Deployment';
  const cases: [object, string][] = [
    ...['deployment', 'Deployments', 'deploy', 'deployments.apps'].map((kind) => [of(kind), deployment]),
    ...['v1', 'apps', 'extensions/v1beta1'].map((apiVersion) => [of('Deployment', apiVersion), deployment]),
    [of('sts'), 'write apiVersion: apps/v1 and kind: StatefulSet'],
    [of('Job'), 'write apiVersion: batch/v1 and kind: Job'],
    // No other test may install this kind, as one does Argo's Rollout.
    [of('CloneSet'), 'apps/v1 has no such kind'],
    [of('CronJob', 'batch/v1'), 'belong to its Jobs; choose them with selector'],
    ...['Pod', 'Service', 'ConfigMap'].map((kind) => [of(kind, 'v1'), 'it is no workload']),
  ];
  for (const [rollout, text] of cases) {
    // A trigger and a dry run each excuse a workload that is only missing.
    const attempts = [
      createAutomation(box, { rollout }),
      createRollout(box, { ...rollout, trigger: 'a', dryRun: true }),
    ];
    const [ofAutomation, ofRollout] = await Promise.all(attempts.map(refusalOf));
    expect(ofAutomation.message).toMatch(new RegExp(`spec.rollout.targetRef: .*${text}`));
    expect(ofRollout.message).toMatch(new RegExp(`spec.targetRef: .*${text}`));
  }

  await createAutomation(box, { rollout: of('Deployment', 'apps/v1beta1') });
  expect(await untilReady(box)).toMatchObject({ reason: 'Watching' });
});

scenario('an automation may come before its CRD, and is Watching only once its workload shows', async (box) => {
  const group = `${box.namespace}.crr.test`;
  const apiVersion = `${group}/v1`;
  const warnings = [];
  await createAutomation(box, { rollout: of('Herd', apiVersion), onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining('install its CRD')]);
  expect(await untilReady(box, 'False')).toMatchObject({ reason: 'TargetNotFound' });
  expect((await crr(box, 'status crra/web')).code).toBe(1);

  const names = { kind: 'Herd', plural: 'herds' };
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const spec = { group, names, scope: 'Namespaced', versions };
  const crd = await kube.create(CRDS, { metadata: { name: `herds.${group}` }, spec });
  try {
    const misspelt = () => createAutomation(box, { name: 'other', rollout: of('herds', apiVersion), dryRun: true });
    const { message } = await until('a refusal', () =>
      misspelt().then(
        () => false,
        (error) => error,
      ),
    );
    expect(message).toContain(`write apiVersion: ${apiVersion} and kind: Herd`);

    const { metadata } = await box.create(resource(apiVersion, 'Herd', 'herds'), { metadata: { name: 'web' } });
    const ownerReferences = [{ apiVersion, kind: 'Herd', name: 'web', uid: metadata.uid, controller: true }];
    await box.create(PODS, { ...box.withWitness(unscheduled), metadata: { name: 'web-0', ownerReferences } });
    await untilReady(box);
    await kube.delete(PODS, { namespace: box.namespace, name: 'web-0' });
    expect((await untilReady(box, 'False')).message).toContain('controls no Pod');

    // An Argo Rollout that is scaled to zero keeps its ReplicaSets.
    await createWorkload(box, 'ReplicaSet', unscheduled, 0);
    await box.patch(workloadResource('ReplicaSet'), 'web', { metadata: { ownerReferences } });
    await box.patch(AUTOMATIONS, 'web', { spec: { onConfigChange: { settleSeconds: 2 } } });
    expect(await untilReady(box)).toMatchObject({ reason: 'Watching', message: 'the target has no Pods yet' });
  } finally {
    await kube.delete(CRDS, crd.metadata);
  }
});
