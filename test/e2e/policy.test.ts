import { expect } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { BUDGETS } from '../../src/kube/resources.ts';
import { refusalOf } from '../support/cluster.ts';
import { FORCE, NO_FORCE, rulesIn, selector, startWeb } from '../support/policies.ts';
import { REQUESTS_V1ALPHA1 } from '../support/sandbox.ts';
import { policyScenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import { createRollout, finished, startBudget, waitingFor } from '../support/workloads.ts';

policyScenario(
  'neither a forged requester, nor a claim to be from a rollout, nor an update gets round',
  async (box, addPolicy) => {
    await startWeb(box);
    const client = await user(box, 'developer');
    const onCall = await user(box, 'paged', { groups: ['on-call'] });
    await addPolicy({ exempt: { users: ['paged'], groups: ['on-call'] }, rules: { ...NO_FORCE, requireReason: true } });
    const theirs = await createRollout(box, { client: onCall, selector, strategy: FORCE, paused: true });
    const { name, uid, annotations } = theirs.metadata;
    const forged = {
      annotations,
      labels: { [LABEL.rolloutUid]: uid },
      ownerReferences: [{ apiVersion: ROLLOUTS.apiVersion, kind: ROLLOUTS.kind, name, uid, controller: true }],
    };
    const options = { client, metadata: forged, strategy: FORCE, dryRun: true };
    await untilRefused(() => box.request('web', ['app'], options), 'rule allowForce');
    await untilRefused(() => createRollout(box, { ...options, name: 'mine', selector }), 'rule allowForce');
    for (const spec of [{ paused: false }, { trigger: 'again' }]) {
      expect(rulesIn(await refusalOf(box.patch(ROLLOUTS, name, { spec }, { client })))).toContain('allowForce');
    }

    const metadata = { annotations: { [ANNOTATION.reason]: 'testing' } };
    await box.request('web', ['app'], { name: 'mild', client, metadata, strategy: { unreadyGracePeriodSeconds: 600 } });
    const updates = [
      [{ spec: { strategy: FORCE } }, 'immutable'],
      [{ spec: { containers: [{ name: 'vault-agent' }] } }, 'immutable'],
      [{ metadata: { annotations: { [ANNOTATION.reason]: null } } }, 'is fixed at creation'],
      [{ metadata: { annotations: { [ANNOTATION.requestedBy]: 'paged' } } }, 'is fixed at creation'],
    ];
    for (const kind of [REQUESTS, REQUESTS_V1ALPHA1]) {
      for (const [patch, text] of updates) {
        expect((await refusalOf(box.patch(kind, 'mild', patch, { client }))).message).toContain(text);
      }
    }
    expect(box.story('app')).toEqual(['start']);
  },
);

policyScenario(
  "a rollout's requests are judged as its creator's, by the policies of that moment",
  async (box, addPolicy) => {
    await startWeb(box);
    const client = await user(box, 'developer');
    const onCall = await user(box, 'paged', { groups: ['on-call'] });
    // The spent budget keeps the admitted rollout waiting while the policy arrives.
    await startBudget(box, 1, 0);
    await createRollout(box, { client, selector, strategy: FORCE });
    await waitingFor(box, 'WaitingForBudget');
    const name = await addPolicy({ exempt: { groups: ['on-call'] }, rules: NO_FORCE });
    await untilRefused(() => box.request('web', ['app'], { client, strategy: FORCE, dryRun: true }), name);
    await box.delete(BUDGETS, 'web');

    const status = await finished(box);
    expect(status).toMatchObject({ failed: 1, verdict: { status: 'False', reason: 'Refused' } });
    expect(status.message).toContain(`Pod web: policy ${name}, rule allowForce`);
    expect(box.story('app')).toEqual(['start']);
    // Pausing is always allowed. Any other edit is judged for the creator too.
    await box.patch(ROLLOUTS, 'roll', { spec: { paused: true } }, { client });
    const edit = box.patch(ROLLOUTS, 'roll', { spec: { trigger: 'x' } }, { client: onCall });
    expect(rulesIn(await refusalOf(edit))).toEqual(['allowForce']);

    await createRollout(box, { name: 'exempt', client: onCall, selector, strategy: FORCE });
    expect(await finished(box, 'exempt')).toMatchObject({ succeeded: 1 });
    expect((await box.list(REQUESTS)).map(({ metadata }) => metadata.annotations[ANNOTATION.requestedBy])).toEqual([
      'paged',
    ]);
    expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
  },
);
