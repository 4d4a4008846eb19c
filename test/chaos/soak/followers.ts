// The actors that push good and bad changes to automations, take them back, and judge each quiet state.
import { setTimeout as sleep } from 'node:timers/promises';
import { conditionOf } from '../../../src/domain/condition.ts';
import { isReady } from '../../../src/domain/pod.ts';
import { createAutomation, untilReady } from '../../support/automations.ts';
import { until } from '../../support/cluster.ts';
import { container, pod } from '../../support/pods.ts';
import { uptime } from '../../support/sandbox.ts';
import { startWorkload } from '../../support/workloads.ts';
import { isAccountedFor } from './checks.ts';
import { createSource, SOURCES, volumesOf } from './guards.ts';
import { CHECK, reloadable } from './reloads.ts';
import { dice, LATE_WORDS, NO_ECHO_MS, RUN_IN_TIME } from './soak.ts';
import { slowStarter } from './subject.ts';

const VARIABLE = [{ name: 'V', valueFrom: { configMapKeyRef: { name: 'config', key: 'v' } } }];
const valueIn = ({ text }) => /^(?:read|reload) (.*)/.exec(text)?.[1];
const podsThatSaid = (words, wanted) => [
  ...new Set(words.flatMap(({ pod: name, text }) => (text === wanted ? name : []))),
];

/** A workload with an automation. `push` writes values, and resolves to a record of what followed once all is quiet. */
async function follower(soak, name, kind, template, replicas, { source = SOURCES.configmap, replacePods } = {}) {
  const box = await soak.sandbox(name);
  const change = await createSource(box, source);
  for (const { metadata } of await startWorkload(box, kind, template, replicas))
    await box.saw('app', 'read first', { pod: metadata.name });
  const rollout = { targetRef: { kind, name: 'web' } };
  await createAutomation(box, { rollout, onConfigChange: { settleSeconds: 1, replacePods }, historyLimit: 2 });
  await untilReady(box);
  const automation = () => soak.automations.get({ namespace: box.namespace, name: 'web' });
  const livePods = () => soak.podsIn(box).filter(({ metadata }) => !metadata.deletionTimestamp);
  const readsVariable = template.spec.containers[0].env.includes(VARIABLE[0]);

  function stateFor(wanted) {
    const { stale, staleContainers = [] } = automation().status;
    const containers = livePods().map(({ metadata }) => ({
      pod: metadata.name,
      runs: box.witness({ pod: metadata.name, container: 'app' }).map(valueIn).findLast(Boolean),
      reason: staleContainers.find((one) => one.pod === metadata.name)?.reason,
    }));
    return { wanted, stale, containers, current: conditionOf(automation(), 'Current').status };
  }

  async function push(values, pauseMs = 0) {
    const [since, from, failedBefore] = [uptime(), box.witness().length, automation().status.failing?.rollout];
    let written;
    for (const value of values) [written] = await Promise.all([change(value), sleep(pauseMs)]);
    const wanted = values.at(-1);
    const isBad = wanted.startsWith('bad');
    function isQuiet() {
      const { status } = automation();
      const hasFailed = status.failing?.result && status.failing.rollout !== failedBefore;
      const isIdle = conditionOf(automation(), 'Progressing').reason === 'Idle';
      return status.sources[0].resourceVersion === written.metadata.resourceVersion && (isBad ? hasFailed : isIdle);
    }
    await until(`the automation to be done with ${wanted}`, isQuiet, RUN_IN_TIME);
    // The watches and the containers' words may lag. What stays wrong fails the checks below.
    const hasSettled = () =>
      isQuiet() &&
      isAccountedFor(stateFor(wanted)) &&
      (isBad || (soak.podsIn(box).length === replicas && livePods().every(isReady)));
    await until('the containers to agree', hasSettled, LATE_WORDS).catch(() => {});

    const [words, faults] = [box.witness().slice(from), soak.faultsSince(since)];
    const where = `${box.namespace} ${values.join(' then ')}`;
    const { status } = automation();
    soak.tally.judge('quiet', { where, ...stateFor(wanted), isBad, readsVariable, faults, status });
    return { where, wanted, words, faults, status, stopped: podsThatSaid(words, 'term') };
  }
  // After an error the content may be bad, and the next round starts from one that works.
  return { box, push, recover: () => push([`recovered-${Date.now()}`]) };
}

/** An automation that reloads. It gets good values, rejected ones, and changes that are taken back in mid-run. */
export async function reloadingAutomation(soak, sourceName) {
  const annotations = { 'check.crr-operator.dev/app': CHECK, 'reload.crr-operator.dev/app': 'SIGHUP' };
  const source = SOURCES[sourceName];
  const template = pod('web', [reloadable('app')], { annotations, volumes: volumesOf(source) });
  const { box, push, recover } = await follower(soak, `reloading-${sourceName}`, 'Deployment', template, 3, { source });
  const { below, oneIn } = dice(`reloading ${sourceName}`);
  let good = 'first';
  async function step(values, pauseMs?) {
    const { where, words, stopped } = await push(values, pauseMs);
    const read = words.flatMap((word) => valueIn(word) ?? []);
    soak.tally.judge('change', { where, cause: values[0].startsWith('bad') ? 'rejected' : 'reload', stopped, read });
    soak.reloads += read.length;
  }
  async function round(number) {
    if (number % 3 === 1) {
      await step([`bad-${number}`]);
      await step([oneIn(2) ? good : (good = `fixed-${number}`)]);
    } else if (number % 3 === 2) await step([`brief-${number}`, good], below(5000));
    else await step([(good = `value-${number}`)]);
    await soak.rest(NO_ECHO_MS);
  }
  return { box, round, recover };
}

/** An automation that restarts. A bad value crashes the program, and is then taken back. */
export async function revertedCrashes(soak) {
  const app = slowStarter('app', { env: VARIABLE }, 'say read $V; case $V in bad*) exit 3; esac');
  const { box, push, recover } = await follower(soak, 'reverted', 'StatefulSet', pod('web', [app]), 3);
  let good = 'first';
  async function round(number) {
    const { where, words, wanted, stopped, faults } = await push([`bad-${number}`]);
    const harmed = podsThatSaid(words, `read ${wanted}`);
    soak.tally.judge('change', { where, cause: 'crash', stopped, harmed, faults });
    const revert = await push([good]);
    soak.tally.judge('change', { ...revert, cause: 'revert', harmed: podsThatSaid(box.witness(), `read ${wanted}`) });
    await soak.rest(NO_ECHO_MS);
    const next = await push([(good = `value-${number}`)]);
    soak.restarts += stopped.length + next.stopped.length;
    await soak.rest(NO_ECHO_MS);
  }
  return { box, round, recover };
}

/** An automation that replaces Pods: a Deployment's only replica, or two whose file an init container renders. */
export async function replacements(soak, isRendered) {
  const rendered = { name: 'rendered', mountPath: '/rendered' };
  const volumeMounts = [{ name: 'config', mountPath: '/config' }, rendered];
  const template = isRendered
    ? pod('web', [slowStarter('app', { volumeMounts: [rendered] }, 'say read $(cat /rendered/v)')], {
        initContainers: [container('render', { command: ['cp', '/config/v', '/rendered/v'], volumeMounts })],
        volumes: [...volumesOf(SOURCES.configmap), { name: 'rendered', emptyDir: {} }],
      })
    : pod('web', [slowStarter('app', { env: VARIABLE }, 'say read $V')]);
  const [name, replicas] = isRendered ? ['rendered', 2] : ['only-replica', 1];
  const options = { replacePods: 'IfNeeded' };
  const { box, push, recover } = await follower(soak, name, 'Deployment', template, replicas, options);
  async function round(number) {
    const record = await push([`value-${number}`]);
    const started = podsThatSaid(record.words, 'start');
    soak.tally.judge('change', { ...record, cause: 'replace', started, replicas });
    soak.replacedPods += started.length;
    await soak.rest(2 * NO_ECHO_MS);
  }
  return { box, round, recover };
}
