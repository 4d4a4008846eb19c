// Objects that come back from a backup, as Velero restores them: with no UID, owner or status.
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { installLua, loadHealthScripts } from '../support/argocd.ts';
import { refusalOf } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { createRollout, finished, startWorkload, stoppedPods } from '../support/workloads.ts';

const backUp = ({ metadata: { labels, annotations }, spec }, name) => ({
  metadata: { name, labels, annotations },
  spec,
});
const reasonsOf = ({ status }) => status.details.causes.map(({ reason }) => reason);

scenario('a restored rollout or request restarts nothing, and a new trigger still does', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  await createRollout(box, { strategy: { forceRecreate: true, skipBackOff: true } });
  await finished(box);
  const original = await box.get(ROLLOUTS, 'roll');
  const healthOf = await installLua().then(() => loadHealthScripts(box));
  const withoutTicket = backUp(structuredClone(original), 'of-an-earlier-release');
  delete withoutTicket.metadata.annotations[ANNOTATION.ticket];
  const beforeItsWorkload = backUp(structuredClone(original), 'early');
  beforeItsWorkload.spec.targetRef.name = 'not-yet-restored';

  for (const copy of [backUp(original, 'restored'), withoutTicket, beforeItsWorkload]) {
    const warnings = [];
    await box.create(ROLLOUTS, copy, { onWarning: (text) => warnings.push(text) });
    expect(warnings).toEqual([expect.stringContaining('to run it, change spec.trigger')]);
    const { verdict, total, conditions } = await finished(box, copy.metadata.name);
    expect([verdict.status, verdict.reason, total]).toEqual(['False', 'Restored', 0]);
    expect(await healthOf(await box.get(ROLLOUTS, copy.metadata.name))).toMatchObject({ status: 'Healthy' });
    // Helm and Flux go on too.
    expect(conditions.map(({ status }) => status)).toEqual(['False', 'False', 'False']);
  }
  const [{ metadata }] = await box.list(REQUESTS);
  const request = await box.until(
    REQUESTS,
    metadata.name,
    'labelled',
    (now) => now.metadata.labels['crr-operator.dev/finished'],
  );
  expect(reasonsOf(await refusalOf(box.create(REQUESTS, backUp(request, 'restored'))))).toEqual(['AlreadyFinished']);
  expect(stoppedPods(box)).toHaveLength(1);

  await box.patch(ROLLOUTS, 'restored', { spec: { trigger: 'again' } });
  expect(await finished(box, 'restored')).toMatchObject({ succeeded: 1, verdict: { reason: 'Recreated' } });
  expect(stoppedPods(box)).toHaveLength(2);
});

scenario("the output of a dry run is not a backup, and a rollout's cause is the controller's to set", async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  const cause = { scheduleTime: '2026-01-01T00:00:00Z' };
  for (const client of [undefined, await user(box, 'tenant')]) {
    expect(reasonsOf(await refusalOf(createRollout(box, { cause, client })))).toEqual(['CauseForbidden']);
  }
  await box.create(ROLLOUTS, backUp(await createRollout(box, { dryRun: true }), 'roll'));
  expect(await finished(box)).toMatchObject({ succeeded: 1, verdict: { reason: 'Recreated' } });
  const edit = await refusalOf(box.patch(ROLLOUTS, 'roll', { spec: { cause } }));
  expect(edit.statusCode).toBe(422);
});
