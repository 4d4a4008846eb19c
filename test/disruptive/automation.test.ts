import { afterAll, expect, test } from '@jest/globals';
import { ANNOTATION, COMPONENT } from '../../src/api/names.ts';
import { PODS, SECRETS } from '../../src/kube/resources.ts';
import { grantSecrets } from '../support/automations.ts';
import { crr, launch } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import {
  createMap,
  editMap,
  follow,
  OF_SET,
  QUICK,
  reader,
  runReasons,
  untilProgress,
  untilStale,
  valuesRead,
} from '../support/followed.ts';
import { inOperator, podsOf, untilRolledOut } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { startWorkload, stoppedPods } from '../support/workloads.ts';

const CONTROLLER = `deployment/${COMPONENT.controller}`;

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

/** Its run stays at work until the signal `go`. The automation `slow` rests for an hour between its two Pods. */
async function startBusy(box) {
  await Promise.all(['web', 'slow'].map((name) => createMap(box, name, { v: '1' })));
  await box.create(SECRETS, { metadata: { name: 'token' }, stringData: { v: 'same' } });
  await grantSecrets(box);
  const app = reader('app', 'web', 'v', { onTerm: awaitSignal('go') });
  const other = container('other', { envFrom: [{ secretRef: { name: 'token' } }] });
  await Promise.all([
    startWorkload(box, 'StatefulSet', pod('web', [app, other], { terminationGracePeriodSeconds: 200 }), 1),
    startWorkload(box, 'StatefulSet', pod('slow', [reader('slow', 'slow', 'v')]), 2),
  ]);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });
  const targetRef = { kind: 'StatefulSet', name: 'slow' };
  await follow(box, { name: 'slow', rollout: { targetRef, intervalSeconds: 3600 } });
}

async function startPlain(box) {
  await createMap(box, 'web', { v: 'good' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v')]), 1);
  await follow(box, { rollout: OF_SET });
  await box.until(PODS, 'web-0', 'its record', ({ metadata }) => metadata.annotations[ANNOTATION.configRecord]);
}

/** Only the new Pod has read the value that is taken back. */
async function changeAndTakeBack(box) {
  await editMap(box, 'web', { v: 'bad' });
  await box.kubectl(['scale', 'statefulset/web', '--replicas=2']);
  await box.saw('app', 'read bad');
  await editMap(box, 'web', { v: 'good' });
}

test(
  'a new leader restarts once what changed or was taken back while no controller ran, nothing else, and within the limit of runs',
  inSandbox((box) =>
    inSandbox(async (second) => {
      await Promise.all([startBusy(box), startPlain(second), user(box, 'dev')]);
      expect((await crr(box, 'status crra/web --as dev')).code).toBe(0);
      const watch = launch(box, 'list -w --as dev');
      await watch.says(/watching/);

      await inOperator('scale', CONTROLLER, '--replicas=0');
      await until('no controller', async () => (await podsOf('controller')).length === 0);
      await Promise.all([
        expectNothingServed(box),
        watch.says(/crra\/web .* not served/),
        changeAndTakeBack(second),
      ]).finally(() => watch.child.kill());
      await editMap(box, 'web', { v: '2' });
      // A new version of the same content shows that the new leader has the old one's key.
      await box.patch(SECRETS, 'token', { metadata: { labels: { team: 'a' } } });
      await inOperator('set', 'env', CONTROLLER, 'MAX_AUTOMATIC_RUNS=1');
      await inOperator('scale', CONTROLLER, '--replicas=2');

      // Each namespace gets a place although there is only one, but none gets a second.
      await Promise.all([box.saw('app', 'term'), second.saw('app', 'read good', { pod: 'web-1' })]);
      await untilStale(second, []);
      expect(valuesRead(second)).toEqual({ 'web-0': ['good'], 'web-1': ['bad', 'good'] });
      await editMap(box, 'slow', { v: '2' });
      await untilProgress(box, 'WaitingForTurn', undefined, 'slow');
      expect(await runReasons(box)).toEqual(['ConfigMap web (v) changed']);
      box.signal('go');
      await Promise.all([box.saw('app', 'read 2'), box.saw('slow', 'read 2')]);
      expect((await untilStale(box, [])).status.runs).toBe(1);

      // A run that rests holds no place.
      await editMap(box, 'web', { v: '3' });
      await box.saw('app', 'read 3');
      await untilProgress(box, 'Running', undefined, 'slow');
      expect([valuesRead(box), stoppedPods(box, 'other'), stoppedPods(box, 'slow')]).toEqual([
        { 'web-0': ['1', '2', '3'] },
        [],
        ['slow-1'],
      ]);
    })(),
  ),
);
