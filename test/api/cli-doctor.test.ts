// What doctor and version say of an install, and of budgets.
import { readdirSync, readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { TICKET_CONFIGURATION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { BUDGETS, MUTATING_CONFIGURATIONS, PODS } from '../../src/kube/resources.ts';
import { crr, grant } from '../support/cli.ts';
import { attempt, IMAGE, kube, refusalOf, run, until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';

scenario('doctor and the preflight name a budget that cannot be computed', async (box) => {
  await box.start(pod('web', [container('app')], { labels: { app: 'web' } }));
  await box.create(BUDGETS, { metadata: { name: 'web' }, spec: { maxUnavailable: 1, selector: {} } });
  await box.until(BUDGETS, 'web', 'observed', ({ status }) => status.conditions?.length > 0);
  const lines = ['doctor web', 'restart web --dry-run=server', 'restart -l app=web --dry-run=server'];
  for (const { stdout } of await Promise.all(lines.map((line) => crr(box, line)))) {
    expect(stdout).toMatch(/PodDisruptionBudget web cannot be computed \(.*give it minAvailable as a whole number/);
  }
});

scenario('doctor skips a workload that the user may not read, and checks the rest', async (box) => {
  await grant(box, 'few', [[['get'], PODS]]);
  const { code, stdout } = await crr(box, 'doctor deploy/web --as few');
  expect(stdout).toMatch(/^fail +your rights .*\n[^]*^skip +deploy\/web +you may not read it/m);
  expect(code).toBe(1);
});

scenario("the command that doctor prints for a budget shows it, and runs none of the budget's name", async (box) => {
  await box.start(pod('web', [container('app')], { labels: { app: 'web' } }));
  const names = ['web$(touch${IFS}ran)', "--it's; touch ran"];
  const spec = { minAvailable: 1, selector: { matchLabels: { app: 'web' } } };
  for (const name of names) await box.create(BUDGETS, { metadata: { name }, spec });
  const commands = (await crr(box, 'doctor web')).stdout.match(/kubectl (get|describe) pdb.*/g);
  const shown = await run('bash', ['-ec', [`cd ${box.dir}`, ...commands].join('\n')]);
  for (const name of names) expect(shown).toContain(name);
  expect(readdirSync(box.dir)).not.toContain('ran');
});

scenario('doctor names the cause if the API server gets no ticket', async (box) => {
  const select = (matchExpressions) => {
    const webhooks = [{ name: 'requests.tickets.crr-operator.dev', namespaceSelector: { matchExpressions } }];
    return kube.patch(MUTATING_CONFIGURATIONS, { name: TICKET_CONFIGURATION }, { webhooks }, { type: 'strategic' });
  };
  await select([{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [box.namespace] }]);
  try {
    await until('a refusal', async () => {
      const { message } = await refusalOf(box.request('web', ['app'], { dryRun: true }));
      return message.includes('answers only the API server');
    });
    const { code, stdout } = await attempt('kubectl', ['crr', 'doctor', '-n', box.namespace]);
    expect(stdout).toMatch(/fail +webhook +it turns the API server away.*crr-admission-ticket fails or is skipped/);
    expect(code).toBe(1);
  } finally {
    await select(null);
  }
});

scenario('version names what runs; a user with few rights is told what is left out', async (box) => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect((await crr(box, 'version')).stdout).toBe(`Plugin:   ${version}\nOperator: ${version} (image ${IMAGE})\n`);
  await grant(box, 'dev', [[['list'], REQUESTS]]);
  expect(await crr(box, 'version --as dev')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Operator: unknown (you may not list Pods'),
  });
  expect(await crr(box, 'list -w --as dev')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/may not list containerrecreaterollouts[^]*but not watch them/),
  });
});
