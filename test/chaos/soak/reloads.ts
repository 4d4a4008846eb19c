// The actor that asks for checks and reloads of one Pod's containers.
import { setTimeout as sleep } from 'node:timers/promises';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import { until } from '../../support/cluster.ts';
import { container, pod, shell } from '../../support/pods.ts';
import { createSource, SOURCES, volumesOf } from './guards.ts';
import { onNode } from './requests.ts';
import { dice, LATE_WORDS } from './soak.ts';
import { actorFor, commandOf, Subject } from './subject.ts';

const sayFile = (word) => `read v </config/v; say ${word} $v`;

/** Says "check VALUE", and rejects a value that begins with "bad". */
export const CHECK = commandOf(shell(`${sayFile('check')}; case $v in bad*) exit 1; esac`));

/** Says "read VALUE" once it listens for signals, and "reload VALUE" for each. */
export function reloadable(name) {
  // The usual loop would leave one more process behind for each signal.
  const onStart = `trap '${sayFile('reload')}' HUP USR1; ${sayFile('read')}; sleep 86400 & while :; do wait $!; done`;
  return container(name, { onStart, volumeMounts: [{ name: 'config', mountPath: '/config' }] });
}

/** The three ways: a declared signal, a declared command, and a signal in the request. Only `app` has a check. */
const RELOADS = { app: {}, worker: {}, proxy: { signal: 'SIGUSR1' } };
const NAMES = Object.keys(RELOADS);
const annotations = {
  'check.crr-operator.dev/app': CHECK,
  'reload.crr-operator.dev/app': 'SIGHUP',
  'reload.crr-operator.dev/worker': commandOf(shell(sayFile('reload'))),
};

export async function reloads(soak, index, sourceName) {
  const [box, source] = [await soak.sandbox(`reload${index}`), SOURCES[sourceName]];
  const change = await createSource(box, source);
  const manifest = pod('web', NAMES.map(reloadable), { ...onNode(index), annotations, volumes: volumesOf(source) });
  const subject = await Subject.start(soak, box, manifest);
  for (const name of NAMES) await box.saw(name, 'read first');
  const { oneIn, shuffled, below } = dice(`reload ${index}`);
  let wanted = 'first';
  let judged = box.witness().length;

  async function round(number) {
    // A reload costs the machine little, so unchecked they would make up most of the soak.
    while (soak.reloads > soak.restarts && !soak.isOver) await sleep(500);
    const [name, isBad, isRestart] = [`round-${number}`, oneIn(8), oneIn(8)];
    if (isBad || wanted.startsWith('bad') || oneIn(2)) await change((wanted = `${isBad ? 'bad' : 'value'}-${number}`));
    const names = isRestart ? ['app'] : isBad || oneIn(2) ? NAMES : shuffled(NAMES).slice(below(NAMES.length));
    const reloading = names.map((one) => ({ name: one, reload: RELOADS[one] }));
    const strategy = { requireCurrentConfig: true, ...(!isRestart && { skipBackOff: undefined }) };
    await subject.ask(name, isRestart ? names : reloading, { ...strategy, orderedRecreate: oneIn(4) });
    const request = await subject.ended(name, [isBad ? 'ConfigRejected' : isRestart ? 'Recreated' : 'Reloaded']);
    const { reason } = succeededConditionOf(request);
    const faults = soak.faultsSince(subject.since);
    await subject.judge(reason === 'Recreated' ? request : undefined, { wanted });

    const hasReloaded = (one) =>
      box
        .witness()
        .slice(judged)
        .some(({ container: own, text }) => own === one && text.startsWith('reload'));
    // One that stays silent fails the checks below.
    if (reason === 'Reloaded') await until('their words', () => names.every(hasReloaded), LATE_WORDS).catch(() => {});
    const words = box.witness().slice(judged);
    judged += words.length;
    for (const one of NAMES) {
      const read = words.flatMap(({ container: own, text }) => (own === one && /^reload (.*)/.exec(text)?.[1]) || []);
      const isAsked = !isRestart && names.includes(one);
      soak.tally.judge('reload', { where: `${box.namespace}/${name} ${one}`, reason, isAsked, read, wanted, faults });
      soak.reloads += Math.min(1, read.length);
    }
    const said = words.map(({ text }) => text);
    if (names.includes('app')) soak.tally.judge('check', { where: `${box.namespace}/${name}`, said, wanted, isBad });
  }
  const actor = actorFor(subject, round);
  return { ...actor, recover: () => actor.recover().then(() => (judged = box.witness().length)) };
}
