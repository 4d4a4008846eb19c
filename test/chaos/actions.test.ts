// Checks and reloads while the operator's parts crash, judged by what the container saw.
import { expect, test } from '@jest/globals';
import { FAULT, heal } from '../support/faults.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';

const NODE = 2;
const blocking = (word) => JSON.stringify(shell(`say ${word}; ${awaitSignal('go')}`).exec.command);
const RELOAD = [{ name: 'app', reload: {} }];

async function start(box, annotations) {
  await heal();
  const app = container('app', { onStart: 'trap "say reload" HUP; say up' });
  await box.start(pod('web', [app], { annotations, nodeName: `node${NODE}` }));
  await box.saw('app', 'up');
}

test(
  'a daemon that is killed just after a signal sends it at most once more',
  inSandbox(async (box) => {
    await start(box, { 'reload.crr-operator.dev/app': 'SIGHUP' });
    const strike = await FAULT.daemonKilled.aim(NODE);
    const request = await box.request('web', RELOAD);
    await box.saw('app', 'reload');
    await strike(() => {});
    const { verdict, status } = await box.settled(request);
    const [{ attempts }] = status.actionReports;
    await box.saw('app', 'reload', { nth: attempts });
    expect([verdict.reason, attempts <= 2]).toEqual(['Reloaded', true]);
    expect(box.story('app')).toEqual(['start', 'up', ...Array(attempts).fill('reload')]);
  }),
);

test(
  'a reload command that two crashes of the daemon interrupt is not run a third time',
  inSandbox(async (box) => {
    await start(box, { 'reload.crr-operator.dev/app': blocking('reload') });
    const request = await box.request('web', RELOAD);
    for (const nth of [1, 2]) {
      await box.saw('app', 'reload', { nth });
      await (
        await FAULT.daemonKilled.aim(NODE)
      )(() => {});
    }
    expect((await box.settled(request)).verdict).toMatchObject({
      reason: 'ReloadFailed',
      message: expect.stringContaining('interrupted twice'),
    });
    expect(box.story('app')).toEqual(['start', 'up', 'reload', 'reload']);
  }),
);

for (const fault of [FAULT.daemonKilled, FAULT.leaderKilled, FAULT.containerdKilled]) {
  test(
    `a check and its reload go on when ${fault.name}`,
    inSandbox(async (box) => {
      await start(box, { 'check.crr-operator.dev/app': blocking('check'), 'reload.crr-operator.dev/app': 'SIGHUP' });
      const strike = await fault.aim(NODE);
      const request = await box.request('web', RELOAD);
      await box.saw('app', 'check');
      await strike(() => box.signal('go'));
      expect((await box.settled(request)).verdict.reason).toBe('Reloaded');
      await box.saw('app', 'reload');
      expect(box.story('app').join(' ')).toMatch(/^start up (check ){1,2}reload$/);
    }),
  );
}
