import { expect, test } from '@jest/globals';
import { applyAutomation } from '../../../src/cli/automation/apply.ts';
import { automation, pod } from '../../support/cli-fixtures.ts';
import { crr } from '../../support/cli-stand-in.ts';

const ofSet = (apiVersion) =>
  automation({}, { spec: { rollout: { targetRef: { apiVersion, kind: 'StatefulSet', name: 'web' } } } });

function replace(stored, manifest) {
  const client = { get: async () => stored, transport: { json: async ({ body }) => body } };
  return applyAutomation(manifest, {}, { client, namespace: 'shop' });
}

test('auto keeps the automation of a workload that has the same kind and name in another group', async () => {
  await expect(replace(ofSet('apps.kruise.io/v1beta1'), ofSet('apps/v1'))).rejects.toThrow('exists already');
});

test('auto replaces the automation of the same workload in another version', async () => {
  const { outcome } = await replace(ofSet('apps.kruise.io/v1alpha1'), ofSet('apps.kruise.io/v1beta1'));
  expect(outcome).toBe('updated');
});

test('a new admission ticket alone leaves the automation unchanged', async () => {
  const [stored, answer] = ['1', '2'].map((ticket) => {
    const object = ofSet('apps/v1');
    return {
      ...object,
      metadata: { ...object.metadata, annotations: { 'crr-operator.dev/admission-ticket': ticket } },
    };
  });
  const client = { get: async () => stored, transport: { json: async () => answer } };
  expect((await applyAutomation(ofSet('apps/v1'), {}, { client, namespace: 'shop' })).outcome).toBe('unchanged');
});

test.each([
  ['', 3],
  [' --dry-run=server', 2],
])('an interrupt while the write of auto%s is on its way exits with %d', async (flag, code) => {
  const codes = [];
  await crr(`auto web-0 --on-config-change --no-wait${flag}`, ({ method, url, body }, _, io) => {
    if (url.includes('/pods?')) return [200, { metadata: {}, items: [pod('web-0')] }];
    if (method !== 'POST') return undefined;
    codes.push(io.abortCode);
    return [201, body];
  });
  expect(codes).toEqual([code]);
});

test.each([
  ['', 'restarts'],
  [' --signal HUP', 'reloads'],
])('auto --schedule%s says that it %s', async (flag, verb) => {
  const { stdout } = await crr(`auto web-0 -c a --schedule @daily --no-wait${flag}`, ({ method, url, body }) => {
    if (url.includes('/clusterrolebindings/')) return [200, { subjects: [{ namespace: 'ops' }] }];
    if (url.includes('/clusterroles/')) return [200, { rules: [{ resources: ['containerrecreateautomations'] }] }];
    if (url.includes('/leases/')) return [200, { spec: { holderIdentity: 'a_reloads', renewTime: new Date() } }];
    return method === 'POST' ? [201, body] : undefined;
  });
  expect(stdout).toContain(`It ${verb} a at "@daily"`);
});
