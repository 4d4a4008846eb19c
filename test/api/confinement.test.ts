// What each component's token may do, and what nobody may change or learn.
import { expect } from '@jest/globals';
import { ANNOTATION, COMPONENT, DIGEST_KEY_SECRET, LABEL } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS } from '../../src/api/resources.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { createAutomation, grantSecrets } from '../support/automations.ts';
import { kube, OPERATOR_NAMESPACE, refusalOf } from '../support/cluster.ts';
import { userOf } from '../support/operator.ts';
import { queuedRequest } from '../support/requests.ts';
import { scenario } from '../support/scenario.ts';
import { newValue, readerOf, storeSecret } from '../support/secrets.ts';
import { createWorkload } from '../support/workloads.ts';

scenario('a component may read only its own Secret; nobody may exec or delete a Pod', async (box) => {
  const may = async (component, resourceAttributes) => {
    const review = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      plural: 'subjectaccessreviews',
    };
    return (await kube.create(review, { spec: { user: userOf(component), resourceAttributes } })).status.allowed;
  };
  const secrets = { resource: 'secrets', namespace: OPERATOR_NAMESPACE };
  for (const component of Object.keys(COMPONENT)) {
    expect(await may(component, { ...secrets, verb: 'get', name: COMPONENT.webhook })).toBe(component === 'webhook');
    expect(await may(component, { ...secrets, verb: 'get', name: DIGEST_KEY_SECRET })).toBe(component === 'controller');
    for (const access of [
      { ...secrets, verb: 'get', name: 'another' },
      { ...secrets, verb: 'list' },
      { ...secrets, verb: 'create' },
      { ...secrets, verb: 'get', name: COMPONENT.webhook, namespace: box.namespace },
      { resource: 'pods', subresource: 'exec', verb: 'create', namespace: box.namespace },
      ...['create', 'patch', 'delete'].map((verb) => ({ resource: 'pods', verb, namespace: box.namespace })),
    ]) {
      expect({ component, access, allowed: await may(component, access) }).toMatchObject({ allowed: false });
    }
  }
});

scenario('our labels and annotations are frozen, even for an admin', async (box) => {
  await queuedRequest(box, { metadata: { annotations: { [ANNOTATION.reason]: 'why' } } });
  const { podUid, nodeName, active, rolloutUid, finished } = LABEL;
  const { requestedBy, requesterGroups, reason, respectBudgets } = ANNOTATION;
  const changes = [
    ...[podUid, nodeName, active, rolloutUid, finished, 'crr-operator.dev/rollout-run'].map((key) => [
      'labels',
      key,
      'changed',
    ]),
    ...[podUid, nodeName, active].map((key) => ['labels', key, null]),
    ...[requestedBy, requesterGroups, reason, ANNOTATION.nodeName, respectBudgets].map((key) => [
      'annotations',
      key,
      'changed',
    ]),
    ...[requestedBy, reason, ANNOTATION.nodeName].map((key) => ['annotations', key, null]),
  ];
  for (const [field, key, value] of changes) {
    const refusal = await refusalOf(box.patch(REQUESTS, 'queued', { metadata: { [field]: { [key]: value } } }));
    expect(refusal.message).toContain(key);
  }
  await refusalOf(box.patch(REQUESTS, 'queued', { metadata: { labels: null, annotations: null } }));
  const { metadata } = await box.patch(REQUESTS, 'queued', { metadata: { labels: { team: 'a' } } });
  expect(metadata.labels.team).toBe('a');
});

scenario("a guess in one's own Secret cannot be compared with another's digest", async (box) => {
  const value = newValue();
  await grantSecrets(box);
  const digests = [];
  for (const name of ['web', 'guess']) {
    await storeSecret(box, name, value);
    await createWorkload(box, 'Deployment', readerOf(name, { nodeSelector: { no: 'node' } }), 1);
    await createAutomation(box, { name, rollout: { targetRef: { kind: 'Deployment', name } } });
    const hasDigest = ({ status }) => status.sources?.[0]?.digests?.password;
    const [source] = (await box.until(AUTOMATIONS, name, 'a digest', hasDigest)).status.sources;
    expect(source).toMatchObject({ kind: SECRETS.kind, name });
    digests.push(...Object.values(source.digests));
  }
  expect(new Set(digests).size).toBe(digests.length);
});
