// Debian's nginx gets a new certificate in place, as in examples/tls-server.yaml.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect } from '@jest/globals';
import { ANNOTATION, CONDITION } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { firstRun, grantSecrets } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { run, until } from '../support/cluster.ts';
import { loadImage } from '../support/images.ts';
import { underLoad } from '../support/load.ts';
import { scenario } from '../support/scenario.ts';
import { readyPods, restartCounts } from '../support/workloads.ts';

const HOST = 'web.test';

/** Resolves to a self-signed certificate, and a function that stores it in the Secret web-tls. */
async function issue(box, name) {
  const [cert, key] = [`${box.dir}/${name}.crt`, `${box.dir}/${name}.key`];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`.split(' ');
  await run('openssl', [...request, '-addext', `subjectAltName=DNS:${HOST}`, '-out', cert, '-keyout', key]);
  const create = ['create', 'secret', 'tls', 'web-tls', '--cert', cert, '--key', key, '--dry-run=client', '-o', 'yaml'];
  const input = await box.kubectl(create);
  return { pem: readFileSync(cert), store: () => box.kubectl(['apply', '-f', '-'], { input }) };
}

/** Resolves to "POD CERTIFICATE". Each call is a new connection, with a full handshake that must verify. */
async function call(host, ca) {
  const options = { host, port: 8443, servername: HOST, ca, agent: false, signal: AbortSignal.timeout(20_000) };
  const response = await new Promise((resolve, reject) => void get(options, resolve).on('error', reject));
  const certificate = response.socket.getPeerCertificate().subject.CN;
  const pod = (await text(response)).trim();
  if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
  return `${pod} ${certificate}`;
}

scenario('every Pod of nginx serves a new certificate, and no request fails on the way', async (box) => {
  const [old, renewed] = await Promise.all([issue(box, 'old'), issue(box, 'new'), loadImage('nginx')]);
  await Promise.all([old.store(), grantSecrets(box)]);
  await box.kubectl(['apply', '-f', 'examples/tls-server.yaml']);
  const before = await readyPods(box, 2);
  const clusterIP = await box.kubectl(['get', 'service', 'web', '-o', 'jsonpath={.spec.clusterIP}']);
  const ask = (host) => call(host, [old.pem, renewed.pem]);
  const everyPodWith = (certificate) => new Set(before.map(({ metadata }) => `${metadata.name} ${certificate}`));
  async function nextAnswers() {
    const seen = new Set();
    await until('two different answers', async () => seen.add(await ask(clusterIP)).size === 2);
    return seen;
  }
  expect(await nextAnswers()).toEqual(everyPodWith('old'));

  expect(await crr(box, 'auto deploy/web --on-config-change --canary 0')).toMatchObject({ code: 0, stderr: '' });
  let rollout;
  async function renew() {
    await renewed.store();
    rollout = await firstRun(box);
  }
  const { answers, errors } = await underLoad(clusterIP, renew, ask);

  expect(errors).toEqual([]);
  expect(answers[0]).toMatch(/ old$/);
  expect(answers.at(-1)).toMatch(/ new$/);
  expect(await nextAnswers()).toEqual(everyPodWith('new'));
  expect(rollout).toMatchObject({ succeeded: 2, verdict: { status: 'True' } });
  expect(rollout.metadata.annotations[ANNOTATION.reason]).toMatch(/web-tls.*tls\.crt/);
  expect(await box.list(ROLLOUTS)).toHaveLength(1);
  const proofs = (await box.list(REQUESTS)).map((request) => conditionOf(request, CONDITION.configCurrent)?.status);
  expect(proofs).toEqual(['True', 'True']);

  const untouched = (pod) => [pod.metadata.uid, pod.status.podIP, containerStatusOf(pod, 'app').containerID];
  expect((await readyPods(box, 2)).map(untouched)).toEqual(before.map(untouched));
  expect(await restartCounts(box, 'proxy')).toEqual([1, 1]);
});
