// An automation tells nobody a Secret's content, and is no way round RBAC or policy.
import { createHash } from 'node:crypto';
import { expect } from '@jest/globals';
import { ANNOTATION, COMPONENT, LABEL } from '../../src/api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { readingOf } from '../../src/controller/automation/reading.ts';
import { CONFIG_MAPS, PODS } from '../../src/kube/resources.ts';
import { createAutomation, firstRun, untilReady } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { refusalOf, run, until } from '../support/cluster.ts';
import { askStatus, inOperator, logLinesOf, podsOf } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { newValue, readerOf, storeSecret } from '../support/secrets.ts';
import { may, untilRefused, user } from '../support/users.ts';
import { createRollout, startWorkload, stoppedPods } from '../support/workloads.ts';

/** What the controller would store if its key were empty, as it is for a ConfigMap. */
function unkeyedDigestsOf(namespace, password) {
  const need = { kind: 'Secret', name: 'web', keys: ['password', 'data.*'], requiredKeys: [], listedLength: 0 };
  return [...readingOf(need, namespace, { metadata: {}, data: { password } }, '').digests.values()];
}

/** The starts of the value and of its plain hashes, in each common encoding. A Pod's record has ten characters of a digest. */
function giveawaysOf(namespace, value) {
  const stored = Buffer.from(value).toString('base64');
  const inputs = [value, stored, `password=${value}`, JSON.stringify({ password: stored })];
  const hashes = ['md5', 'sha1', 'sha256', 'sha512'].flatMap((algorithm) =>
    inputs.map((input) => createHash(algorithm).update(input).digest()),
  );
  const encoded = [Buffer.from(value), ...hashes].flatMap((bytes) =>
    ['hex', 'base64', 'base64url'].map((encoding) => bytes.toString(encoding)),
  );
  return [value, ...encoded, ...unkeyedDigestsOf(namespace, stored)].map((text) => text.slice(0, 10));
}

/** All that the operator has written, by where it is. */
async function writtenBy(box) {
  const pods = (await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat();
  const json = ['-o', 'json', '--show-managed-fields'];
  return {
    objects: await box.kubectl(['get', 'crra,crro,crr,pods,deployments', ...json]),
    events: await box.kubectl(['get', 'events', ...json]),
    ownObjects: await inOperator('get', 'controllerrevisions,configmaps,leases,events', ...json),
    logs: (await logLinesOf(pods)).join('\n'),
    metrics: (await Promise.all(pods.map((each) => askStatus(each, '/metrics')))).map(({ text }) => text).join(),
    status: (await crr(box, 'status crra/web')).stdout,
  };
}

scenario('it names the command that grants a Secret, recovers with it, and gives the content nowhere', async (box) => {
  const values = [newValue(), newValue()];
  await storeSecret(box, 'web', values[0]);
  await startWorkload(box, 'Deployment', readerOf('web'), 1);

  const refused = await crr(box, 'auto deploy/web --on-config-change --settle 1 --min-started 0 --canary 0');
  expect(refused).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Not ready \(SecretForbidden\).*Secret web/),
  });
  const [command] = /kubectl create rolebinding .*$/m.exec(refused.stdout);
  expect((await untilReady(box, 'False')).message).toContain(command);
  await run('sh', ['-c', command]);
  expect(await untilReady(box)).toMatchObject({ reason: 'Watching' });
  expect(await box.list(ROLLOUTS)).toEqual([]);

  // While it is suspended, the status holds what it knows of both the old and the new content.
  await box.patch(AUTOMATIONS, 'web', { spec: { suspend: true } });
  await untilReady(box);
  await storeSecret(box, 'web', values[1]);
  const pending = await box.until(AUTOMATIONS, 'web', 'a pending change', ({ status }) => status.pendingSince);
  const recordOfPod = async () => (await box.list(PODS))[0].metadata.annotations[ANNOTATION.configRecord];
  const oldRecord = await until("the Pod's record", recordOfPod);
  await box.patch(AUTOMATIONS, 'web', { spec: { suspend: false } });
  expect(await firstRun(box)).toMatchObject({ succeeded: 1 });
  const read = () => run('cat', [`${box.dir}/read`]);
  await until('the new content', async () => (await read()) === `${values[1]} ${values[1]}\n`);
  await until('the new record', async () => (await recordOfPod()) !== oldRecord);

  const places = {
    oldRecord,
    ...(await writtenBy(box)),
    pending: JSON.stringify(pending),
    plugin: refused.stdout + refused.stderr,
  };
  const giveaways = values.flatMap((value) => giveawaysOf(box.namespace, value));
  const leaksIn = (text) => giveaways.filter((giveaway) => text.includes(giveaway));
  expect(leaksIn(await box.kubectl(['get', 'secret', 'web', '-o', 'json']))).not.toEqual([]);
  for (const [place, text] of Object.entries(places)) {
    expect({ place, isRead: text.length > 0, leaks: leaksIn(text) }).toEqual({ place, isRead: true, leaks: [] });
  }
});

/** Resolves to the client of the automation's creator, once it follows the ConfigMap of a running Pod. */
async function startAsDeveloper(box) {
  await box.create(CONFIG_MAPS, { metadata: { name: 'web' }, data: { setting: 'old' } });
  const template = pod('web', [container('app', { envFrom: [{ configMapRef: { name: 'web' } }] })]);
  const [client] = await Promise.all([
    user(box, 'developer', { groups: ['team'] }),
    startWorkload(box, 'Deployment', template, 1),
  ]);
  await createAutomation(box, { client });
  await box.until(AUTOMATIONS, 'web', 'its source', ({ status }) => status.sources?.length > 0);
  return client;
}

/** Changes the ConfigMap, and resolves to the reason why no run starts. */
async function refusedRun(box) {
  await box.patch(CONFIG_MAPS, 'web', { data: { setting: 'new' } });
  const { reason, message } = await untilReady(box, 'False');
  expect([reason, await box.list(ROLLOUTS), stoppedPods(box)]).toEqual(['RunRefused', [], []]);
  return message;
}

async function expectRunAfterTakeOver(box) {
  await user(box, 'successor');
  await box.kubectl(['--as', 'successor', 'annotate', 'crra/web', `${ANNOTATION.requestedBy}-`]);
  const { metadata, succeeded } = await firstRun(box);
  expect([metadata.annotations[ANNOTATION.requestedBy], succeeded]).toEqual(['successor', 1]);
  for (const label of [LABEL.automationUid, LABEL.automationRun]) {
    const relabel = box.patch(ROLLOUTS, metadata.name, { metadata: { labels: { [label]: '2' } } });
    expect((await refusalOf(relabel)).message).toContain(`label ${label} is fixed`);
  }
}

policyScenario("a policy that is made later stops its creator's runs", async (box, addPolicy) => {
  const client = await startAsDeveloper(box);
  const policy = await addPolicy({ subjects: { groups: ['team'] }, rules: { protectedContainers: ['app'] } });
  await untilRefused(() => createRollout(box, { client, dryRun: true }), policy);
  expect(await refusedRun(box)).toContain(`policy ${policy}, rule protectedContainers`);
  await expectRunAfterTakeOver(box);
});

scenario('a creator who has lost their rights restarts nothing, until someone takes over', async (box) => {
  const client = await startAsDeveloper(box);
  await box.kubectl(['delete', 'rolebinding', 'developer']);
  await until('the rights to go', async () => !(await may(client, 'create', ROLLOUTS, box.namespace)));
  expect(await refusedRun(box)).toContain('"developer" may not create');
  await expectRunAfterTakeOver(box);
});
