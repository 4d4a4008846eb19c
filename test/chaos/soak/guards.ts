// The actors that ask for what the operator must refuse, and for restarts that follow a change of configuration.
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../../../src/api/names.ts';
import { REQUESTS } from '../../../src/api/resources.ts';
import { isCompleted } from '../../../src/domain/request.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../../../src/kube/resources.ts';
import { until, withToken } from '../../support/cluster.ts';
import { allowSecrets, base64, configOf } from '../../support/config.ts';
import { wasStopped } from '../../support/faults-witness.ts';
import { daemonOn, inOperator } from '../../support/operator.ts';
import { container, execHook, pod, shell } from '../../support/pods.ts';
import { onNode } from './requests.ts';
import { dice, IN_TIME, persist } from './soak.ts';
import { actorFor, commandOf, Subject } from './subject.ts';

/** Each source is named `config` and has the key `v`. */
export const SOURCES = {
  configmap: { kind: CONFIG_MAPS, encode: String, ref: 'configMapKeyRef', volume: { configMap: { name: 'config' } } },
  secret: { kind: SECRETS, encode: base64, ref: 'secretKeyRef', volume: { secret: { secretName: 'config' } } },
};

/** Resolves to a function that sets the key, or removes it if given no value. */
export async function createSource(box, { kind, encode }) {
  await allowSecrets(box);
  await box.create(kind, { metadata: { name: 'config' }, data: { v: encode('first') } });
  return (value?) =>
    persist('a change', () => box.patch(kind, 'config', { data: { v: value ? encode(value) : null } }));
}

export const fileReader = () =>
  container('app', { onStart: 'say read $(cat /config/v)', volumeMounts: [{ name: 'config', mountPath: '/config' }] });
export const volumesOf = ({ volume }) => [{ name: 'config', ...volume }];

/** Changes a mounted source and at once restarts its container. */
export async function changedFiles(soak, index, sourceName) {
  const [box, source] = [await soak.sandbox(`file-${sourceName}`), SOURCES[sourceName]];
  const change = await createSource(box, source);
  const manifest = pod('web', [fileReader()], { ...onNode(index), volumes: volumesOf(source) });
  const subject = await Subject.start(soak, box, manifest);
  const { oneIn } = dice(`file ${sourceName}`);
  return actorFor(subject, async (round) => {
    const wanted = `value-${round}`;
    await change(wanted);
    await subject.restart(`round-${round}`, ['app'], { requireCurrentConfig: oneIn(2) }, { wanted });
  });
}

/** Asks for a restart while a variable's key is missing, and again once it is back. */
export async function missingKeys(soak, index, sourceName) {
  const [box, source] = [await soak.sandbox(`key-${sourceName}`), SOURCES[sourceName]];
  const change = await createSource(box, source);
  const env = [{ name: 'V', valueFrom: { [source.ref]: { name: 'config', key: 'v' } } }];
  const subject = await Subject.start(soak, box, pod('web', [container('app', { env })], onNode(index)));
  return actorFor(subject, async (round) => {
    const name = `missing-${round}`;
    const isDecided = () => isCompleted(subject.peek(name) ?? {}) || wasStopped(subject.instances()[0]);
    await change();
    try {
      await subject.ask(name, ['app']);
      await until(`${name} to be decided`, () => isDecided() && configOf(subject.peek(name)), IN_TIME);
    } finally {
      await change(`value-${round}`);
    }
    // The promise covers what the operator can tell, and it cannot while the API server is out of reach.
    const wasBlind = soak.faultsSince(subject.since).some(({ hidesApi }) => hidesApi);
    if (wasBlind && configOf(subject.peek(name)).reason === 'ReadFailed') {
      soak.say(`${box.namespace}/${name} could not read its source, and went on`);
      return subject.judge(await subject.ended(name));
    }
    await subject.ended(name, ['ConfigMissing']);
    await subject.judge(undefined, { why: 'configMissing' });
    await subject.restart(`mended-${round}`, ['app']);
    await sleep(3000);
  });
}

/** Resolves to whether the call went through. An error other than the expected refusal is tried again. */
function isAccepted(what, call, refusal) {
  const refused = (error) => (error.message.includes(refusal) ? false : Promise.reject(new Error(error.message)));
  return persist(what, () => call().then(() => true, refused));
}

/**
 * Sends a request with a hook that is not the Pod's, one for a reload command that the Pod was not created with, and a
 * report on this Pod from the other node's daemon.
 */
export async function forgeries(soak, index) {
  const box = await soak.sandbox('forgery');
  const subject = await Subject.start(
    soak,
    box,
    pod('web', [container('app', { lifecycle: execHook() })], onNode(index)),
  );
  const annotations = { 'reload.crr-operator.dev/app': commandOf(shell('say forged')) };
  await box.patch(PODS, 'web', { metadata: { annotations } });
  async function reportFromOtherNode(name) {
    const { metadata } = await daemonOn(onNode(index + 1).nodeName);
    const bound = ['--bound-object-kind=Pod', `--bound-object-name=${metadata.name}`, '--duration=10m'];
    const client = withToken((await inOperator('create', 'token', COMPONENT.daemon, ...bound)).trim());
    const status = { stopReports: [{ name: 'app', phase: 'Waiting', message: 'from another node' }] };
    await box.patch(REQUESTS, name, { status }, { client, subresource: 'status' }).finally(() => client.close());
  }
  return actorFor(subject, async (round) => {
    const name = `round-${round}`;
    const withHook = () => box.request('web', [{ name: 'app', preStop: shell('say forged') }]);
    const hook = await isAccepted('an answer to a forged hook', withHook, "it differs from the Pod's");
    soak.tally.judge('forgery', { what: 'hook', round, isAccepted: hook });
    await subject.ask(`reload-${round}`, [{ name: 'app', reload: {} }], { skipBackOff: undefined });
    await subject.ended(`reload-${round}`, ['ReloadFailed']);
    soak.tally.judge('forgery', { what: 'annotation', round, isAccepted: box.story('app').includes('forged') });
    await subject.restart(name, ['app']);
    const report = await isAccepted('an answer to a report', () => reportFromOtherNode(name), 'the node in its token');
    soak.tally.judge('forgery', { what: 'report', round, isAccepted: report });
    await sleep(10_000);
  });
}
