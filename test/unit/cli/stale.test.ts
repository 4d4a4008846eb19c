// What no real server shows on demand. test/api/cli-stale.test.ts has the rest.
import { expect, test } from '@jest/globals';
import { crr } from '../../support/cli-stand-in.ts';

const [EARLY, START, LATE] = ['10', '11', '12'].map((hour) => `2020-01-01T${hour}:00:00Z`);

/** A Pod that is older than the last write to its Secret, and an automation that calls it current. */
function staleWith({ hasLeader = true, seenVersion = '7', observedGeneration = 1 } = {}) {
  const pod = {
    metadata: { namespace: 'shop', name: 'web', creationTimestamp: START },
    spec: { containers: [{ name: 'app', envFrom: [{ secretRef: { name: 'tls' } }] }] },
    status: { containerStatuses: [{ name: 'app', state: { running: { startedAt: START } } }] },
  };
  const managedFields = [{ time: LATE, fieldsV1: { 'f:data': { 'f:key': {} } } }];
  const secret = {
    metadata: { namespace: 'shop', name: 'tls', creationTimestamp: EARLY, resourceVersion: '7', managedFields },
  };
  const automation = {
    metadata: { namespace: 'shop', name: 'web', generation: 1 },
    spec: { rollout: { podNames: ['web'] }, onConfigChange: {} },
    status: {
      observedGeneration,
      stale: 0,
      sources: [{ kind: 'Secret', name: 'tls', state: 'Followed', digests: {}, resourceVersion: seenVersion }],
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  };
  const lists = {
    pods: [pod],
    secrets: [secret],
    containerrecreateautomations: [automation],
    containerrecreaterequests: [],
  };
  return crr('stale', ({ url }) => {
    const items = lists[/(\w+)\?/.exec(url)?.[1]];
    if (items) return [200, { metadata: {}, items }];
    if (url.includes('clusterrolebindings')) return [200, { subjects: [{ namespace: 'crr-system' }] }];
    if (url.includes('clusterroles')) return [200, { rules: [{ resources: ['containerrecreateautomations'] }] }];
    const spec = { holderIdentity: 'leader', renewTime: new Date().toISOString() };
    return url.includes('leases') && hasLeader ? [200, { spec }] : undefined;
  });
}

test("an automation's word counts, and only a Secret's metadata is asked for", async () => {
  const { code, calls } = await staleWith();
  expect(code).toBe(0);
  const accepted = calls.filter(({ url }) => url.includes('secrets')).map(({ accept }) => accept);
  expect(accepted).toEqual([expect.stringMatching(/^application\/json;as=PartialObjectMetadataList/)]);
});

test.each([
  ['no controller serves it', { hasLeader: false }, 'no controller is the leader'],
  ['it has not read the latest write', { seenVersion: '6' }, 'is an estimate'],
  ['its spec has not been judged', { observedGeneration: 0 }, 'not ready: crra/web'],
])('it proves nothing if %s', async (_, options, text) => {
  expect(await staleWith(options)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/pod\/web +app +1 +OlderThanSource +times/),
    stderr: expect.stringContaining(text),
  });
});
