// Debian's nginx gets a new certificate in place, as in examples/tls-server.yaml.
import { expect } from '@jest/globals';
import { ANNOTATION, CONDITION } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { firstRun, grantSecrets } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { loadImage } from '../support/images.ts';
import { underLoad } from '../support/load.ts';
import { scenario } from '../support/scenario.ts';
import { call, issue } from '../support/tls.ts';
import { readyPods, restartCounts } from '../support/workloads.ts';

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
