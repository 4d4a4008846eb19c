import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { bindingRemedy } from '../../src/webhook/requester.ts';
import { createAutomation } from '../support/automations.ts';
import { grant } from '../support/cli.ts';
import { impersonating, refusalOf, run, until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { may, untilRefused, user } from '../support/users.ts';
import { createWorkload } from '../support/workloads.ts';

const from = (name) => ({ envFrom: [{ configMapRef: { name } }] });
/** Admission needs no running Pod. */
const unscheduled = (containers, spec) => pod('web', containers, { nodeSelector: { no: 'node' }, ...spec });
const WEB = unscheduled([container('app', from('app')), container('vault', from('vault')), container('plain')]);
const naming = (...names) => ({ rollout: { containers: names.map((name) => ({ name })) } });
const causesOf = ({ status }) => status.details.causes.map(({ reason, field }) => [reason, field]);
const requesterOf = ({ metadata }) => metadata.annotations[ANNOTATION.requestedBy];

async function warningsOf(box, options) {
  const warnings = [];
  await createAutomation(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}

scenario('a bad cron, time zone or list of containers is refused by name', async (box) => {
  const nightly = { cron: '0 3 * * *' };
  const cases: [object, string, string, string][] = [
    [{ schedule: { cron: '0 25 * * *' } }, 'InvalidSchedule', 'spec.schedule.cron', '"0 25 * * *" is not a cron'],
    [{ schedule: { cron: '0 0 30 2 *' } }, 'InvalidSchedule', 'spec.schedule.cron', '"0 0 30 2 *"'],
    [{ schedule: { ...nightly, timeZone: 'Berlin' } }, 'InvalidTimeZone', 'spec.schedule.timeZone', '"Berlin" is not'],
    [{ window: { cron: 'nightly', durationSeconds: 60 } }, 'InvalidSchedule', 'spec.window.cron', '"nightly" is not'],
    [naming('app', 'app'), 'DuplicateContainer', 'spec.rollout.containers[1].name', '"app" is repeated'],
  ];
  for (const [options, reason, field, text] of cases) {
    const refusal = await refusalOf(createAutomation(box, { ...naming('app'), ...options }));
    expect(causesOf(refusal)).toEqual([[reason, field]]);
    expect(refusal.message).toContain(`${field}: ${text}`);
  }
  await createAutomation(box, { ...naming('app'), schedule: { ...nightly, timeZone: 'Europe/Berlin' } });
});

scenario('what GitOps may be about to create, and what cannot be served in place, only warn', async (box) => {
  expect(await warningsOf(box)).toEqual([expect.stringContaining('spec.rollout.targetRef: Deployment web was not')]);
  await createAutomation(box);

  await createWorkload(box, 'Deployment', WEB, 1);
  const initContainers = [container('render', from('template'))];
  await createWorkload(box, 'StatefulSet', unscheduled([container('app', from('app'))], { initContainers }), 1);
  const name = 'other';
  const noProbe = expect.stringContaining('no probe would show a bad start');
  expect(await warningsOf(box, { name })).toEqual([noProbe]);
  expect(await warningsOf(box, { name, ...naming('plain') })).toEqual([
    noProbe,
    expect.stringContaining('none of the named containers uses a ConfigMap or Secret'),
  ]);
  expect(await warningsOf(box, { name, ...naming('app', 'prxy') })).toEqual([
    expect.stringMatching(/^spec.rollout.containers\[1\].name: .*"prxy"; choose from: app/),
    noProbe,
  ]);
  expect(await warningsOf(box, { name, rollout: { targetRef: { kind: 'StatefulSet', name: 'web' } } })).toEqual([
    noProbe,
    expect.stringMatching(/init containers .* ConfigMap template/),
  ]);
});

scenario("the binding that a refusal prints gives a cloud's user the right to runs", async (box) => {
  const username = "ann.o'hara_shop.test#EXT#@corp.test";
  await run('bash', ['-c', /kubectl create .*/.exec(bindingRemedy(username, box.namespace))[0]]);
  const client = impersonating(username);
  await until('the rights', () => may(client, 'create', ROLLOUTS, box.namespace));
  expect(requesterOf(await createAutomation(box, { client, dryRun: true }))).toBe(username);
});

scenario('its user must be allowed to create rollouts and requests, and to read each further source', async (box) => {
  const rights = (...kinds) => [AUTOMATIONS, ...kinds].map((kind) => [['create'], kind]);
  await grant(box, 'no-requests', rights(ROLLOUTS));
  await grant(box, 'no-rollouts', rights(REQUESTS));
  await grant(box, 'no-secrets', rights(ROLLOUTS, REQUESTS));
  const create = (name, options) => createAutomation(box, { client: impersonating(name), dryRun: true, ...options });
  expect((await refusalOf(create('no-requests'))).message).toContain(`may not create ${REQUESTS.plural}`);
  expect((await refusalOf(create('no-rollouts'))).message).toContain(`may not create ${ROLLOUTS.plural}`);
  await create('no-secrets');

  const also = ['mine', 'theirs'].map((name) => ({ kind: SECRETS.kind, name }));
  await box.kubectl(['create', 'role', 'mine', '--verb=get', '--resource=secrets', '--resource-name=mine']);
  await box.kubectl(['create', 'rolebinding', 'mine', '--role=mine', '--user=no-secrets']);
  const both = () => create('no-secrets', { ...naming('app'), onConfigChange: { also } });
  const refusal = await untilRefused(
    both,
    'the request: spec.onConfigChange.also[1]: "no-secrets" may not read Secret',
  );
  expect(causesOf(refusal)).toEqual([['SourceForbidden', 'spec.onConfigChange.also[1]']]);
});

scenario(
  'whoever could cause a restart by an edit becomes the requester, and nobody else can be named',
  async (box) => {
    const [first, second] = [await user(box, 'first', { groups: ['team'] }), await user(box, 'second')];
    const forged = { [ANNOTATION.requestedBy]: 'admin', [ANNOTATION.requesterGroups]: '["system:masters"' };
    const created = await createAutomation(box, { client: first, metadata: { annotations: forged } });
    expect(created.metadata.annotations).toEqual({
      [ANNOTATION.ticket]: expect.any(String),
      [ANNOTATION.requestedBy]: 'first',
      [ANNOTATION.requesterGroups]: '["team","system:authenticated"]',
    });

    const annotating = (annotations) => ({ metadata: { annotations } });
    const edits = [
      [second, { metadata: { labels: { team: 'shop' } } }, 'first'],
      [second, { spec: { historyLimit: 2 } }, 'first'],
      [second, { spec: { suspend: true }, ...annotating(forged) }, 'first'],
      [second, { spec: { suspend: false } }, 'second'],
      [first, { spec: { rollout: { maxUnavailable: 2 } } }, 'first'],
      [second, { spec: { window: { cron: '0 3 * * *', durationSeconds: 60 } } }, 'second'],
      [first, { spec: { window: null } }, 'first'],
      [second, annotating(forged), 'second'],
      [first, annotating({ [ANNOTATION.requestedBy]: null }), 'first'],
      [second, annotating({ [ANNOTATION.reason]: 'mine now' }), 'second'],
      [second, annotating({ [ANNOTATION.requesterGroups]: '["system:masters"]' }), 'second'],
    ];
    for (const [client, patch, expected] of edits) {
      const { metadata } = await box.patch(AUTOMATIONS, 'web', patch, { client });
      const groups = JSON.parse(metadata.annotations[ANNOTATION.requesterGroups]);
      expect([patch, requesterOf({ metadata }), groups]).toEqual([
        patch,
        expected,
        [...(expected === 'first' ? ['team'] : []), 'system:authenticated'],
      ]);
    }
    const status = box.patch(AUTOMATIONS, 'web', { status: { runs: 7 } }, { subresource: 'status' });
    expect((await refusalOf(status)).message).toContain('only crr-operator writes this status');
  },
);

policyScenario('policy judges the containers that a run could restart, but never a suspension', async (box, add) => {
  await createWorkload(box, 'Deployment', WEB, 1);
  const [exempt, bound] = [await user(box, 'exempt'), await user(box, 'bound')];
  const rules = { protectedContainers: ['vault'], allowForce: false, requireReason: true };
  await add({ rules, exempt: { users: ['exempt'] } });
  const create = (options) => createAutomation(box, { client: bound, dryRun: true, ...options });
  expect(causesOf(await untilRefused(create, 'vault may not be restarted'))).toEqual([
    ['PolicyViolation', 'spec.rollout.containers'],
  ]);
  await create(naming('app'));
  await create({ onConfigChange: { ignore: [{ kind: 'ConfigMap', name: 'vault' }] } });
  const forced = create({ rollout: { ...naming('app').rollout, strategy: { forceRecreate: true } } });
  expect((await refusalOf(forced)).message).toContain('remove spec.rollout.strategy.forceRecreate');

  await createAutomation(box, { client: exempt });
  const edit = (client, spec) => box.patch(AUTOMATIONS, 'web', { spec }, { client });
  expect((await refusalOf(edit(bound, { rollout: { maxUnavailable: '100%' } }))).message).toContain('vault');
  const powerless = await user(box, 'powerless', { only: AUTOMATIONS });
  expect(requesterOf(await edit(powerless, { suspend: true }))).toBe('exempt');
  expect((await refusalOf(edit(powerless, { suspend: false }))).message).toContain('may not create');
  expect((await refusalOf(edit(bound, { suspend: false }))).message).toContain('vault');
  await edit(exempt, { suspend: false });
});

scenario('the default roles cover automations', async (box) => {
  const allowed = {};
  for (const role of ['view', 'edit', 'admin']) {
    const client = await user(box, role, { role });
    const verbs = ['watch', 'create', 'patch', 'delete'];
    const answers = await Promise.all(verbs.map((verb) => may(client, verb, AUTOMATIONS, box.namespace)));
    allowed[role] = verbs.filter((_, index) => answers[index]).join();
  }
  expect(allowed).toEqual({ view: 'watch', edit: 'watch,create,patch,delete', admin: 'watch,create,patch,delete' });
});
