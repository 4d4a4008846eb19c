// An upgrade from each earlier release, which hack/releases lists and builds. One release's tests run in order.
import { basename } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION, COMPONENT, DRAIN_FINALIZER, LABEL } from '../../src/api/names.ts';
import { AUTOMATIONS, POLICIES, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { isReady } from '../../src/domain/pod.ts';
import { CONFIG_MAPS, PODS, resource } from '../../src/kube/resources.ts';
import { withoutFailure } from '../support/admissions.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { helm, RELEASE, startUpgrade } from '../support/chart.ts';
import { crr } from '../support/cli.ts';
import { hack, IMAGE, kube, kubectl, OPERATOR_NAMESPACE, run, until } from '../support/cluster.ts';
import { configOf, readings, startReader } from '../support/config.ts';
import { gateOf, inService, untilRequest, verdictOn } from '../support/faults-witness.ts';
import { runReasons, trigger, untilProgress, untilStale, valuesRead, verdictOf } from '../support/followed.ts';
import { leaveChangeFailed, leaveChangeServed, leaveChangeWaiting } from '../support/followed-by-release.ts';
import { holdPod } from '../support/holds.ts';
import { inOperator, podsOf, publishedBundles, restoreDefaults, untilRolledOut } from '../support/operator.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { refuseStatusWrites } from '../support/refusals.ts';
import { Sandbox } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';
import { onlyIn, untilRefused } from '../support/users.ts';
import { createRollout, finished, startWorkload, stoppedPods, waitingFor } from '../support/workloads.ts';

const SECRETS = resource('v1', 'Secret', 'secrets');
const REVISIONS = resource('apps/v1', 'ControllerRevision', 'controllerrevisions');
const ONE_RESTART = ['start', 'term', 'exit', 'start'];
const folders = (await run('hack/releases', [])).trim().split('\n');

const imagesOf = async (component) => (await podsOf(component)).map(({ spec }) => spec.containers[0].image);
const lastRestartOf = ({ metadata }) => JSON.parse(metadata.annotations?.[ANNOTATION.lastRestart] ?? 'null');
const rostersOf = ({ metadata }) =>
  kube.list(REVISIONS, { namespace: OPERATOR_NAMESPACE, labelSelector: `${LABEL.rolloutUid}=${metadata.uid}` });

async function untilServersRun(image) {
  for (const component of ['webhook', 'controller']) {
    await until(
      `only ${component}s of ${image}`,
      async () => (await imagesOf(component)).join() === `${image},${image}`,
    );
  }
}

/** With OnDelete, an upgrade leaves the old daemons running, as it does for a long time in a large cluster. */
function setDaemonUpdates(type) {
  const patch = JSON.stringify({ spec: { updateStrategy: { type } } });
  return inOperator('patch', 'daemonset', COMPONENT.daemon, '--type=merge', '-p', patch);
}

/** Leaves nothing of today's install, whose CRDs would outlast an uninstall. */
async function installRelease(folder) {
  await Promise.all([hack('load', `${folder}/dist/image.tar`), helm(['uninstall', ...RELEASE, '--wait'])]);
  await kubectl(['delete', 'crd', '-l', 'app.kubernetes.io/name=crr-operator']);
  const image = `image.repository=crr.test/crr-operator,image.tag=${basename(folder)}`;
  await helm(['install', ...RELEASE, `${folder}/charts/crr-operator`, '--wait', '--set', image]);
  await untilRolledOut();
}

/** Resolves to a function that lets the unfinished work go on. */
async function leaveWorkUnfinished(box) {
  const readinessProbe = {
    ...shell('[ $n = 1 ] || [ $POD != web-1 ] || [ -e /witness/ready ]'),
    periodSeconds: 1,
    timeoutSeconds: 30,
  };
  const names = ['finished', 'draining', 'long-drain', 'settling', 'long-settling'];
  const [lift] = await Promise.all([
    // The clock would end these two waits. Refusing the next step keeps them as stored, however long the upgrade takes.
    refuseStatusWrites(box, {
      draining: 'has(object.status.stopOrders)',
      settling: "object.status.?containerRecreateStates.orValue([]).exists(state, state.phase == 'Succeeded')",
    }),
    startWorkload(box, 'StatefulSet', pod('web', [container('app', { readinessProbe })]), 3),
    ...names.map((name) => box.start(pod(name, [container('app')], { gated: true }))),
  ]);
  const ask = (name, strategy) => box.request(name, ['app'], { name, strategy });
  await Promise.all([
    ask('finished', { unreadyGracePeriodSeconds: 0 }),
    ask('draining', { unreadyGracePeriodSeconds: 3 }),
    ask('long-drain', { unreadyGracePeriodSeconds: 3600 }),
    // It has no drain, because a verdict opens the gate even if its write is refused.
    ask('settling', { minStartedSeconds: 3 }),
    ask('long-settling', { unreadyGracePeriodSeconds: 0, minStartedSeconds: 3600 }),
    createRollout(box, { kind: 'StatefulSet' }),
    kube.create(POLICIES, {
      metadata: { name: box.namespace },
      spec: { namespaceSelector: onlyIn(box), rules: { allowForce: false } },
    }),
  ]);
  await verdictOn(box, 'finished');
  await box.until(PODS, 'finished', 'annotated', lastRestartOf);
  await box.saw('app', 'start', { pod: 'long-settling', nth: 2 });
  for (const name of ['draining', 'long-drain'])
    await box.until(PODS, name, 'drained', (now) => gateOf(now) === 'False');
  const isSettling = (status) => status.containerRecreateStates[0].activity === 'Settling';
  for (const name of ['settling', 'long-settling']) await untilRequest(box, name, 'settling', isSettling);
  await box.saw('app', 'start', { pod: 'web-1', nth: 2 });
  // A run that had lost its roster and made a new one would restart this Pod too.
  await box.kubectl(['scale', 'statefulset/web', '--replicas=4']);
  await box.saw('app', 'start', { pod: 'web-3' });
  return lift;
}

/** What an upgrade must not change. A later release may add to it. */
async function readStored(box) {
  const rollout = await box.get(ROLLOUTS, 'roll');
  const { run: runNumber, total, succeeded, inHand, startTime } = rollout.status;
  const requests = await box.list(REQUESTS);
  const { status: ended } = await box.get(REQUESTS, 'finished');
  const gates = (await box.list(PODS)).flatMap(({ metadata, status }) =>
    status.conditions
      .filter(({ type }) => type === 'KruisePodReady')
      .map((gate) => [metadata.name, gate.status, gate.message]),
  );
  return {
    requests: requests.map(({ metadata: { uid, annotations, finalizers = [] }, spec }) => ({
      uid,
      annotations,
      finalizers,
      spec,
    })),
    finished: { ...ended, conditions: Object.fromEntries(ended.conditions.map((entry) => [entry.type, entry])) },
    rollout: { spec: rollout.spec, runNumber, total, succeeded, inHand, startTime },
    roster: (await rostersOf(rollout)).map(({ data }) => data),
    policy: (await kube.get(POLICIES, { name: box.namespace })).spec,
    gates,
    lastRestart: lastRestartOf(await box.get(PODS, 'finished')),
    certificate: (await kube.get(SECRETS, { namespace: OPERATOR_NAMESPACE, name: COMPONENT.webhook })).data,
    bundles: await publishedBundles(),
  };
}

afterAll(async () => {
  await setDaemonUpdates('RollingUpdate').catch(() => {});
  await restoreDefaults();
});

describe.each(folders.map((folder) => basename(folder)))('an upgrade from %s', (tag: string) => {
  const folder: string = folders.find((path) => basename(path) === tag);
  const isFirstRelease = tag === 'release-4da298a';
  const [ofFirst, ofLater] = isFirstRelease ? [test, test.skip] : [test.skip, test];
  let box, stored, lift, pendingSince;
  const followed = {};
  const oldImages = Array(2).fill(`crr.test/crr-operator:${tag}`);
  const releasedPlugin = (line) => run(`${folder}/dist/kubectl-crr`, ['-n', box.namespace, ...line.split(' ')]);

  beforeAll(async () => {
    await installRelease(folder);
    box = await Sandbox.create();
    for (const name of isFirstRelease ? [] : ['waiting', 'failed', 'served']) followed[name] = await Sandbox.create();
    const changes = isFirstRelease
      ? []
      : [leaveChangeWaiting(followed.waiting), leaveChangeFailed(followed.failed), leaveChangeServed(followed.served)];
    [lift, pendingSince] = await Promise.all([leaveWorkUnfinished(box), ...changes]);
    stored = await readStored(box);
  }, 480_000);

  afterAll(async () => {
    await lift?.();
    if (box) await Promise.all([kube.delete(POLICIES, { name: box.namespace }), box.dispose()]);
    await Promise.all(Object.values(followed).map((one) => one.dispose()));
  });

  const admit = () => box.request('finished', ['app'], { dryRun: true });

  test('replaces the webhooks and the controllers, and refuses no admission', async () => {
    for (const component of Object.keys(COMPONENT)) expect(await imagesOf(component)).toEqual(oldImages);
    await setDaemonUpdates('OnDelete');
    await withoutFailure(admit, () => startUpgrade([]).then(() => untilServersRun(IMAGE)));
  });

  // Every new kind of order gets a case here: it must be harmless to an old daemon, and end in bounded time.
  describe('while the old daemons still run', () => {
    const withOldDaemons = (body) =>
      inSandbox(async (own) => {
        await body(own);
        expect([await imagesOf('controller'), await imagesOf('daemon')]).toEqual([[IMAGE, IMAGE], oldImages]);
      });

    test(
      'a drained restart with a hook and a forced one each stop their container once',
      withOldDaemons(async (own) => {
        const strategies = { node1: { unreadyGracePeriodSeconds: 1 }, node2: { forceRecreate: true } };
        await Promise.all(
          Object.entries(strategies).map(async ([nodeName, strategy]) => {
            await own.start(pod(nodeName, [container('app', { lifecycle: execHook() })], { gated: true, nodeName }));
            expect((await own.restart(nodeName, ['app'], { strategy })).verdict.reason).toBe('Recreated');
            await own.saw('app', 'start', { pod: nodeName, nth: 2 });
            expect(own.story('app', nodeName)).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
            await inService(own, nodeName);
          }),
        );
      }),
    );

    test(
      'a Pod without the gate is held throughout its restart',
      withOldDaemons(async (own) => {
        await own.start(pod('web', [container('app')]));
        const { verdict, status } = await own.restart('web', ['app'], { strategy: { unreadyGracePeriodSeconds: 0 } });
        expect([verdict.reason, status.warnings, typeof status.drainStartTime]).toEqual([
          'Recreated',
          undefined,
          'string',
        ]);
        await inService(own, 'web');
      }),
    );

    test(
      'a check and a reload get no answer, and nothing is stopped or signalled',
      withOldDaemons(async (own) => {
        const annotations = { checked: { 'check.crr-operator.dev/app': '["true"]' }, plain: {} };
        const reloads = { checked: undefined, plain: { signal: 'SIGHUP' } };
        await Promise.all(
          Object.keys(reloads).map(async (name) => {
            await own.start(
              pod(name, [container('app', { onStart: 'trap "say hup" HUP' })], { annotations: annotations[name] }),
            );
            const { verdict } = await own.restart(name, [{ name: 'app', reload: reloads[name] }]);
            expect([verdict.reason, own.story('app', name)]).toEqual(['DaemonUnavailable', ['start']]);
          }),
        );
      }),
    );

    ofFirst(
      'a forced request that they cannot let take over a stop is served by that one restart',
      withOldDaemons(async (own) => {
        await own.start(pod('web', [container('app', { ignoresTerm: true })], { terminationGracePeriodSeconds: 10 }));
        const first = await own.request('web', ['app']);
        await own.saw('app', 'term');
        const strategy = { forceRecreate: true, terminationGracePeriodSeconds: 0 };
        expect((await own.restart('web', ['app'], { strategy })).verdict.reason).toBe('Recreated');
        expect((await own.settled(first)).verdict.reason).toBe('Recreated');
        await own.saw('app', 'start', { nth: 2 });
        expect(own.story('app')).toEqual(['start', 'term', 'start']);
      }),
    );

    ofFirst(
      'an order to check files gets no answer, and the restart goes on with a warning',
      withOldDaemons(async (own) => {
        await own.create(CONFIG_MAPS, { metadata: { name: 'settings' }, data: { v: 'old' } });
        await startReader(own, 'web', { volume: { configMap: { name: 'settings' } }, gated: true });
        await own.patch(CONFIG_MAPS, 'settings', { data: { v: 'new' } });
        const strategy = { unreadyGracePeriodSeconds: 0 };
        const request = await own.restart('web', ['app'], { strategy });
        expect(request.verdict.reason).toBe('Recreated');
        expect(configOf(request)).toMatchObject({ status: 'Unknown', reason: 'NoAnswer' });
        expect(request.status.warnings).toMatchObject([{ reason: 'ConfigNotChecked' }]);
        expect(await readings(own, 'web', 2)).toEqual(['old', 'new']);
      }),
    );

    ofFirst(
      "skipBackOff for a container that has crashed succeeds after the kubelet's back-off",
      withOldDaemons(async (own) => {
        await own.createPod(pod('web', [container('app', { onStart: '[ $n -gt 2 ] || exit 1' })]));
        await own.until(PODS, 'web', 'a second crash', ({ status: { containerStatuses } }) =>
          containerStatuses.some(({ restartCount, state }) => restartCount === 1 && !state.running),
        );
        const { verdict } = await own.restart('web', ['app'], { strategy: { skipBackOff: true } });
        expect(verdict.reason).toBe('Recreated');
        await own.saw('app', 'start', { nth: 3 });
        expect(own.story('app')).toEqual(['start', 'start', 'start']);
      }),
    );
  });

  test('replaces the daemons, and keeps all that the release stored', async () => {
    await setDaemonUpdates('RollingUpdate');
    await untilRolledOut();
    expect(await imagesOf('daemon')).toEqual([IMAGE, IMAGE]);

    expect(stored).toMatchObject({
      finished: { phase: 'Completed' },
      rollout: { total: 3, succeeded: 1, inHand: [{ pod: 'web-1' }] },
      gates: [
        ['draining', 'False', expect.stringContaining(`${box.namespace}/draining`)],
        ['finished', 'True', expect.anything()],
        ['long-drain', 'False', expect.stringContaining(`${box.namespace}/long-drain`)],
        ['long-settling', 'False', expect.stringContaining(`${box.namespace}/long-settling`)],
        ['settling', 'True', expect.anything()],
      ],
      lastRestart: { request: 'finished', containers: ['app'] },
      certificate: { 'tls.crt': expect.any(String) },
    });
    await box.until(REQUESTS, 'finished', 'migrated', ({ metadata }) => LABEL.finished in metadata.labels);
    const now = await readStored(box);
    expect(now).toMatchObject(stored);
    expect(now.finished).toMatchObject({
      observedGeneration: 1,
      conditions: { Reconciling: { status: 'False' }, Stalled: { status: 'False' } },
    });
    const forced = () => box.request('finished', ['app'], { dryRun: true, strategy: { forceRecreate: true } });
    await untilRefused(forced, 'rule allowForce');
  });

  test('finishes the work that the release began, with one restart each', async () => {
    await lift();
    box.signal('ready');
    for (const name of ['finished', 'draining', 'settling']) {
      const { verdict, states, metadata } = await verdictOn(box, name);
      expect([name, verdict.reason, states[0].isKilled, metadata.finalizers]).toEqual([
        name,
        'Recreated',
        true,
        undefined,
      ]);
      await box.saw('app', 'start', { pod: name, nth: 2 });
      expect(box.story('app', name)).toEqual(ONE_RESTART);
      await inService(box, name);
    }

    expect(await finished(box)).toMatchObject({ run: 1, total: 3, succeeded: 3, verdict: { reason: 'Recreated' } });
    expect(stoppedPods(box).filter((name) => name.startsWith('web-'))).toEqual(['web-2', 'web-1', 'web-0']);
    const rollout = await box.get(ROLLOUTS, 'roll');
    await until('the roster to go', async () => (await rostersOf(rollout)).length === 0);
  });

  ofLater('keeps the change that an automation had waiting, and serves that alone', async () => {
    const { waiting } = followed;
    const { status } = await untilProgress(waiting, 'WaitingForResume', ({ stale }) => stale > 0);
    expect(status).toMatchObject({
      pendingSince,
      staleContainers: [{ pod: 'web-0', container: 'app', sources: ['ConfigMap web'], reason: 'Pending' }],
    });
    expect(valuesRead(waiting)).toEqual({ 'web-0': ['1'] });
    await waiting.patch(AUTOMATIONS, 'web', { spec: { suspend: false } });
    await untilStale(waiting, []);
    await waiting.saw('app', 'read 2');
    expect(await runReasons(waiting)).toEqual(['ConfigMap web (v) changed']);
    expect([valuesRead(waiting), stoppedPods(waiting, 'other')]).toEqual([{ 'web-0': ['1', '2'] }, []]);
  });

  ofLater('keeps the change whose run had failed, and goes on with it only when asked', async () => {
    const { failed } = followed;
    const automation = await untilStale(failed, ['web-0/app RunFailed']);
    expect(verdictOf(automation, 'Ready')).toBe('False RunFailed');
    expect([automation.status.runs, stoppedPods(failed)]).toEqual([1, ['web-1']]);
    await trigger(failed);
    expect(verdictOf(await untilStale(failed, []), 'Ready')).toBe('True Watching');
    await failed.saw('app', 'read 2', { pod: 'web-0' });
    expect(stoppedPods(failed)).toEqual(['web-1', 'web-0']);
  });

  ofLater('restarts nothing for a change that was served, or that is older than its automation', async () => {
    const { served } = followed;
    const automation = await untilStale(served, ['web-0/other OlderThanSource']);
    expect([automation.status.runs, verdictOf(automation, 'Ready')]).toEqual([1, 'True Watching']);
    expect([valuesRead(served), valuesRead(served, 'other')]).toEqual([{ 'web-0': ['1', '2'] }, { 'web-0': ['1'] }]);
  });

  test('cuts no long wait short, and opens the gate when its request is deleted', async () => {
    for (const [name, story] of Object.entries({ 'long-drain': ['start'], 'long-settling': ONE_RESTART })) {
      expect(await box.get(REQUESTS, name)).toMatchObject({
        metadata: { finalizers: [DRAIN_FINALIZER] },
        status: { phase: 'Recreating' },
      });
      await box.delete(REQUESTS, name);
      await inService(box, name);
      await until('the request to go', async () => !(await box.get(REQUESTS, name)));
      expect(box.story('app', name)).toEqual(story);
    }
  });

  test('leaves the released plugin working', async () => {
    await startWorkload(box, 'Deployment', pod('api', [container('server')]), 1);
    const [, , status, history] = await Promise.all([
      releasedPlugin('restart web-3 -c app --min-started 0s'),
      releasedPlugin('restart deployment/api -c server --min-started 0s'),
      releasedPlugin('status crr/draining'),
      releasedPlugin('history'),
      releasedPlugin('doctor'),
    ]);
    await box.saw('app', 'start', { pod: 'web-3', nth: 2 });
    await box.saw('server', 'start', { nth: 2 });
    expect([box.story('app', 'web-3'), box.story('server')]).toEqual([ONE_RESTART, ONE_RESTART]);
    expect(status).toContain('draining');
    for (const name of ['finished', 'settling', 'roll']) expect(history).toContain(name);
  });

  test(
    'a rollback refuses no admission, lets no paused rollout run on, and leaves no Pod held',
    inSandbox(async (own) => {
      await startWorkload(own, 'Deployment', pod('web', [container('app')]), 2);
      await createAutomation(own);
      await untilReady(own);
      await createRollout(own, { pauseAfter: 1 });
      await Promise.all([waitingFor(own, 'Paused'), own.start(pod('held', [container('app')]))]);
      await holdPod(own, 'held');

      const rollBack = () => helm(['rollback', ...RELEASE, '1']).then(() => untilServersRun(oldImages[0]));
      await withoutFailure(admit, rollBack);
      await waitingFor(own, 'RosterLost');
      expect(stoppedPods(own)).toHaveLength(1);
      await own.until(PODS, 'held', 'ready', isReady);
      await own.delete(REQUESTS, 'held');

      const [status, doctor] = await Promise.all([crr(own, 'status crra/web'), crr(own, 'doctor')]);
      expect([status.code, /not served.*has no automations/.test(status.stdout)]).toEqual([
        +isFirstRelease,
        isFirstRelease,
      ]);
      expect(/^fail +automations .*not served/m.test(doctor.stdout)).toBe(isFirstRelease);
    }),
  );
});
