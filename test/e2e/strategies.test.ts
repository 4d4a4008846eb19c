import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal, uptime } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const told = (box, texts) =>
  box
    .witness()
    .filter(({ text }) => texts.includes(text))
    .map(({ container, text }) => `${container} ${text}`);
const readyOnSignal = {
  readinessProbe: { ...shell('[ $n = 1 ] || [ -e /witness/ready ]'), periodSeconds: 1, timeoutSeconds: 10 },
};

scenario('containers are stopped one after another as listed, without waiting for replacements', async (box) => {
  await box.start(pod('web', [container('a'), container('b', { onTerm: 'sleep 1', ...readyOnSignal })]));
  const created = await box.request('web', ['b', 'a']);
  await box.saw('a', 'exit');
  expect(told(box, ['term', 'exit'])).toEqual(['b term', 'b exit', 'a term', 'a exit']);

  box.signal('ready');
  expect((await box.settled(created)).states.map(({ name, phase }) => [name, phase])).toEqual([
    ['b', 'Succeeded'],
    ['a', 'Succeeded'],
  ]);
});

scenario('orderedRecreate stops the next container only once the last has succeeded', async (box) => {
  await box.start(pod('web', [container('a', readyOnSignal), container('b')]));
  const created = await box.request('web', ['a', 'b'], { strategy: { orderedRecreate: true, minStartedSeconds: 3 } });
  const isUnready = ({ status }) => status?.containerRecreateStates[0].detail === 'running, but not ready';
  await box.until(REQUESTS, created.metadata.name, 'waiting for readiness', isUnready);
  expect(box.story('b')).toEqual(['start']);

  const signalledAt = uptime();
  box.signal('ready');
  expect((await box.settled(created)).verdict.reason).toBe('Recreated');
  expect((await box.saw('b', 'term')) - signalledAt).toBeGreaterThanOrEqual(3);
});

for (const { failurePolicy, second, story } of [
  { failurePolicy: 'Fail', second: { phase: 'Pending', isKilled: false }, story: ['start'] },
  { failurePolicy: 'Ignore', second: { phase: 'Succeeded', isKilled: true }, story: ['start', 'term', 'start'] },
]) {
  scenario(`failurePolicy ${failurePolicy} decides what follows a container that does not come back`, async (box) => {
    await box.start(
      pod('job', [container('clean'), container('dirty', { onTerm: 'exit 1' })], { restartPolicy: 'OnFailure' }),
    );
    const { verdict, states, status } = await box.restart('job', ['clean', 'dirty'], {
      strategy: { failurePolicy, orderedRecreate: true, forceRecreate: true },
    });
    await box.saw('dirty', 'start', { nth: story.filter((text) => text === 'start').length });

    expect(verdict).toMatchObject({ status: 'False', reason: 'NotRestarted' });
    expect(status.message).toMatch(/container clean: it exited with code 0, after which restartPolicy OnFailure/);
    expect(states).toMatchObject([{ phase: 'Failed', isKilled: true }, second]);
    expect(box.story('dirty')).toEqual(story);
  });
}

scenario('the grace period is waited out before SIGKILL', async (box) => {
  await box.start(pod('web', [container('app', { ignoresTerm: true })], { terminationGracePeriodSeconds: 3600 }));
  const askedAt = uptime();
  const { states } = await box.restart('web', ['app'], { strategy: { terminationGracePeriodSeconds: 4 } });
  expect((await box.saw('app', 'start', { nth: 2 })) - askedAt).toBeGreaterThanOrEqual(4);
  expect(states).toMatchObject([{ phase: 'Succeeded', exitCode: 137 }]);
});

scenario('forceRecreate stops a container that is held in postStart, once', async (box) => {
  const lifecycle = {
    postStart: shell('until grep -q start /witness/log; do sleep 0.1; done; grep -q term /witness/log || sleep 3600'),
  };
  await box.createPod(pod('web', [container('app', { lifecycle })]));
  await box.saw('app', 'start');
  expect(containerStatusOf(await box.get(PODS, 'web'), 'app')?.containerID).toBeUndefined();

  const { verdict, states } = await box.restart('web', ['app'], {
    strategy: { forceRecreate: true, minStartedSeconds: 2 },
  });
  expect([verdict.reason, states[0].isKilled]).toEqual(['Recreated', true]);
  expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
});

scenario('a container that is not running is waited for; a forced request stops the next to start', async (box) => {
  // The first two instances exit, so the third starts only after the back-off.
  const crashesTwice = (name) =>
    container(name, { onStart: `if [ $n = 1 ]; then ${awaitSignal('crash')}; fi; [ $n -gt 2 ] || exit 1` });
  await Promise.all([box.start(pod('plain', [crashesTwice('app')])), box.start(pod('forced', [crashesTwice('app')]))]);
  box.signal('crash');
  const isDown = (current) =>
    containerStatusOf(current, 'app').restartCount === 1 && !containerStatusOf(current, 'app').state.running;
  const restart = async (name, strategy) => {
    await box.until(PODS, name, 'down', isDown);
    return box.restart(name, ['app'], { strategy });
  };
  const [plain, forced] = await Promise.all([
    restart('plain'),
    restart('forced', { forceRecreate: true, skipBackOff: true }),
  ]);

  expect(plain.states).toMatchObject([{ phase: 'Succeeded', isKilled: false }]);
  expect(forced.states).toMatchObject([{ phase: 'Succeeded', isKilled: true, previousRestartCount: 2 }]);
  expect(containerStatusOf(await box.get(PODS, 'plain'), 'app').restartCount).toBe(2);
  expect(containerStatusOf(await box.get(PODS, 'forced'), 'app').restartCount).toBe(3);
});
