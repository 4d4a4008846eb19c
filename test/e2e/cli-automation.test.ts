// A pipeline's use of an automation, through the real kubectl.
import { expect } from '@jest/globals';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { crr, grant } from '../support/cli.ts';
import { createMap, editMap, reader, valuesRead } from '../support/followed.ts';
import { pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { startWorkload } from '../support/workloads.ts';

async function follow(box, spec) {
  await createMap(box, 'web', { v: '1' });
  const app = reader('app', 'web', 'v', { onStart: 'if [ $V = bad ]; then echo cannot parse; exit 78; fi' });
  await startWorkload(box, 'Deployment', pod('web', [app]), 1);
  await createAutomation(box, { rollout: { strategy: { minStartedSeconds: 2, skipBackOff: true } }, ...spec });
  await untilReady(box);
}

scenario('wait fails right after a bad push, and succeeds right after a good one', async (box) => {
  await follow(box);
  await editMap(box, 'web', { v: 'bad' });
  const bad = await crr(box, 'wait crra/web');
  expect(bad).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Failed \(RunFailed\)[^]*\| cannot parse/) });

  await editMap(box, 'web', { v: '2' });
  expect(await crr(box, 'wait crra/web')).toMatchObject({ code: 0 });
  expect(Object.values(valuesRead(box))[0].at(-1)).toBe('2');

  await grant(box, 'pipeline', [[['get'], AUTOMATIONS]]);
  expect(await crr(box, 'wait crra/web --as pipeline')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('you may not read ConfigMap web'),
  });
});

scenario('trigger restarts what is stale outside the window, and then finds nothing to do', async (box) => {
  await follow(box, { window: { cron: `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`, durationSeconds: 60 } });
  await editMap(box, 'web', { v: '2' });
  expect(await crr(box, 'trigger crra/web')).toMatchObject({ code: 0, stdout: expect.stringContaining('triggered') });
  expect(await crr(box, 'trigger crra/web')).toMatchObject({ code: 0, stdout: expect.stringContaining('no run') });
  expect(Object.values(valuesRead(box))).toEqual([['1', '2']]);
});

scenario('trigger runs a rollout again, and follows the new run', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await startWorkload(box, 'Deployment', pod('web', [reader('app', 'web', 'v')]), 1);
  const { stdout } = await crr(box, 'restart deploy/web --min-started 0 -o name');
  expect(await crr(box, `trigger ${stdout.trim()}`)).toMatchObject({ code: 0 });
  expect(Object.values(valuesRead(box))).toEqual([['1', '1', '1']]);
});
