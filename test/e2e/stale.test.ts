// `kubectl crr stale` with a real kubelet's times, and no automation.
import { expect } from '@jest/globals';
import { crr } from '../support/cli.ts';
import { createMap, editMap, nextSecond, reader, valuesRead } from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';

scenario('a change makes containers stale, until one is restarted and the other reloaded', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const proxy = container('proxy', {
    onStart: `trap 'say reread $(cat /files/v)' HUP; say listening`,
    volumeMounts: [{ name: 'files', mountPath: '/files' }],
  });
  await box.start(
    pod('web', [reader('app', 'web', 'v'), proxy], { volumes: [{ name: 'files', configMap: { name: 'web' } }] }),
  );
  await box.saw('proxy', 'listening');
  async function stale() {
    const { code, stdout } = await crr(box, 'stale -o json');
    return [code, ...JSON.parse(stdout).items.map((item) => item.container)];
  }
  expect(await stale()).toEqual([0]);

  await editMap(box, 'web', { v: '2' });
  await nextSecond();
  expect(await stale()).toEqual([1, 'app', 'proxy']);
  expect(await crr(box, 'restart web -c app --min-started 0')).toMatchObject({ code: 0 });
  expect([valuesRead(box).web, await stale()]).toEqual([
    ['1', '2'],
    [1, 'proxy'],
  ]);

  const reload = await box.restart('web', [{ name: 'proxy', reload: { signal: 'SIGHUP' } }]);
  expect(reload.verdict.reason).toBe('Reloaded');
  await box.saw('proxy', 'reread 2');
  expect(await stale()).toEqual([0]);
  expect((await crr(box, 'history --since 1h')).stdout).toMatch(/app +Succeeded.*\n.*proxy +Reloaded/);
});
