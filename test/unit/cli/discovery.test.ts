import { expect, test } from '@jest/globals';
import { findKind, mustFindKind } from '../../../src/cli/cluster/discovery.ts';
import { formatWorkload } from '../../../src/cli/input/reference.ts';
import { whyNoPods } from '../../../src/kube/kinds.ts';

const kind = (name, ...shortNames) => ({
  responseKind: { kind: name },
  resource: `${name.toLowerCase()}s`,
  shortNames,
  scope: 'Namespaced',
});
const SERVED = {
  'batch.volcano.sh/v1alpha1': [kind('Job', 'vcjob')],
  'batch/v1': [kind('Job'), kind('CronJob', 'cj')],
  'argoproj.io/v1alpha1': [kind('Rollout', 'ro')],
  'apps.kruise.io/v1beta1': [kind('StatefulSet', 'sts', 'asts')],
  'apps.kruise.io/v1alpha1': [kind('StatefulSet', 'sts', 'asts'), kind('CloneSet', 'clone')],
  'postgresql.cnpg.io/v1': [kind('Cluster'), kind('Pooler', 'rollout')],
  'cluster.x-k8s.io/v1beta1': [kind('Cluster'), { ...kind('Machine'), scope: 'Cluster' }],
};

const items = Object.entries(SERVED).map(([apiVersion, resources]) => {
  const [name, version] = apiVersion.split('/');
  return { metadata: { name }, versions: [{ version, resources }] };
});
const client = { transport: { json: async () => ({ items }) } };

test.each([
  ['rollout', 'argoproj.io/v1alpha1', 'rollout.argoproj.io/x'],
  ['Rollouts.argoproj.io', 'argoproj.io/v1alpha1', 'rollout.argoproj.io/x'],
  ['ro', 'argoproj.io/v1alpha1', 'rollout.argoproj.io/x'],
  ['clone', 'apps.kruise.io/v1alpha1', 'cloneset.apps.kruise.io/x'],
  ['sts', 'apps/v1', 'sts/x'],
  ['statefulset.apps', 'apps/v1', 'sts/x'],
  ['asts', 'apps.kruise.io/v1beta1', 'statefulset.apps.kruise.io/x'],
  ['sts.v1alpha1.apps.kruise.io', 'apps.kruise.io/v1alpha1', 'statefulset.apps.kruise.io/x'],
  ['job', 'batch/v1', 'job.batch/x'],
  ['cluster.postgresql', 'postgresql.cnpg.io/v1', 'cluster.postgresql.cnpg.io/x'],
  ['po', 'v1', 'pod/x'],
  ['rc', 'v1', 'replicationcontroller/x'],
])('%s is of %s, and is printed as %s', async (text, apiVersion, printed) => {
  const found = await findKind(client, text);
  expect(found.apiVersion).toBe(apiVersion);
  expect(formatWorkload({ ...found, name: 'x' })).toBe(printed);
  expect((await findKind(client, printed.split('/')[0])).kind).toBe(found.kind);
});

test.each([
  ['cluster', 'Write one of: clusters.postgresql.cnpg.io, clusters.cluster.x-k8s.io.'],
  ['rolout', 'Did you mean rollout?'],
  ['cj', 'Name one as job/NAME, or choose the Pods with -l.'],
  ['machine', 'Give Pods, or a kind that owns Pods, such as deploy, sts or ds.'],
])('%s is refused', (text, hint) => expect(mustFindKind(client, text)).rejects.toMatchObject({ hint }));

test.each([
  ['apps/v1', 'Rollout', true, 'write apiVersion: argoproj.io/v1alpha1 and kind: Rollout'],
  ['argoproj.io/v1alpha1', 'ro', true, 'write apiVersion: argoproj.io/v1alpha1 and kind: Rollout'],
  ['argoproj.io/v1alpha1', 'Rollout', false, 'it does not exist, is scaled to zero'],
  ['argoproj.com/v1', 'Rollout', false, 'install its CRD, or write apiVersion: argoproj.io/v1alpha1'],
  ['argoproj.io/v1alpha1', 'Workflow', false, 'install its CRD'],
  ['apps/v1', 'Cluster', true, 'postgresql.cnpg.io/v1 and kind: Cluster, or apiVersion: cluster.x-k8s.io'],
  ['batch/v1', 'Job', false, 'it does not exist'],
])('an owner of %s and kind %s without Pods is a mistake: %s', async (apiVersion, name, isMistake, text) => {
  const why = await whyNoPods(client, { apiVersion, kind: name, name: 'web' });
  expect(why).toEqual({ isMistake, text: expect.stringContaining(text) });
});
