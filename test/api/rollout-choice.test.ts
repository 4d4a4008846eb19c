// Admission of a rollout's order and pace, and of the rollouts that the controller creates.
import { expect } from '@jest/globals';
import { ANNOTATION, COMPONENT } from '../../src/api/names.ts';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { impersonating, OPERATOR_NAMESPACE, refusalOf } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import { createRollout, createWorkload, startWorkload } from '../support/workloads.ts';

const plain = pod('web', [container('app')]);
const NOWHERE = { nodeSelector: { no: 'node' } };

async function warningsOf(box, options) {
  const warnings = [];
  await createRollout(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}

policyScenario(
  "the controller's rollout is judged as its requester's, and may have nothing to do",
  async (box, addPolicy) => {
    await createWorkload(box, 'Deployment', pod('web', [container('app'), container('vault')], NOWHERE), 1);
    await user(box, 'developer');
    await addPolicy({ subjects: { groups: ['team'] }, rules: { protectedContainers: ['vault'] } });
    const client = impersonating(`system:serviceaccount:${OPERATOR_NAMESPACE}:${COMPONENT.controller}`);
    await box.kubectl(['create', 'role', 'automations', '--verb=create', `--resource=${ROLLOUTS.plural}`]);
    const subject = `--serviceaccount=${OPERATOR_NAMESPACE}:${COMPONENT.controller}`;
    await box.kubectl(['create', 'rolebinding', 'automations', '--role=automations', subject]);
    const stampOf = (name) => ({ [ANNOTATION.requestedBy]: name, [ANNOTATION.requesterGroups]: '["team"]' });
    const createFor = (name, options) =>
      createRollout(box, { client, metadata: { annotations: stampOf(name) }, ...options });

    await untilRefused(
      () => createFor('developer', { containers: ['vault'], dryRun: true }),
      'rule protectedContainers',
    );
    expect((await refusalOf(createFor('former'))).message).toContain(
      '"former" may not create containerrecreaterollouts',
    );
    const created = await createFor('developer', { containers: ['gone'] });
    expect(created.metadata.annotations).toEqual({ ...stampOf('developer'), [ANNOTATION.ticket]: expect.any(String) });
  },
);

scenario('an order or a pace that will not do what it says is warned of', async (box) => {
  await startWorkload(box, 'Deployment', plain, 2);
  const options = { last: { matchLabels: { role: 'primray' } }, pauseAfter: 2, intervalSeconds: 60 };
  expect(await warningsOf(box, { ...options, activeDeadlineSeconds: 30 })).toEqual([
    expect.stringContaining('no Pod has the labels role=primray'),
    expect.stringContaining('only 2 Pods to restart, so it will not pause'),
    expect.stringContaining('will pass its deadline of 30 s'),
  ]);
});
