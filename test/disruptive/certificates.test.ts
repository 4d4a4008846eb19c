import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { issueCertificate } from '../../src/webhook/certificates/issue.ts';
import { withoutFailure } from '../support/admissions.ts';
import { upgradeChart } from '../support/chart.ts';
import { kube, OPERATOR_NAMESPACE as namespace, until } from '../support/cluster.ts';
import {
  CONFIGURATIONS,
  inOperator,
  logLinesOf,
  podsOf,
  publishedBundles,
  restoreDefaults,
  untilRolledOut,
  WEBHOOK_NAME,
  WEBHOOK_PORT,
} from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { Sandbox } from '../support/sandbox.ts';

const MANAGED = { namespace, name: COMPONENT.webhook };
const OWN = { namespace, name: 'own-certificate' };
let box;

beforeAll(async () => {
  box = await Sandbox.create();
  await box.start(pod('web', [container('app')]));
});

afterAll(async () => {
  await restoreDefaults();
  await kube.delete(SECRETS, OWN);
  await box.dispose();
});

const admit = () => box.request('web', ['app'], { dryRun: true });
const serialOf = (pem) => new X509Certificate(pem).serialNumber;
const stored = async (key) => Buffer.from((await kube.get(SECRETS, MANAGED)).data[key], 'base64').toString();

/** Rejects unless the published bundle vouches for what the replica serves. */
async function servedBy({ status }) {
  const [ca] = await publishedBundles();
  const socket = connect({ host: status.podIP, port: WEBHOOK_PORT, servername: WEBHOOK_NAME, ca });
  await once(socket, 'secureConnect');
  const { serialNumber } = socket.getPeerX509Certificate();
  socket.destroy();
  return serialNumber;
}

async function served() {
  const pods = await podsOf('webhook');
  if (pods.length === 0) throw new Error('there is no webhook Pod');
  return Promise.all(pods.map(servedBy));
}

const withoutFailedAdmission = (work, alsoTry = async () => {}) =>
  withoutFailure(() => Promise.all([admit(), alsoTry()]), work);

test('replicas that start together agree on one certificate', async () => {
  const old = serialOf(await stored('tls.crt'));
  await inOperator('scale', `deployment/${COMPONENT.webhook}`, '--replicas=0');
  await until('the webhooks to go', async () => (await podsOf('webhook')).length === 0);
  await kube.patch(SECRETS, MANAGED, { data: null });
  await inOperator('scale', `deployment/${COMPONENT.webhook}`, '--replicas=2');
  await untilRolledOut();

  const serial = serialOf(await stored('tls.crt'));
  expect(serial).not.toBe(old);
  expect(await served()).toEqual([serial, serial]);
  expect(await publishedBundles()).toEqual([await stored('ca.crt')]);
  const log = await logLinesOf(await podsOf('webhook'));
  expect(log.filter((line) => line.includes('certificate written'))).toHaveLength(1);
  await until('admission', admit);
});

test('a caBundle that somebody removes is put back', async () => {
  for (const kind of CONFIGURATIONS) {
    const webhooks = [{ name: 'requests.crr-operator.dev', clientConfig: { caBundle: null } }];
    await kube.patch(kind, { name: 'crr-operator' }, { webhooks }, { type: 'strategic' });
  }
  const bundle = await stored('ca.crt');
  await until('the bundle', async () => (await publishedBundles()).every((published) => published === bundle));
  await until('admission', admit);
});

test('the certificate and its CA rotate, and no admission fails', async () => {
  await withoutFailedAdmission(async () => {
    await upgradeChart('--set', 'webhook.certificate.validitySeconds=30');
    await untilRolledOut();
  });
  const first = new X509Certificate(await stored('tls.crt'));
  const isFirstTrusted = async () => {
    const authorities = (await publishedBundles()).join('').split(/(?=-----BEGIN)/);
    return authorities.some((pem) => first.verify(new X509Certificate(pem).publicKey));
  };
  expect(await isFirstTrusted()).toBe(true);

  // The API server keeps its connections, so new ones are tried beside it.
  await withoutFailedAdmission(async () => {
    await until('the first CA to be dropped', async () => !(await isFirstTrusted()));
    await until('the rotation to end', async () => !(await kube.get(SECRETS, MANAGED)).data['next.crt']);
  }, served);
  expect(await served()).not.toContain(first.serialNumber);
});

test("one's own Secret is served, followed when it changes, and never written", async () => {
  const [first, second] = await Promise.all([0, 1].map(() => issueCertificate(WEBHOOK_NAME, Date.now(), 3_600_000)));
  const holding = ({ cert, key }, ca) => ({ stringData: { 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca } });
  await kube.create(SECRETS, { metadata: OWN, type: 'kubernetes.io/tls', ...holding(first, first.ca + second.ca) });
  await upgradeChart('--set', `webhook.certificate.source=secret,webhook.certificate.secretName=${OWN.name}`);
  await untilRolledOut();
  expect(await served()).toEqual([serialOf(first.cert), serialOf(first.cert)]);

  let secret;
  await withoutFailedAdmission(async () => {
    await kube.patch(SECRETS, OWN, holding(second, first.ca + second.ca));
    await until('the new certificate', async () =>
      (await served()).every((serial) => serial === serialOf(second.cert)),
    );
    secret = await kube.patch(SECRETS, OWN, holding(second, second.ca));
    await until('the new bundle', async () => (await publishedBundles()).every((bundle) => bundle === second.ca));
    await admit();
  });
  expect(await kube.get(SECRETS, OWN)).toEqual(secret);

  await withoutFailedAdmission(async () => {
    await kube.patch(SECRETS, OWN, { stringData: { 'tls.key': first.key } });
    await until('a complaint', async () =>
      (await logLinesOf(await podsOf('webhook'))).join().includes('needs a tls.crt'),
    );
  }, served);
});
