// Every request checks its configuration. The tests judge by what each container read at its start.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import { describe, expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { volumeDigest } from '../../src/domain/config-digest.ts';
import { Informer } from '../../src/kube/informer.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../../src/kube/resources.ts';
import { crr, grant } from '../support/cli.ts';
import { connection, kube, kubectl, OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
import {
  allowSecrets,
  base64,
  configOf,
  FLAWLESS,
  MOUNTS,
  reader,
  readings,
  restartAfterChanges,
  startReader,
} from '../support/config.ts';
import { inService } from '../support/faults-witness.ts';
import { logLinesOf, podsOf } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { refuseStatusWrites } from '../support/refusals.ts';
import { scenario } from '../support/scenario.ts';

const REQUIRED = { requireCurrentConfig: true };
const FOLDER = { volume: { configMap: { name: 'settings' } } };
const SECRET_FOLDER = { volume: { secret: { secretName: 'settings' } } };
const variables = (ref) => ({ read: 'echo $v', fields: { envFrom: [{ [ref]: { name: 'settings' } }] } });

const createSettings = (box, v) => box.create(CONFIG_MAPS, { metadata: { name: 'settings' }, data: { v } });
const changeSettings = (box, data) => box.patch(CONFIG_MAPS, 'settings', { data });
const createSecret = (box, v, fields?) =>
  box.create(SECRETS, { metadata: { name: 'settings' }, stringData: { v }, ...fields });
const untilReason = (box, { metadata }, reason) =>
  box.until(REQUESTS, metadata.name, reason, (request) => succeededConditionOf(request)?.reason === reason);

scenario('a restart right after a change reads the new file, however it is mounted', async (box) => {
  await allowSecrets(box);
  const all = Object.keys(MOUNTS).map((name, index) =>
    restartAfterChanges(box, name, `node${1 + (index % 2)}`, [{}, REQUIRED]),
  );
  expect((await Promise.all(all)).flat()).toMatchObject(Array(2 * all.length).fill(FLAWLESS));
});

scenario('a container whose variables lack their ConfigMap is not stopped, unless that is forced', async (box) => {
  await createSettings(box, 'old');
  await startReader(box, 'web', { ...variables('configMapRef'), gated: true });
  expect(await crr(box, 'restart web --dry-run=server')).toMatchObject({ code: 0 });
  await box.delete(CONFIG_MAPS, 'settings');

  const dryRun = await crr(box, 'restart web --dry-run=server');
  expect(dryRun.stdout).toContain('ConfigMissing: ConfigMap "settings" does not exist');
  expect(dryRun.code).not.toBe(0);
  expect((await crr(box, 'doctor web')).stdout).toMatch(/fail +container app +refused: ConfigMissing: .*keep the Pod/);
  for (const strategy of [{ unreadyGracePeriodSeconds: 5 }, { ...REQUIRED, forceRecreate: true }]) {
    const request = await box.restart('web', ['app'], { strategy });
    expect(request.verdict).toMatchObject({ status: 'False', reason: 'ConfigMissing' });
    expect(configOf(request)).toMatchObject({ status: 'False', message: expect.stringContaining('"settings"') });
    expect(request.status.drainStartTime).toBeUndefined();
  }
  expect(box.story('app')).toEqual(['start', 'read old']);

  const forced = await box.request('web', ['app'], { strategy: { forceRecreate: true } });
  await box.saw('app', 'exit');
  expect(configOf(await box.get(REQUESTS, forced.metadata.name)).reason).toBe('ConfigMissing');
});

scenario('a renamed key under items is told, and with requireCurrentConfig nothing is stopped', async (box) => {
  await createSettings(box, 'old');
  await startReader(box, 'web', { volume: { configMap: { name: 'settings', items: [{ key: 'v', path: 'v' }] } } });
  await changeSettings(box, { v: null, renamed: 'new' });
  const cause = 'ConfigMap "settings" has no key "v"';

  const { verdict } = await box.restart('web', ['app'], { strategy: REQUIRED });
  expect(verdict).toMatchObject({ reason: 'ConfigNotDelivered', message: expect.stringContaining(cause) });
  expect(box.story('app')).toEqual(['start', 'read old']);

  const { code, stdout } = await crr(box, 'restart web --min-started 0s');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Succeeded: .*, but .*has no key "v".*restore it/)]);
  expect(await readings(box, 'web', 2)).toEqual(['old', 'old']);
  const restarted = (await box.list(REQUESTS)).find((request) => succeededConditionOf(request).status === 'True');
  expect(configOf(restarted)).toMatchObject({ status: 'False', reason: 'VolumeSourceMissing' });
  expect((await box.event('web', 'ConfigNotCurrent')).message).toContain(cause);
});

describe('a key that a subPath names', () => {
  const options = { ...FOLDER, mount: { subPath: 'v' }, read: 'cat /config || echo a folder' };
  const GONE = { reason: 'ConfigMissing', message: expect.stringContaining('has no "v"') };

  scenario('is missed before the container gets an empty folder in its place', async (box) => {
    await createSettings(box, 'old');
    await startReader(box, 'web', options);
    await changeSettings(box, { v: null, renamed: 'new' });
    expect((await box.restart('web', ['app'])).verdict).toMatchObject(GONE);
    const dryRun = await crr(box, 'restart web --dry-run=server');
    expect(dryRun).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('ConfigMissing: volume config has no "v"'),
    });
    expect(box.story('app')).toEqual(['start', 'read old']);

    await changeSettings(box, { v: 'new' });
    expect(configOf(await box.restart('web', ['app'], { strategy: REQUIRED })).status).toBe('True');
    expect(await readings(box, 'web', 2)).toEqual(['old', 'new']);
  });

  scenario('is missed behind a subPathExpr that only the node can resolve', async (box) => {
    await allowSecrets(box);
    await createSettings(box, 'old');
    await changeSettings(box, { which: 'v', other: '' });
    await createSecret(box, 'old');
    const by = (env, more?) => ({ ...options, mount: { subPathExpr: '$(K)' }, fields: { env }, ...more });
    const nested = Object.entries({ A: 'v', K: '$(A)' }).map(([name, value]) => ({ name, value }));
    const pods = Object.entries({
      map: by([{ name: 'K', valueFrom: { configMapKeyRef: { name: 'settings', key: 'which' } } }]),
      secret: by(nested, SECRET_FOLDER),
    });
    const restartAll = () => Promise.all(pods.map(async ([name]) => (await box.restart(name, ['app'])).verdict));
    await Promise.all(pods.map(([name, fields]) => startReader(box, name, fields)));
    await changeSettings(box, { other: null });
    expect(await restartAll()).toMatchObject(Array(2).fill({ reason: 'Recreated' }));

    await changeSettings(box, { v: null });
    await box.patch(SECRETS, 'settings', { data: { v: null } });
    const message = expect.stringContaining('has lost the key that container app mounts by subPathExpr');
    expect(await restartAll()).toMatchObject(Array(2).fill({ reason: 'ConfigMissing', message }));
    for (const [name] of pods) expect(await readings(box, name, 2)).toEqual(['old', 'old']);
  });

  scenario('is missed when its optional source is deleted, unless the container has run without it', async (box) => {
    await createSettings(box, 'old');
    await startReader(box, 'web', { ...options, volume: { configMap: { name: 'settings', optional: true } } });
    await startReader(box, 'without', { ...options, volume: { configMap: { name: 'never', optional: true } } });
    await box.delete(CONFIG_MAPS, 'settings');
    const requests = await Promise.all(['web', 'without'].map((name) => box.restart(name, ['app'])));
    expect(requests.map(({ verdict }) => verdict)).toMatchObject([GONE, { reason: 'Recreated' }]);
    expect(box.story('app', 'web')).toEqual(['start', 'read old']);
  });

  scenario('is missed in a Secret that the operator may not read', async (box) => {
    await createSecret(box, 'old');
    const web = reader('web', { ...options, ...SECRET_FOLDER });
    web.spec.containers[0].volumeMounts.push({ name: 'config', mountPath: '/whole' });
    await box.start(web);
    expect((await box.restart('web', ['app'])).verdict.reason).toBe('Recreated');
    await box.patch(SECRETS, 'settings', { data: { v: null }, stringData: { renamed: 'new' } });
    // The request gives the kubelet 2 s to remove the file, which a busy test node may miss.
    await until('the file to go', async () => {
      await box.patch(PODS, 'web', { metadata: { annotations: { prompt: String(Date.now()) } } });
      return !(await box.kubectl(['exec', 'web', '--', 'ls', '/whole/..data/'])).split('\n').includes('v');
    });
    expect((await box.restart('web', ['app'])).verdict).toMatchObject(GONE);
    expect(await readings(box, 'web', 2)).toEqual(['old', 'old']);
  });

  scenario('may never have existed, and is not called current if it comes too late', async (box) => {
    await box.create(CONFIG_MAPS, { metadata: { name: 'settings' }, data: { other: '' } });
    await startReader(box, 'web', options);
    const restart = (strategy) => box.restart('web', ['app'], { strategy: { skipBackOff: true, ...strategy } });
    expect((await restart({})).verdict.reason).toBe('Recreated');

    await changeSettings(box, { v: 'new' });
    const remedy = expect.stringContaining('replace the Pod');
    expect((await restart(REQUIRED)).verdict).toMatchObject({ reason: 'ConfigNotDelivered', message: remedy });
    expect(configOf(await restart({}))).toMatchObject({ status: 'False', reason: 'SubPathHidden' });
    expect(await readings(box, 'web', 3)).toEqual(Array(3).fill('a folder'));
  });
});

scenario('a mount that is nested over a folder of items hides no key', async (box) => {
  await createSettings(box, 'old');
  const items = ['v', 'dir/v'].map((path) => ({ key: 'v', path }));
  const web = reader('web', { volume: { configMap: { name: 'settings', items } } });
  web.spec.volumes.push({ name: 'nested', emptyDir: {} });
  web.spec.containers[0].volumeMounts.push({ name: 'nested', mountPath: '/config/dir' });
  await box.start(web);
  expect(configOf(await box.restart('web', ['app'], { strategy: REQUIRED })).reason).toBe('FilesCurrent');
});

scenario('a value that is not UTF-8 is not called stale', async (box) => {
  // Only protobuf can store one. A field is its tag, its length and its bytes.
  const field = (number, ...parts) => {
    const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from([number * 8 + 2, bytes.length]), bytes]);
  };
  const object = [field(1, field(1, 'settings')), field(2, field(1, 'v'), field(2, 'caf', [0xe9]))];
  const body = Buffer.concat([
    Buffer.from('k8s\0'),
    field(1, field(1, 'v1'), field(2, 'ConfigMap')),
    field(2, ...object),
  ]);
  const { server, credentials } = connection();
  const headers = { 'content-type': 'application/vnd.kubernetes.protobuf' };
  const url = `${server}/api/v1/namespaces/${box.namespace}/configmaps`;
  const [response] = await once(
    https.request(url, { method: 'POST', headers, ...credentials() }).end(body),
    'response',
  );
  expect(response.resume().statusCode).toBe(201);
  await startReader(box, 'web', FOLDER);
  const request = await box.restart('web', ['app'], { strategy: REQUIRED });
  expect([request.verdict.reason, configOf(request).reason]).toEqual(['Recreated', 'NotUTF8']);
  expect(request.status.warnings).toMatchObject([{ reason: 'ConfigNotChecked' }]);
});

describe('an immutable Secret that was made anew is told, with the remedy', () => {
  for (const [way, options] of Object.entries({ variables: variables('secretRef'), files: SECRET_FOLDER })) {
    scenario(`as ${way}`, async (box) => {
      await Promise.all([allowSecrets(box), createSecret(box, 'old', { immutable: true })]);
      await startReader(box, 'web', options);
      // Creation times are whole seconds.
      const { metadata } = await box.get(PODS, 'web');
      await until('the next second', () => Date.now() > Date.parse(metadata.creationTimestamp) + 1000);
      await box.delete(SECRETS, 'settings');
      await createSecret(box, 'new', { immutable: true });

      const remedy = expect.stringContaining('give it a new name');
      const refused = await box.restart('web', ['app'], { strategy: REQUIRED });
      expect(refused.verdict).toMatchObject({ reason: 'ConfigNotDelivered', message: remedy });
      const request = await box.restart('web', ['app']);
      expect(request.verdict).toMatchObject({ reason: 'Recreated', message: remedy });
      expect(configOf(request)).toMatchObject({ status: 'False', reason: 'ImmutableReplaced' });
      expect(await readings(box, 'web', 2)).toEqual(['old', 'old']);
    });
  }
});

scenario('without the right to a Secret it prints the command that grants it, and that command works', async (box) => {
  await createSecret(box, 'old');
  await startReader(box, 'web', SECRET_FOLDER);
  const { code, stdout } = await crr(box, 'restart web --min-started 0s');
  expect(code).toBe(0);
  expect((await box.list(REQUESTS)).map(configOf)).toMatchObject([{ status: 'Unknown', reason: 'Forbidden' }]);

  // The namespace's own admin can run it.
  await box.kubectl(['create', 'rolebinding', 'admin', '--clusterrole=admin', '--user=owner']);
  await until('the admin', () => box.kubectl(['auth', 'can-i', 'get', 'secrets', '--as=owner']));
  await allowSecrets(box, `${/kubectl create rolebinding .*/.exec(stdout)[0]} --as=owner`);
  await box.patch(SECRETS, 'settings', { stringData: { v: 'new' } });
  const request = await box.restart('web', ['app'], { strategy: { skipBackOff: true } });
  expect(configOf(request)).toMatchObject({ status: 'True', reason: 'FilesCurrent' });
  expect(await readings(box, 'web', 3)).toEqual(['old', 'old', 'new']);
});

scenario('files that their owner may not read are not called current', async (box) => {
  await createSettings(box, 'old');
  await startReader(box, 'web', { volume: { configMap: { name: 'settings', defaultMode: 0o040 } } });
  const request = await box.restart('web', ['app'], { strategy: REQUIRED });
  expect([request.verdict.reason, configOf(request).reason]).toEqual(['Recreated', 'FilesUnreadable']);
});

scenario('the dry run of a user who may not read a Secret says so, whether or not it exists', async (box) => {
  await createSecret(box, 'old');
  await startReader(box, 'web', variables('secretRef'));
  await grant(box, 'dev', [
    [['get', 'list'], PODS],
    [['create', 'get', 'list', 'watch'], REQUESTS],
  ]);
  const before = await crr(box, 'restart web --dry-run=server --as dev');
  expect(before).toMatchObject({ code: 0, stdout: expect.stringContaining('not checked Secret "settings"') });
  await box.delete(SECRETS, 'settings');
  expect(await crr(box, 'restart web --dry-run=server --as dev')).toEqual(before);
});

describe('during the drain', () => {
  /** The end of the drain is refused until the change is made, so the change comes in time on any machine. */
  async function drainWith(box, options, change) {
    await createSettings(box, 'old');
    await startReader(box, 'web', { ...options, gated: true });
    const lift = await refuseStatusWrites(box, { drain: 'has(object.status.drainEndTime)' });
    const request = await box.request('web', ['app'], { name: 'drain', strategy: { unreadyGracePeriodSeconds: 2 } });
    try {
      expect(configOf(await untilReason(box, request, 'Draining')).status).toBe('True');
      await change();
    } finally {
      await lift();
    }
    return box.settled(request);
  }

  scenario('a change still reaches the replacement', async (box) => {
    const options = { ...FOLDER, mount: { subPath: 'v' }, read: 'cat /config' };
    const request = await drainWith(box, options, () => changeSettings(box, { v: 'new' }));
    expect([request.verdict.reason, configOf(request).status, request.status.warnings]).toEqual([
      'Recreated',
      'True',
      undefined,
    ]);
    expect(await readings(box, 'web', 2)).toEqual(['old', 'new']);
  });

  scenario('a deletion spares the container, and the Pod returns to service', async (box) => {
    const request = await drainWith(box, variables('configMapRef'), () => box.delete(CONFIG_MAPS, 'settings'));
    expect(request.verdict.reason).toBe('ConfigMissing');
    await inService(box, 'web');
    expect(box.story('app')).toEqual(['start', 'read old']);
  });
});

scenario('a container that crashes on a bad file is repaired by the fix', async (box) => {
  await createSettings(box, 'bad');
  await box.createPod(reader('web', { ...FOLDER, andThen: '[ $v = good ] || exit 1' }));
  await box.until(PODS, 'web', 'a second crash', ({ status: { containerStatuses } }) =>
    containerStatuses.some(({ restartCount, state }) => restartCount > 0 && !state.running),
  );
  await changeSettings(box, { v: 'good' });
  const request = await box.restart('web', ['app'], {
    strategy: { ...REQUIRED, skipBackOff: true, minStartedSeconds: 1 },
  });
  expect([request.verdict.reason, configOf(request).status]).toEqual(['Recreated', 'True']);
  expect(box.story('app').at(-1)).toBe('read good');
});

describe('an instance that started on the old file while the request was queued', () => {
  async function queueBehindRestart(box, strategy) {
    await createSettings(box, 'old');
    await startReader(box, 'web', FOLDER);
    const ahead = await box.request('web', ['app'], { name: 'a', strategy: { unreadyGracePeriodSeconds: 3600 } });
    await untilReason(box, ahead, 'Draining');
    const request = await box.request('web', ['app'], { name: 'b', strategy: { ...strategy, skipBackOff: true } });
    await box.kubectl(['exec', 'web', '--', 'kill', '1']).catch(() => {});
    await readings(box, 'web', 2);
    await changeSettings(box, { v: 'new' });
    await box.delete(REQUESTS, 'a');
    return box.settled(request);
  }

  scenario('is not called current', async (box) => {
    const request = await queueBehindRestart(box, {});
    expect(configOf(request)).toMatchObject({ status: 'Unknown', reason: 'ReplacedMeanwhile' });
    expect(await readings(box, 'web', 2)).toEqual(['old', 'old']);
  });

  scenario('is restarted with requireCurrentConfig', async (box) => {
    const request = await queueBehindRestart(box, REQUIRED);
    expect([request.verdict.reason, configOf(request).status]).toEqual(['Recreated', 'True']);
    expect(await readings(box, 'web', 3)).toEqual(['old', 'old', 'new']);
  });
});

/** Runs the body, and resolves to every version of a request that the sandbox held meanwhile. */
async function requestVersions({ namespace }, body) {
  const versions = [];
  const informer = new Informer(kube, REQUESTS, { namespace, onError() {} });
  await informer.start();
  informer.onChange((request) => request && versions.push(request));
  try {
    await body();
    await until('the last version', () => versions.at(-1).status.phase === 'Completed');
  } finally {
    informer.stop();
  }
  return versions;
}

scenario('a container that uses no source is not checked, and one with current files prompts nothing', async (box) => {
  await createSettings(box, 'old');
  const { spec } = reader('web', FOLDER);
  const containers = [...spec.containers, container('plain')];
  await box.start(pod('web', containers, { volumes: spec.volumes, automountServiceAccountToken: true }));
  const versions = await requestVersions(box, () => box.restart('web', ['plain']));
  expect(JSON.stringify(versions.map(({ status }) => status))).not.toMatch(/config/i);

  const request = await box.restart('web', ['app']);
  expect(configOf(request).reason).toBe('FilesCurrent');
  expect((await box.get(PODS, 'web')).metadata.annotations[ANNOTATION.nudge]).toBeUndefined();
});

scenario("no object, event or log holds a Secret's content, or a hash that a guess could be tested on", async (box) => {
  const values = [1, 2].map(() => randomBytes(12).toString('hex'));
  await Promise.all([allowSecrets(box), createSecret(box, values[0])]);
  const env = [{ name: 'v', valueFrom: { secretKeyRef: { name: 'settings', key: 'v' } } }];
  await startReader(box, 'web', { ...SECRET_FOLDER, fields: { env } });
  const outputs = [];
  const versions = await requestVersions(box, async () => {
    await box.patch(SECRETS, 'settings', { stringData: { v: values[1] } });
    outputs.push(await crr(box, 'restart web --min-started 0s'));
    await box.restart('web', ['app'], { strategy: { skipBackOff: true } });
    await box.patch(SECRETS, 'settings', { data: { v: null }, stringData: { renamed: values[1] } });
    outputs.push(await crr(box, 'restart web --dry-run=server'), await crr(box, 'restart web'));
  });
  expect(await readings(box, 'web', 3)).toEqual([values[0], values[1], values[1]]);
  await box.event('web', 'ConfigMissing');

  // Two requests saw the same file, and no two reports show that.
  const reports = new Map(
    versions.flatMap(({ status: { configReport: report } }) => (report ? [[report.publicKey, report]] : [])),
  );
  expect(reports.size).toBeGreaterThanOrEqual(2);
  expect(new Set(reports.values().map(({ volumes }) => volumes[0].digest)).size).toBe(reports.size);

  const operatorPods = (await Promise.all(['webhook', 'controller', 'daemon'].map(podsOf))).flat();
  const visible = [
    JSON.stringify([versions, outputs]),
    await box.kubectl(['get', 'pods,events,configmaps,crr,crro', '-o', 'json', '--show-managed-fields']),
    await kubectl(['-n', OPERATOR_NAMESPACE, 'get', 'events,configmaps,leases,controllerrevisions', '-o', 'json']),
    ...(await logLinesOf(operatorPods)),
  ].join('\n');
  expect(visible).toContain(`"request":"${box.namespace}/`);
  const hashes = (text) =>
    ['md5', 'sha1', 'sha256', 'sha512'].map((algorithm) => createHash(algorithm).update(text).digest());
  for (const value of values) {
    const ofVolume = volumeDigest(new Map([['v', hashes(value)[2].toString('base64')]]));
    const forms = [Buffer.from(value), Buffer.from(ofVolume, 'base64'), ...hashes(value), ...hashes(base64(value))];
    const beginnings = forms.flatMap((bytes) =>
      ['hex', 'base64', 'base64url'].map((as) => bytes.toString(as).slice(0, 12)),
    );
    expect([value, ...beginnings].filter((text) => visible.includes(text))).toEqual([]);
  }
});
