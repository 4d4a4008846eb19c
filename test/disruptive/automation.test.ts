import { afterAll, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { createAutomation, grantSecrets, untilReady } from '../support/automations.ts';
import { crr, launch } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { createMap, editMap, idleAfter, reader, runReasons, untilProgress, valuesRead } from '../support/followed.ts';
import { inOperator, podsOf, untilRolledOut } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { awaitSignal, Sandbox } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { startWorkload, stoppedPods } from '../support/workloads.ts';

const CONTROLLER = `deployment/${COMPONENT.controller}`;
const OF_SET = { rollout: { targetRef: { kind: 'StatefulSet', name: 'web' } } };

/** A user with rights in one namespace only is told that nothing is served, whatever the statuses say. */
async function expectNothingServed(box) {
  await box.request('web-0', ['other'], { name: 'open' });
  const lines = ['status crra/web', 'status crr/open', 'wait crr/open --timeout 1s', 'list', 'history', 'doctor'];
  const results = await Promise.all(lines.map((line) => crr(box, `${line} --as dev`)));
  expect(results.map(({ code }) => code)).toEqual([1, 3, 3, 0, 0, 1]);
  for (const { stdout, stderr } of results) {
    expect(stdout).toMatch(/not served/i);
    expect(stdout + stderr).toContain('no controller is the leader');
    expect(stdout + stderr).not.toMatch(/watching|goes on|Running/);
  }
  await box.kubectl(['delete', 'crr', 'open']);
}

afterAll(async () => {
  await inOperator('set', 'env', CONTROLLER, 'MAX_AUTOMATIC_RUNS=20');
  await untilRolledOut();
});

test(
  'a new leader restarts once for a change made while no controller ran, for nothing else, and within the limit of runs',
  inSandbox(async (box) => {
    const second = await Sandbox.create();
    const boxes = [box, second];
    try {
      for (const one of boxes) {
        await createMap(one, 'web', { v: '1' });
        await one.create(SECRETS, { metadata: { name: 'token' }, stringData: { v: 'same' } });
        await grantSecrets(one);
      }
      const app = reader('app', 'web', 'v', { onTerm: awaitSignal('go') });
      const other = container('other', { envFrom: [{ secretRef: { name: 'token' } }] });
      const template = pod('web', [app, other], { terminationGracePeriodSeconds: 200 });
      await Promise.all(boxes.map((one) => startWorkload(one, 'StatefulSet', template, 1)));
      await Promise.all(boxes.map((one) => createAutomation(one, OF_SET).then(() => untilReady(one))));

      await user(box, 'dev');
      expect((await crr(box, 'status crra/web --as dev')).code).toBe(0);
      const watch = launch(box, 'list -w --as dev');
      await watch.says(/watching/);

      await inOperator('scale', CONTROLLER, '--replicas=0');
      await until('no controller', async () => (await podsOf('controller')).length === 0);
      await Promise.all([expectNothingServed(box), watch.says(/crra\/web .* not served/)]).finally(() =>
        watch.child.kill(),
      );
      await editMap(box, 'web', { v: '2' });
      // A new version of the same content shows that the new leader has the old one's key.
      await box.patch(SECRETS, 'token', { metadata: { labels: { team: 'a' } } });
      await inOperator('set', 'env', CONTROLLER, 'MAX_AUTOMATIC_RUNS=1');
      await inOperator('scale', CONTROLLER, '--replicas=2');

      await box.saw('app', 'term');
      await editMap(second, 'web', { v: '2' });
      await untilProgress(second, 'WaitingForTurn');
      expect(await runReasons(second)).toEqual([]);
      for (const one of boxes) one.signal('go');
      for (const one of boxes) {
        await idleAfter(one, 1);
        expect(await runReasons(one)).toEqual(['ConfigMap web (v) changed']);
        expect([valuesRead(one), stoppedPods(one, 'other')]).toEqual([{ 'web-0': ['1', '2'] }, []]);
      }
    } finally {
      await second.dispose();
    }
  }),
);
