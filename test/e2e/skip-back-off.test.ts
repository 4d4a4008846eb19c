// A container's own log shows that it met no back-off: it was down for less than the step that the kubelet had reached.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { BACK_OFF_STEPS } from '../../src/domain/back-off.ts';
import { containerStatusOf, podConditionOf } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { crr } from '../support/cli.ts';
import { kube, until } from '../support/cluster.ts';
import { onNode } from '../support/cri-relay.ts';
import { instancesOf } from '../support/faults-witness.ts';
import { createMap, editMap, follow, idleAfter, reader } from '../support/followed.ts';
import { container, pod, shell, sidecar } from '../support/pods.ts';
import {
  beginResize,
  CAN_RESIZE,
  resizeTo,
  resourcesOf,
  SKIP,
  SOME_CPU,
  startSlowToShow,
  untilBackOff,
  untilUndone,
} from '../support/resizes.ts';
import { scenario, scenarioIf } from '../support/scenario.ts';
import { createWorkload, startWorkload } from '../support/workloads.ts';

const QUOTAS = resource('v1', 'ResourceQuota', 'resourcequotas');
const LIMIT_RANGES = resource('v1', 'LimitRange', 'limitranges');
const NODES = resource('v1', 'Node', 'nodes');
const LOGS = { onStart: 'echo instance $n' };
const guaranteed = (cpu) => ({ resources: { limits: { cpu, memory: '32Mi' } } });
const SIZES = { 'with a CPU request': SOME_CPU, 'without a CPU request': {} };

function expectNoBackOff(box, name) {
  const instances = instancesOf(box, name);
  const downSeconds = instances.slice(2).map(({ startedAt }, index) => startedAt - instances[index + 1].exitedAt);
  expect(downSeconds.length).toBeGreaterThan(0);
  downSeconds.forEach((seconds, index) => expect(seconds).toBeLessThan(BACK_OFF_STEPS[index]));
}

/** The log of the instance before the present one is where it belongs, or else where the request says. */
async function expectLastLog(box, found, { name, lastLogPath }, text, wasResized) {
  const log = wasResized
    ? await box.kubectl(['logs', found.metadata.name, '-c', name, '--previous'])
    : readFileSync(onNode(found.spec.nodeName, lastLogPath), 'utf8');
  expect([log, lastLogPath === undefined]).toEqual([expect.stringContaining(text), wasResized]);
}

for (const [what, size] of Object.entries(SIZES)) {
  const isResized = CAN_RESIZE && size === SOME_CPU;

  scenario(`five edits of a ConfigMap meet no back-off by default, ${what}`, async (box) => {
    await createMap(box, 'settings', { v: '0' });
    const app = reader('app', 'settings', 'v', { ...LOGS, ...size });
    const [started] = await startWorkload(box, 'Deployment', pod('web', [app]), 1);
    const { name } = started.metadata;
    await follow(box, { rollout: { canarySeconds: 0 } });
    for (const edit of [1, 2, 3, 4, 5]) {
      // Three edits in a row that each come within 15 s of a run would be slowed down as a restart loop.
      if (edit === 3) await idleAfter(box, 2).then(() => sleep(16_000));
      await editMap(box, 'settings', { v: String(edit) });
      await box.saw('app', `read ${edit}`);
      const isOfEdit = ({ status }) => status.containerStatusSnapshot?.[0].restartCount === edit;
      const { states } = await box.settled(
        await until('its request', async () => (await box.list(REQUESTS)).find(isOfEdit)),
      );
      // The first restart meets no back-off, so nothing is done about it.
      if (edit === 1) expect([states[0].resize, states[0].lastLogPath]).toEqual([undefined, undefined]);
      else await expectLastLog(box, started, states[0], `instance ${edit}`, isResized);
    }
    expectNoBackOff(box, name);
    expect(instancesOf(box, name)).toHaveLength(6);
    expect(resourcesOf(await untilUndone(box, name))).toEqual(resourcesOf(started));
  });

  for (const probe of [undefined, { ...shell('[ $V = good ]'), periodSeconds: 2, timeoutSeconds: 10 }]) {
    scenario(
      `the fix for a crash loop waits for no back-off, ${what}, ${probe ? 'probed' : 'unprobed'}`,
      async (box) => {
        await createMap(box, 'settings', { v: 'bad' });
        const app = reader('app', 'settings', 'v', {
          onStart: '[ $V = good ] || exit 1',
          readinessProbe: probe,
          ...size,
        });
        await createWorkload(box, 'Deployment', pod('web', [app]), 1);
        await follow(box, { rollout: { strategy: {} }, onConfigChange: {} });
        const [created] = await until('a Pod', () => box.list(PODS).then((pods) => pods.length > 0 && pods));
        await untilBackOff(box, created.metadata.name, 40);
        await editMap(box, 'settings', { v: 'good' });

        const fixedAt = await box.saw('app', 'read good');
        expect(fixedAt - instancesOf(box, created.metadata.name).at(-2).startedAt).toBeLessThan(40);
        expect(resourcesOf(await untilUndone(box, created.metadata.name))).toEqual(resourcesOf(created));
      },
    );
  }

  scenario(`a crashing replacement gets two tries, 10 s apart, and then the kubelet's wait, ${what}`, async (box) => {
    const created = await box.createPod(pod('web', [container('app', { onStart: 'exit 3', ...size })]));
    await untilBackOff(box, 'web', 40);
    const before = instancesOf(box, 'web').length;
    // As in a rollout. Without that time, the kubelet may show a container that has no probe as ready just before it exits.
    const strategy = { skipBackOff: true, minStartedSeconds: 10 };
    const { verdict, states } = await box.restart('web', ['app'], { strategy });
    expect([verdict.reason, states[0].replacementExitCode]).toEqual(['ReplacementFailed', 3]);

    expect(resourcesOf(await untilUndone(box, 'web'))).toEqual(resourcesOf(created));
    const [first, second, third] = instancesOf(box, 'web').slice(before);
    expect(second.startedAt - first.startedAt).toBeGreaterThan(9);
    expect(second.startedAt - first.startedAt).toBeLessThan(39);
    expect(third).toBeUndefined();
  });
}

/** Two plain restarts raise the back-off to 20 s. Resolves to the third request, which skips it. */
async function restartThrice(box, started, names, beforeThird = async () => {}) {
  for (const nth of [2, 3]) {
    await box.restart('web', names);
    for (const name of names) await box.saw(name, 'start', { nth });
  }
  await beforeThird();
  const request = await box.restart('web', names, SKIP);
  const after = await untilUndone(box, 'web');
  for (const name of names) {
    const downSeconds = (await box.saw(name, 'start', { nth: 4 })) - (await box.saw(name, 'exit', { nth: 3 }));
    expect(downSeconds).toBeLessThan(20);
    expect([resourcesOf(after, name), containerStatusOf(after, name).restartCount]).toEqual([
      resourcesOf(started, name),
      3,
    ]);
  }
  expect([request.verdict.reason, after.status.qosClass]).toEqual(['Recreated', started.status.qosClass]);
  return request;
}

scenario('a Guaranteed Pod and its native sidecar keep their logs and their class', async (box) => {
  const options = { ...LOGS, ...guaranteed('100m') };
  const started = await box.start(
    pod('web', [container('app', options)], { initContainers: [sidecar('mesh', options)] }),
  );
  expect(started.status.qosClass).toBe('Guaranteed');
  const { states } = await restartThrice(box, started, ['app', 'mesh']);
  for (const state of states) await expectLastLog(box, started, state, 'instance 3', CAN_RESIZE);
});

scenario("a Guaranteed Pod's only container starts at the first try", async (box) => {
  const started = await box.start(pod('web', [container('app', { ...LOGS, ...guaranteed('100m') })]));
  const { states } = await restartThrice(box, started, ['app']);
  await expectLastLog(box, started, states[0], 'instance 3', CAN_RESIZE);
});

const OBSTACLES = {
  'a resizePolicy of RestartContainer': {
    app: { resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'RestartContainer' }] },
    problem: /RestartContainer/,
  },
  'pod-level resources that have no room': {
    spec: { resources: { requests: { cpu: '10m' }, limits: { cpu: '100m' } } },
    problem: /refused/,
  },
  'a full quota': {
    prepare: async (box) => {
      await box.create(QUOTAS, { metadata: { name: 'cpu' }, spec: { hard: { 'requests.cpu': '10m' } } });
      await box.until(QUOTAS, 'cpu', 'counted', ({ status }) => status.used?.['requests.cpu'] === '10m');
    },
    problem: /exceeded quota/,
  },
  'a LimitRange that would bar the way back': {
    prepare: (box) =>
      box.create(LIMIT_RANGES, {
        metadata: { name: 'cpu' },
        spec: { limits: [{ type: 'Container', min: { cpu: '11m' } }] },
      }),
    problem: /minimum cpu usage/,
  },
};

for (const [what, { app, spec, prepare, problem }] of Object.entries(OBSTACLES)) {
  scenario(`with ${what} the records are removed, and the request says where the log is`, async (box) => {
    const started = await box.start(pod('web', [container('app', { ...LOGS, ...SOME_CPU, ...app })], spec));
    const { states, verdict } = await restartThrice(box, started, ['app'], async () => prepare?.(box));
    expect(states[0].resize?.problem).toEqual(CAN_RESIZE ? expect.stringMatching(problem) : undefined);
    await expectLastLog(box, started, states[0], 'instance 3', false);
    expect(verdict.message).toContain(states[0].lastLogPath);
  });
}

scenarioIf(CAN_RESIZE, "another's resize that waits for room on the node stays as it is", async (box) => {
  const { spec } = await box.start(pod('web', [container('app', SOME_CPU)]));
  await box.restart('web', ['app']);
  await box.saw('app', 'start', { nth: 2 });
  const { cpu } = (await kube.get(NODES, { name: spec.nodeName })).status.allocatable;
  await resizeTo(box, 'web', { requests: { cpu } });
  await box.until(PODS, 'web', 'deferred', (found) => podConditionOf(found, 'PodResizePending'));
  const { verdict, states } = await box.restart('web', ['app'], SKIP);
  expect([verdict.reason, states[0].resize.problem]).toEqual(['Recreated', expect.stringContaining('Deferred')]);
  expectNoBackOff(box, 'web');
  expect(resourcesOf(await box.get(PODS, 'web')).requests.cpu).toBe(cpu);
});

scenarioIf(CAN_RESIZE, 'a resize is undone when its request is deleted', async (box) => {
  await startSlowToShow(box, 'web');
  await beginResize(box, 'web');
  await box.delete(REQUESTS, 'web');
  expect(resourcesOf(await untilUndone(box, 'web'))).toEqual(SOME_CPU.resources);
  box.signal('web');
});

scenarioIf(CAN_RESIZE, "an autoscaler's change during a resize is kept", async (box) => {
  await startSlowToShow(box, 'web');
  await beginResize(box, 'web');
  await resizeTo(box, 'web', { requests: { cpu: '25m' } });
  box.signal('web');
  expect((await box.settled({ metadata: { name: 'web' } })).verdict.reason).toBe('Recreated');
  expect(resourcesOf(await untilUndone(box, 'web')).requests.cpu).toBe('25m');
});

scenario('the plugin skips the back-off by default, and waits it out with --skip-back-off=false', async (box) => {
  await box.start(pod('web', [container('app')]));
  const restart = async (nth, flags = '') => {
    const { code, stdout } = await crr(box, `restart web --min-started 0 ${flags}`.trim());
    await box.saw('app', 'start', { nth });
    expect(code).toBe(0);
    return stdout;
  };
  await restart(2);
  expect(await restart(3)).toMatch(/Note: the previous log of container app is now only on the node, at \S+\/1\.log/);
  expectNoBackOff(box, 'web');
  await restart(4, '--skip-back-off=false');
  const [, , third, fourth] = instancesOf(box, 'web');
  expect(fourth.startedAt - third.exitedAt).toBeGreaterThanOrEqual(10);
});

scenario('--now starts a container in CrashLoopBackOff that has a CPU request', async (box) => {
  await box.createPod(pod('web', [container('app', { onStart: '[ -e /witness/fixed ] || exit 1', ...SOME_CPU })]));
  await untilBackOff(box, 'web', 40);
  const crashed = instancesOf(box, 'web').at(-1);
  box.signal('fixed');
  expect((await crr(box, 'restart web --now --yes --min-started 0')).code).toBe(0);
  expect(instancesOf(box, 'web').at(-1).startedAt - crashed.startedAt).toBeLessThan(40);
  const after = await untilUndone(box, 'web');
  expect([resourcesOf(after), 'terminated' in containerStatusOf(after, 'app').lastState]).toEqual([
    SOME_CPU.resources,
    CAN_RESIZE,
  ]);
});
