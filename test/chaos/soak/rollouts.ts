// The actors that restart whole workloads, by rollouts and through automations.
import { readFileSync, rmSync } from 'node:fs';
import { LABEL } from '../../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../../src/api/resources.ts';
import { conditionOf, succeededConditionOf } from '../../../src/domain/condition.ts';
import { containerStatusOf, isReady } from '../../../src/domain/pod.ts';
import { isCompleted } from '../../../src/domain/request.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { createAutomation, untilReady } from '../../support/automations.ts';
import { until } from '../../support/cluster.ts';
import { EVICTABLE } from '../../support/faults-cluster.ts';
import { GATED } from '../../support/faults-witness.ts';
import { container, execHook, pod } from '../../support/pods.ts';
import { uptime } from '../../support/sandbox.ts';
import { createRollout, mostDownAtOnce, readyPods, startBudget, startWorkload } from '../../support/workloads.ts';
import { isKubeletTruthful } from './checks.ts';
import { createSource, fileReader, SOURCES, volumesOf } from './guards.ts';
import { dice, IN_TIME, NO_ECHO_MS, persist, RUN_IN_TIME } from './soak.ts';
import { slowStarter, Subject } from './subject.ts';

const REPLICAS = 4;
const QUICK = { skipBackOff: true, minStartedSeconds: 0, unreadyGracePeriodSeconds: 1 };
const SPEC = { ...GATED, terminationGracePeriodSeconds: 120 };

const subjectsOf = (soak, box, pods, options?) =>
  Promise.all(pods.map(({ metadata }) => new Subject(soak, box, metadata.name, options).reset()));

const actorForAll = (box, subjects, round) => ({
  box,
  round,
  recover: () => Promise.all(subjects.map((subject) => subject.reset())),
  finish: () => Promise.all(subjects.map((subject) => subject.judge())),
});

/** Waits for the end of the namespace's rollout that `isWanted`, and judges each Pod by its request. */
async function judgeRun(soak, box, subjects, isWanted, facts?) {
  const isOver = (rollout) =>
    rollout.metadata.namespace === box.namespace && isWanted(rollout) && isCompleted(rollout) && !rollout.status.active;
  const rollout = await until('the run to end', () => soak.rollouts.values().find(isOver), RUN_IN_TIME);
  const labelSelector = `${LABEL.rolloutUid}=${rollout.metadata.uid}`;
  const requests = await persist("the run's requests", () => box.list(REQUESTS, { labelSelector }));
  for (const subject of subjects) {
    const name = requests.find(({ spec }) => spec.podName === subject.name)?.metadata.name;
    const due = ['Recreated', ...(subject.isEvictable ? ['PodGone'] : [])];
    await subject.judge(name && (await subject.ended(name, due)), facts);
  }
  const { succeeded, message } = rollout.status;
  return {
    where: `${box.namespace}/${rollout.metadata.name}`,
    reason: succeededConditionOf(rollout).reason,
    succeeded,
    message,
  };
}

async function roll(soak, box, subjects, name, spec) {
  await persist(`rollout ${name} to be admitted`, () => createRollout(box, { name, ...spec }));
  const run = await judgeRun(soak, box, subjects, ({ metadata }) => metadata.name === name);
  await persist('the deletion', () => box.delete(ROLLOUTS, name));
  return run;
}

/** One rollout after another over a StatefulSet. */
export async function rollouts(soak) {
  const box = await soak.sandbox('rollout');
  const template = pod('web', [slowStarter('app', { lifecycle: execHook() }), container('other')], SPEC);
  const pods = await startWorkload(box, 'StatefulSet', template, REPLICAS);
  const subjects = await subjectsOf(soak, box, pods, { traits: { app: { startsSlowly: true } } });
  const { below, oneIn } = dice('rollouts');
  return actorForAll(box, subjects, async (round) => {
    const [maxUnavailable, linesBefore, startedAt] = [1 + below(3), box.witness().length, uptime()];
    const strategy = { ...QUICK, ...(oneIn(2) && { minStartedSeconds: 2, serveWhileSettling: oneIn(2) }) };
    const run = await roll(soak, box, subjects, `round-${round}`, { kind: 'StatefulSet', maxUnavailable, strategy });
    const upAt = isKubeletTruthful({ faults: soak.faultsSince(startedAt) }) ? 'ready' : 'start';
    const mostDown = mostDownAtOnce({ witness: () => box.witness().slice(linesBefore) }, upAt);
    soak.tally.judge('run', { ...run, cause: 'rollout', pods: REPLICAS, mostDown, maxUnavailable });
  });
}

/** Rollouts over a Deployment with a budget, whose Pods a drain evicts in mid-run. */
export async function evictableRollouts(soak) {
  const box = await soak.sandbox('evictable');
  const template = pod('web', [container('app', { lifecycle: execHook() })], { ...SPEC, labels: EVICTABLE });
  await startWorkload(box, 'Deployment', template, REPLICAS);
  await startBudget(box, 1, REPLICAS - 1);
  let subjects = [];
  async function round(number) {
    const pods = await readyPods(box, REPLICAS);
    const isLeft = ({ name }) => pods.some(({ metadata }) => metadata.name === name);
    const added = pods.filter(({ metadata }) => !subjects.some(({ name }) => name === metadata.name));
    soak.evictedPods += subjects.filter((subject) => !isLeft(subject)).length;
    subjects = [...subjects.filter(isLeft), ...(await subjectsOf(soak, box, added, { isEvictable: true }))];
    // By name, because a Pod that replaces an evicted one meanwhile would be restarted with nobody to judge it.
    const spec = { podNames: subjects.map(({ name }) => name), maxUnavailable: 2, strategy: QUICK };
    soak.tally.judge('run', { ...(await roll(soak, box, subjects, `round-${number}`, spec)), cause: 'evictable' });
  }
  return { box, round, recover: async () => (subjects = []) };
}

/**
 * The first Pod of a rollout crashes after its restart has succeeded. The second Pod's hook waits until the kubelet has
 * reported that, so the third must be spared however slow the machine is.
 */
export async function lateCrashes(soak) {
  const box = await soak.sandbox('late-crash');
  const onStart = 'until [ -e /witness/crash-$POD-$n ]; do sleep 1 & wait $!; done; say crash; exit 3';
  const lifecycle = execHook('[ $POD != web-1 ] || until [ -e /witness/go ]; do sleep 0.5; done');
  await startWorkload(box, 'StatefulSet', pod('web', [container('app', { onStart, lifecycle })], SPEC), 3);
  const first = () => soak.pods.get({ namespace: box.namespace, name: 'web-2' });

  /** A new Pod has no back-off. */
  async function recover() {
    box.signal('go');
    for (const { metadata } of await persist('the rollouts', () => box.list(ROLLOUTS)))
      await persist('the deletion', () => box.delete(ROLLOUTS, metadata.name));
    const [{ uid }, from] = [first().metadata, box.witness().length];
    await persist('the deletion', () => box.delete(PODS, 'web-2'));
    const hasStarted = () =>
      box
        .witness()
        .slice(from)
        .some((word) => word.pod === 'web-2' && word.text === 'start');
    await until('a new Pod', () => first().metadata.uid !== uid && isReady(first()) && hasStarted(), IN_TIME);
  }

  async function round(number) {
    const [name, from] = [`round-${number}`, box.witness().length];
    const podsThatSaid = (...texts) => [
      ...new Set(
        box
          .witness()
          .slice(from)
          .flatMap((word) => (texts.includes(word.text) ? word.pod : [])),
      ),
    ];
    rmSync(`${box.dir}/go`, { force: true });
    await persist(`rollout ${name} to be admitted`, () =>
      createRollout(box, { name, kind: 'StatefulSet', strategy: QUICK }),
    );
    const isBetween = () => podsThatSaid('hook').includes('web-1') && podsThatSaid('start').includes('web-2');
    await until("the second Pod's hook", isBetween, RUN_IN_TIME);
    box.signal(`crash-web-2-${Number(readFileSync(`${box.dir}/web-2.app`, 'utf8'))}`);
    const showsCrash = ({ state, lastState }) => [state, lastState].some((one) => one.terminated?.exitCode === 3);
    await until('the report of the crash', () => showsCrash(containerStatusOf(first(), 'app')), IN_TIME);
    box.signal('go');
    const isOver = (rollout) => isCompleted(rollout) && !rollout.status.active && rollout;
    const rollout = await until(
      'the run to end',
      () => isOver(soak.rollouts.get({ namespace: box.namespace, name })),
      RUN_IN_TIME,
    );
    const { reason } = succeededConditionOf(rollout);
    // By the end of this, a wrong stop would have been witnessed.
    await recover();
    const stopped = podsThatSaid('hook', 'term');
    soak.tally.judge('run', { where: `${box.namespace}/${name}`, cause: 'lateCrash', reason, stopped, last: 'web-0' });
    soak.restarts += stopped.length;
    await soak.rest(10_000);
  }
  return { box, round, recover };
}

/** Changes a source that an automation follows, and waits for the run. */
export async function automation(soak, sourceName) {
  const [box, source] = [await soak.sandbox(`auto-${sourceName}`), SOURCES[sourceName]];
  const change = await createSource(box, source);
  const template = pod('web', [fileReader(), container('other')], { ...SPEC, volumes: volumesOf(source) });
  const subjects = await subjectsOf(soak, box, await startWorkload(box, 'Deployment', template, REPLICAS - 1));
  await createAutomation(box, { rollout: { maxUnavailable: 2, strategy: QUICK }, historyLimit: 2 });
  await untilReady(box);
  const runOf = ({ metadata }) => Number(metadata.labels[LABEL.automationRun]);
  let runs = 0;
  return actorForAll(box, subjects, async (round) => {
    const [wanted, runsBefore] = [`value-${round}`, runs];
    await change(wanted);
    const run = await judgeRun(soak, box, subjects, (rollout) => runOf(rollout) > runsBefore, { wanted });
    const isIdle = (found) => conditionOf(found, 'Progressing')?.reason === 'Idle' && found.status.runs > runsBefore;
    runs = (await box.until(AUTOMATIONS, 'web', 'idle', isIdle, { ...IN_TIME, everyMs: 500 })).status.runs;
    const read = subjects.map((subject) => subject.instances().at(-1).read);
    soak.tally.judge('run', { ...run, cause: 'change', runs: runs - runsBefore, read, wanted });
    await soak.rest(NO_ECHO_MS);
  });
}
