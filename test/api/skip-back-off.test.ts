// Who gets skipBackOff without asking, and how far the controller may resize a Pod.
import { expect } from '@jest/globals';
import { ANNOTATION, RESIZE_CONDITION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { crr } from '../support/cli.ts';
import { impersonating, refusalOf, until } from '../support/cluster.ts';
import { userOf } from '../support/operator.ts';
import { container, pod, sidecar } from '../support/pods.ts';
import { CAN_RESIZE, resizeTo, resourcesOf, SKIP, untilUndone } from '../support/resizes.ts';
import { policyScenario, scenario, scenarioIf } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import { createRollout, startWorkload } from '../support/workloads.ts';

const BY_DEFAULT = { annotations: { [ANNOTATION.defaultSkipBackOff]: 'true' } };
const skips = ({ spec }) => spec.strategy.skipBackOff;
const firstRequest = (box) => until('a request', async () => (await box.list(REQUESTS))[0]);

scenario('the plugin skips by default, and a bare request does not', async (box) => {
  await box.start(pod('web', [container('app')]));
  const ofPlugin = async (flags) =>
    skips(JSON.parse((await crr(box, `restart web --dry-run=server -o json ${flags}`.trim())).stdout));
  const flags = ['', '--skip-back-off', '--skip-back-off=false', '--no-skip-back-off'];
  expect(await Promise.all(flags.map(ofPlugin))).toEqual([true, true, false, false]);
  expect(skips(await box.request('web', ['app'], { dryRun: true }))).toBe(false);
});

scenario("the plugin's manifest can be applied twice", async (box) => {
  await box.start(pod('web', [container('app')]));
  const input = JSON.parse((await crr(box, 'restart web --dry-run=client -o json')).stdout);
  await box.kubectl(['apply', '-f', '-'], { input });
  await box.kubectl(['apply', '-f', '-'], { input });
  expect(skips(await firstRequest(box))).toBe(true);
});

for (const skipBackOff of [undefined, false]) {
  scenario(`a rollout with skipBackOff ${skipBackOff} skips: ${skipBackOff ?? true}`, async (box) => {
    await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
    await createRollout(box, { strategy: { skipBackOff } });
    expect(skips(await firstRequest(box))).toBe(skipBackOff ?? true);
  });
}

policyScenario('a policy turns the default off, and refuses only those who ask', async (box, addPolicy) => {
  const [{ metadata }] = await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  const client = await user(box, 'developer');
  await addPolicy({ rules: { allowSkipBackOff: false } });
  await untilRefused(() => box.request(metadata.name, ['app'], { ...SKIP, client, dryRun: true }), 'allowSkipBackOff');
  expect(skips(await box.request(metadata.name, ['app'], { metadata: BY_DEFAULT, client, dryRun: true }))).toBe(false);
  await createRollout(box, { client });
  expect(skips(await firstRequest(box))).toBe(false);
});

const SIZE = { requests: { cpu: '100m', memory: '32Mi' }, limits: { cpu: '200m' } };
/** No node takes it, so that nothing but the API server judges its resizes. */
const createSized = (box) =>
  box.createPod(
    pod('web', [container('app', { resources: SIZE }), container('other', { resources: SIZE })], {
      initContainers: [sidecar('mesh', { resources: { requests: { memory: '32Mi' } } })],
      schedulerName: 'none',
    }),
  );

scenarioIf(CAN_RESIZE, "the controller's token can change only one container's CPU, by a small step", async (box) => {
  await createSized(box);
  const client = impersonating(userOf('controller'));
  const cpu = (name, amount) => ({ name, resources: { requests: { cpu: amount } } });
  for (const spec of [
    { containers: [cpu('app', '151m')] },
    { containers: [cpu('app', '49m')] },
    { containers: [cpu('app', '101m'), cpu('other', '101m')] },
    { initContainers: [cpu('mesh', '1m')] },
    { containers: [{ name: 'app', resources: { limits: { cpu: '1' } } }] },
    { containers: [{ name: 'app', resources: { requests: { memory: '33Mi' } } }] },
  ]) {
    const { message } = await refusalOf(
      box.patch(PODS, 'web', { spec }, { client, type: 'strategic', subresource: 'resize' }),
    );
    expect([spec, message]).toEqual([spec, expect.stringContaining('the controller may')]);
  }
  await resizeTo(box, 'web', { requests: { cpu: '150m' }, limits: { cpu: '250m' } }, { client });
  expect(resourcesOf(await resizeTo(box, 'web', SIZE, { client }))).toEqual(SIZE);
});

scenarioIf(
  CAN_RESIZE,
  'a tenant cannot write the record of a resize, and a false one yields a small step at most',
  async (box) => {
    await createSized(box);
    const record = (message, options?) => {
      const status = { conditions: [{ type: RESIZE_CONDITION, status: 'True', message }] };
      return box.patch(PODS, 'web', { status }, { type: 'strategic', subresource: 'status', ...options });
    };
    const from = (requests) => JSON.stringify([{ name: 'app', from: { requests }, to: { requests: 100 } }]);
    expect(
      (await refusalOf(record(from(99), { client: await user(box, 'tenant', { role: 'admin' }) }))).statusCode,
    ).toBe(403);
    for (const message of [from(101), from(4000), from(49), from('99'), '{', '[null]']) {
      await record(message);
      expect([message, resourcesOf(await untilUndone(box, 'web'))]).toEqual([message, SIZE]);
    }
    await record(from(99));
    expect(resourcesOf(await untilUndone(box, 'web')).requests.cpu).toBe('99m');
  },
);
