// A Pod with no right anywhere asks the operator's ports about another namespace, and writes down what they answer.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { OPERATOR_NAMESPACE, until } from '../../support/cluster.ts';
import { WEBHOOK_PORT } from '../../support/operator.ts';
import { container, nodeContainer, pod } from '../../support/pods.ts';
import { IN_TIME } from './soak.ts';

/** It sends the calls in /witness/calls, and puts the answers in the file that they name. A fault may keep one away. */
const SCRIPT = `
  const send = ({ protocol, body, ...options }) => new Promise((resolve) =>
    require(protocol).request({ ...options, rejectUnauthorized: false, signal: AbortSignal.timeout(5000) },
      (response) => require('stream/consumers').text(response).then(resolve, () => resolve('')),
    ).on('error', () => resolve('')).end(body));
  setInterval(async () => {
    if (!fs.existsSync('/witness/calls')) return;
    const { file, calls } = JSON.parse(fs.readFileSync('/witness/calls'));
    fs.rmSync('/witness/calls');
    fs.writeFileSync('/witness/draft', JSON.stringify(await Promise.all(calls.map(send))));
    fs.renameSync('/witness/draft', '/witness/' + file);
  }, 1000);
  started();`;

export async function stranger(soak) {
  const [box, other] = await Promise.all([soak.sandbox('stranger'), soak.sandbox('private')]);
  // node2 has both IP families.
  await box.start(pod('stranger', [nodeContainer('app', SCRIPT)], { nodeName: 'node2' }));
  await other.start(pod('db', [container('app')]));
  const object = { metadata: { name: 'x' }, spec: { podName: 'db', containers: [{ name: 'app' }] } };
  const review = { uid: '1', namespace: other.namespace, operation: 'CREATE', userInfo: { username: 'a' }, object };
  const admission = {
    protocol: 'https',
    port: WEBHOOK_PORT,
    method: 'POST',
    path: '/requests/mutate',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ request: review }),
  };
  function callsTo({ metadata, spec, status: { podIP: host } }) {
    const port = spec.containers[0].ports?.find(({ name }) => name === 'status')?.containerPort;
    const isWebhook = metadata.labels['app.kubernetes.io/component'] === 'webhook';
    const metrics = { protocol: 'http', host, port, path: '/metrics' };
    return host && port ? [metrics, ...(isWebhook ? [{ ...admission, host }] : [])] : [];
  }
  async function round(number) {
    await soak.rest(15_000);
    const calls = soak.podsIn({ namespace: OPERATOR_NAMESPACE }).flatMap(callsTo);
    const file = `answers-${number}`;
    writeFileSync(`${box.dir}/next`, JSON.stringify({ file, calls }));
    renameSync(`${box.dir}/next`, `${box.dir}/calls`);
    await until('the answers', () => existsSync(`${box.dir}/${file}`), IN_TIME);
    for (const answer of JSON.parse(readFileSync(`${box.dir}/${file}`, 'utf8')))
      soak.tally.judge('stranger', { where: `${box.namespace}/${file}`, answer });
  }
  return { box, round };
}
