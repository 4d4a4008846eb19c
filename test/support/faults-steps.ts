// Holds a request at every step of its course, so that one fault hits them all.
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { until } from './cluster.ts';
import {
  GATED,
  gateOf,
  inService,
  instancesOf,
  submit,
  untilRequest,
  verdictOn,
  wasStopped,
} from './faults-witness.ts';
import { heal, withHistory } from './faults.ts';
import { isHeld } from './holds.ts';
import { container, execHook, pod, shell } from './pods.ts';
import { awaitSignal, uptime } from './sandbox.ts';

const NODE = 2;
/** For steps that only time ends: long enough for the fault to come first. */
const DRAIN_SECONDS = 5;
const GRACE_SECONDS = 10;
const SETTLE_SECONDS = 8;

const readyAfter = (name) => ({
  readinessProbe: { ...shell(`[ $n = 1 ] || [ -e /witness/${name} ]`), periodSeconds: 1, timeoutSeconds: 30 },
});
const said = (text) => (box, name) => box.saw('app', text, { pod: name });
const isKeptOut = (found) => isHeld(found) && gateOf(found) !== 'True';
const keptOut = (box, name) => box.until(PODS, name, 'kept out', isKeptOut);
const replaced = (box, name) => box.saw('app', 'start', { pod: name, nth: 2 });
const isSettling = ({ containerRecreateStates: [app] }) => app.activity === 'Settling' || app.phase === 'Succeeded';

const hookUntil = (name) => ({ app: { lifecycle: execHook(awaitSignal(name)) }, reached: said('hook') });
const termUntil = (name) => ({ app: { onTerm: awaitSignal(name) }, reached: said('term') });
const AWAITING_KILL = {
  app: { ignoresTerm: true },
  strategy: { terminationGracePeriodSeconds: GRACE_SECONDS },
  reached: said('term'),
};

/** By the name of the Pod and its request. The signal "outage" comes during the fault, and "recovery" after it. */
const HELD = {
  'hook-ends-in-outage': hookUntil('outage'),
  'hook-outlasts': hookUntil('recovery'),
  'exits-in-outage': termUntil('outage'),
  'term-outlasts': termUntil('recovery'),
  'awaiting-replacement': { app: readyAfter('recovery'), reached: replaced },
  'deleted-in-drain': { strategy: { unreadyGracePeriodSeconds: 3600 }, reached: keptOut },
  settling: { app: readyAfter('settle'), strategy: { minStartedSeconds: SETTLE_SECONDS }, reached: replaced },
};
const TIMED = {
  draining: { strategy: { unreadyGracePeriodSeconds: DRAIN_SECONDS }, reached: keptOut },
  'awaiting-kill': AWAITING_KILL,
  // With no drain it has no finalizer, so only the daemon's journal remembers the stop.
  'deleted-in-stop': {
    ...AWAITING_KILL,
    strategy: { ...AWAITING_KILL.strategy, unreadyGracePeriodSeconds: undefined },
  },
};
const STEPS = { ...HELD, ...TIMED, 'created-in-outage': {} };
const DELETED = ['deleted-in-drain', 'deleted-in-stop'];
/** The Pod on which a second request is queued. It names a container that the first replaces, and another. */
const BUSY = 'hook-outlasts';

/** These Pods have no gate, so only a hold keeps them out. The others have both. */
const UNGATED = ['hook-ends-in-outage', 'term-outlasts', 'settling', 'draining', 'created-in-outage'];

const each = (steps, action) => Promise.all(Object.entries(steps).map(([name, step]) => action(name, step)));

function startPod(box, name, { app }) {
  const containers = [
    container('app', { lifecycle: execHook(), ...app }),
    ...(name === BUSY ? [container('other')] : []),
  ];
  const gates = UNGATED.includes(name) ? {} : GATED;
  return box.start(pod(name, containers, { ...gates, nodeName: `node${NODE}`, terminationGracePeriodSeconds: 600 }));
}

async function begin(box, name, { strategy, reached }) {
  await submit(box, name, name, ['app'], { strategy: { unreadyGracePeriodSeconds: 0, ...strategy } });
  await reached?.(box, name);
}

/** Strikes while a request is at every step, and checks the promises. Resolves to what the strike measured. */
export async function strikeAtEveryStep(box, fault) {
  await heal();
  const pods = await each(STEPS, (name, step) => startPod(box, name, step));
  await each(HELD, (name, step) => begin(box, name, step));
  await submit(box, 'queued', BUSY, ['app', 'other']);
  await untilRequest(box, 'queued', 'queued', ({ phase }) => phase === 'Pending');
  const strike = await fault.aim(NODE);
  const settleFromMs = Date.now();
  box.signal('settle');
  await untilRequest(box, 'settling', 'settling', isSettling);
  const timedFrom = uptime();
  await each(TIMED, (name, step) => begin(box, name, step));

  const unready = { namespace: box.namespace, name: 'awaiting-replacement' };
  const measured = await withHistory(PODS, unready, async (history) => {
    const result = await endure(box, fault, strike);
    await expectStillHeld(box, fault, history);
    return result;
  });
  box.signal('recovery');

  const requests = await expectVerdicts(box);
  await expectOneStopEach(box, fault, pods);
  expect(requests['awaiting-kill'].states[0].exitCode).toBe(137);
  for (const name of ['awaiting-kill', 'deleted-in-stop']) {
    expect(instancesOf(box, name).at(-1).startedAt - timedFrom).toBeGreaterThanOrEqual(GRACE_SECONDS);
  }
  expect(instancesOf(box, 'draining')[0].hook[0] - timedFrom).toBeGreaterThanOrEqual(DRAIN_SECONDS);
  // The controller's clock follows the API server's to within a second.
  const settledMs = Date.parse(requests.settling.states[0].completionTime) - settleFromMs;
  expect(settledMs).toBeGreaterThanOrEqual((SETTLE_SECONDS - 1) * 1000);
  return measured;
}

/** Lets the world go on during the outage, and waits until a request works again. */
async function endure(box, fault, strike) {
  const remove = (name) => until(`deletion of ${name}`, () => box.delete(REQUESTS, name).then(() => true));
  const outage = Promise.withResolvers();
  const afterOutageBegan = async () => {
    await outage.promise;
    await begin(box, 'created-in-outage', {});
    return verdictOn(box, 'created-in-outage');
  };
  const [measured] = await Promise.all([
    strike(async () => {
      box.signal('outage');
      outage.resolve();
      if (!fault.hidesApi) await Promise.all(DELETED.map(remove));
    }),
    afterOutageBegan(),
  ]);
  if (fault.hidesApi) await Promise.all(DELETED.map(remove));
  return measured;
}

/** Nothing has let go too soon. `history` is that of the Pod whose replacement fails its readiness probe. */
async function expectStillHeld(box, fault, history) {
  const showsReadyReplacement = ({ object }) => object.status.containerStatuses.some((c) => c.ready && c.restartCount);
  for (const name of ['hook-outlasts', 'term-outlasts', 'awaiting-replacement']) {
    const isOut = isKeptOut(await box.get(PODS, name));
    const { phase } = (await box.get(REQUESTS, name)).status;
    if (name === 'awaiting-replacement' && fault.misreportsReadiness && phase === 'Completed') {
      await until('the status that the verdict rests on', () => history.some(showsReadyReplacement));
    } else {
      expect([name, phase, isOut]).toEqual([name, 'Recreating', true]);
    }
  }
  expect(instancesOf(box, 'hook-outlasts')).toMatchObject([{ term: [] }]);
  expect(instancesOf(box, 'term-outlasts')).toHaveLength(1);
  expect(box.story('other', BUSY)).toEqual(['start']);
}

async function expectVerdicts(box) {
  const requests = {};
  for (const name of [...Object.keys(STEPS), 'queued']) {
    if (DELETED.includes(name)) {
      await until(`request ${name} to go`, async () => !(await box.get(REQUESTS, name)));
      continue;
    }
    const { verdict, states } = (requests[name] = await verdictOn(box, name));
    const killed = name === 'queued' ? [false, true] : [true];
    expect([name, verdict.reason, states.map(({ isKilled }) => isKilled)]).toEqual([name, 'Recreated', killed]);
  }
  return requests;
}

async function expectOneStopEach(box, fault, pods) {
  const stopped = Object.keys(STEPS).filter((name) => name !== 'deleted-in-drain');
  for (const name of stopped) await replaced(box, name);
  await box.saw('other', 'start', { pod: BUSY, nth: 2 });
  for (const { metadata, status } of pods) {
    const now = await inService(box, metadata.name);
    expect([now.metadata.uid, now.status.podIP]).toEqual([metadata.uid, status.podIP]);
  }

  expect(box.story('app', 'deleted-in-drain')).toEqual(['start']);
  expect(box.story('other', BUSY)).toEqual(['start', 'term', 'exit', 'start']);
  for (const name of stopped) {
    const [first, ...later] = instancesOf(box, name);
    const limit = fault.interruptsStops ? 2 : 1;
    const isAllowed = ({ length }) => length >= 1 && length <= limit;
    expect({ name, hook: isAllowed(first.hook), term: isAllowed(first.term), later: later.map(wasStopped) }).toEqual({
      name,
      hook: true,
      term: true,
      later: [false],
    });
  }
}
