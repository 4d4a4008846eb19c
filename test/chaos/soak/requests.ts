// The actors that restart one Pod's containers, each in its own way. Each resolves to an actor once its Pod runs.
import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { REQUESTS } from '../../../src/api/resources.ts';
import { containerStatusOf } from '../../../src/domain/pod.ts';
import { until } from '../../support/cluster.ts';
import { GATED, wasStopped } from '../../support/faults-witness.ts';
import { isHeld } from '../../support/holds.ts';
import { container, execHook, pod, sidecar } from '../../support/pods.ts';
import { SOME_CPU } from '../../support/resizes.ts';
import { awaitSignal, uptime } from '../../support/sandbox.ts';
import { dice, IN_TIME, persist } from './soak.ts';
import { actorFor, slowStarter, Subject } from './subject.ts';

const CONTAINERS = ['app', 'worker', 'proxy'];
const SHORT_GRACE_SECONDS = 3;
const FULL_GRACE_SECONDS = 12;
const LONG_SECONDS = 600;

export const onNode = (index) => ({ ...GATED, nodeName: `node${1 + (index % 2)}`, terminationGracePeriodSeconds: 120 });

/** Without the gate, a drain rests on the hold alone. */
const UNGATED = { readinessGates: undefined };

/**
 * Random requests. Half of the Pods on each node have a worker that only SIGKILL ends, and the others a slow app. Of each
 * sort, some have no gate, and some have a CPU request, so that their back-off is skipped by a resize.
 */
export async function randomRequests(soak, index) {
  const isStubborn = index % 4 >= 2;
  const size = index % 3 === 0 ? SOME_CPU : {};
  const containers = [
    (isStubborn ? container : slowStarter)('app', { ...size, lifecycle: execHook('sleep 1') }),
    container('worker', { ...size, ignoresTerm: isStubborn, onTerm: 'sleep 1' }),
  ];
  const manifest = pod('web', containers, {
    ...onNode(index),
    ...(index >= 4 && UNGATED),
    initContainers: [sidecar('proxy', { ...size, lifecycle: execHook() })],
    ...(isStubborn && { terminationGracePeriodSeconds: SHORT_GRACE_SECONDS }),
  });
  const short = { hasShortGrace: true };
  const traits = isStubborn
    ? { app: short, proxy: short, worker: { ...short, killAfterSeconds: SHORT_GRACE_SECONDS } }
    : { app: { startsSlowly: true } };
  const subject = await Subject.start(soak, await soak.sandbox(`random${index}`), manifest, { traits });
  const { below, shuffled, oneIn } = dice(`random ${index}`);
  return actorFor(subject, (round) =>
    subject.restart(`round-${round}`, shuffled(CONTAINERS).slice(below(CONTAINERS.length)), {
      ...[{ orderedRecreate: true }, { stopTogether: true }, {}, {}][below(4)],
      forceRecreate: oneIn(3),
      unreadyGracePeriodSeconds: oneIn(2) ? below(3) : undefined,
      minStartedSeconds: oneIn(4) ? 2 : 0,
      ...(oneIn(3) && { serveWhileSettling: true }),
    }),
  );
}

/** Only SIGKILL ends this container. Its grace period is long enough to show through the kubelet's delays. */
export async function fullGrace(soak, index) {
  const spec = { ...onNode(index), terminationGracePeriodSeconds: FULL_GRACE_SECONDS };
  const manifest = pod('web', [container('app', { ignoresTerm: true })], spec);
  const traits = { app: { hasShortGrace: true, killAfterSeconds: FULL_GRACE_SECONDS } };
  const subject = await Subject.start(soak, await soak.sandbox(`grace${index}`), manifest, { traits });
  return actorFor(subject, (round) => subject.restart(`round-${round}`, ['app']));
}

/** A stop hangs for ten minutes, in its hook or after SIGTERM, and a forced request takes it over. */
export async function takeovers(soak, index) {
  const containers = [
    container('app', { ignoresTerm: true, lifecycle: execHook(`sleep ${LONG_SECONDS}`) }),
    container('worker', { ignoresTerm: true }),
  ];
  const manifest = pod('web', containers, { ...onNode(index), terminationGracePeriodSeconds: LONG_SECONDS });
  const subject = await Subject.start(soak, await soak.sandbox(`takeover${index}`), manifest);
  const { below, oneIn } = dice(`takeover ${index}`);
  return actorFor(subject, async (round) => {
    const [name, seconds] = [containers[below(2)].name, below(3)];
    await subject.ask(`patient-${round}`, [name], { unreadyGracePeriodSeconds: oneIn(2) ? 0 : undefined });
    await until('the stop to begin', () => wasStopped(subject.instances(name)[0]), IN_TIME);
    const askedAt = uptime();
    await subject.ask(`urgent-${round}`, [name], { forceRecreate: true, terminationGracePeriodSeconds: seconds });
    const [patient] = await Promise.all([`patient-${round}`, `urgent-${round}`].map((one) => subject.ended(one)));
    await subject.judge(patient, { wasTakenOver: true, hasShortGrace: true, askedAt, killAfterSeconds: seconds });
  });
}

/** A drain is called off, by a deletion or by its deadline. Then the next request must get its turn. */
export async function abandonedDrains(soak, index) {
  const manifest = pod('web', [container('app')], { ...onNode(index), ...(index % 2 === 1 && UNGATED) });
  const subject = await Subject.start(soak, await soak.sandbox(`abandoned${index}`), manifest);
  return actorFor(subject, async (round) => {
    const [name, drain] = [`drain-${round}`, { unreadyGracePeriodSeconds: LONG_SECONDS }];
    if (round % 2 === 0) {
      await subject.ask(name, ['app'], drain, { activeDeadlineSeconds: 5 });
      await subject.ended(name, ['DeadlineExceeded']);
    } else {
      await subject.ask(name, ['app'], drain);
      await until('the drain', () => subject.peek(name) && isHeld(subject.cached), IN_TIME);
      await persist('the deletion', () => subject.box.delete(REQUESTS, name));
      await until(`${name} to go`, () => !subject.peek(name), IN_TIME);
    }
    await subject.judge();
    await subject.restart(`next-${round}`, ['app']);
  });
}

/** The app's stop makes its neighbour unready, and the neighbour recovers only some seconds after the app is back. */
export async function harmedNeighbour(soak, index) {
  const box = await soak.sandbox('neighbour');
  const serve = [
    'mkdir -p /witness/www; httpd -p 8080 -h /witness/www',
    'while :; do say ready; : >/witness/www/ok',
    'until [ -e /witness/harm ]; do sleep 0.5; done; rm /witness/www/ok',
    'while [ -e /witness/harm ]; do sleep 0.5; done; done &',
  ].join('\n');
  const readinessProbe = { httpGet: { path: '/ok', port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 };
  // The app lingers until the kubelet has noticed, because the promise rests on the kubelet's word.
  const containers = [
    container('app', { onTerm: `: >/witness/harm; ${awaitSignal('noticed-$n')}` }),
    container('front', { onStart: serve, readinessProbe }),
  ];
  const subject = await Subject.start(soak, box, pod('web', containers, onNode(index)));
  return actorFor(subject, async (round) => {
    const name = `round-${round}`;
    await subject.ask(name, ['app']);
    try {
      await until('the stop to begin', () => wasStopped(subject.instances()[0]), IN_TIME);
      await until('the neighbour to be unready', () => !containerStatusOf(subject.cached, 'front').ready, IN_TIME);
      const instance = Number(readFileSync(`${box.dir}/web.app`, 'utf8'));
      box.signal(`noticed-${instance}`);
      await until('the replacement', () => subject.instances().length > 1, IN_TIME);
      await sleep(4000);
    } finally {
      rmSync(`${box.dir}/harm`, { force: true });
    }
    const request = await subject.ended(name);
    const recovery = box.witness({ container: 'front' }).find(({ at, text }) => text === 'ready' && at > subject.since);
    soak.tally.judge('neighbour', {
      where: `${box.namespace}/${name}`,
      recoveredAt: recovery?.at,
      verdictAt: soak.verdictTimes.get(request.metadata.uid),
      faults: soak.faultsSince(subject.since, subject.before.spec.nodeName),
    });
    await subject.judge(request);
  });
}
