// Commands that span workloads, through the real kubectl.
import { expect } from '@jest/globals';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { crr, crrOnTerminal, launch, onTerminal } from '../support/cli.ts';
import { container, execHook, pod, READY_ONLY_AT_FIRST } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox, scenario } from '../support/scenario.ts';
import { finished, startWorkload, stoppedPods } from '../support/workloads.ts';

const JOBS = resource('batch/v1', 'Job', 'jobs');
const QUICK = '--min-started 0';
const LONG_GRACE = { terminationGracePeriodSeconds: 200 };
const held = () => container('app', { lifecycle: execHook(awaitSignal('go')) });

/** A StatefulSet of one Pod for each entry. */
const startSets = (box, apps) =>
  Promise.all(
    Object.entries(apps).map(([name, app]) => startWorkload(box, 'StatefulSet', pod(name, [app], LONG_GRACE), 1)),
  );

/** The summary's result for each workload. */
const resultsIn = (text) =>
  Object.fromEntries(
    [...text.matchAll(/^test-\w+ +sts\/(\w+) +(?:crro\/\S+|-) +(never started|\w+)/gm)].map((match) => match.slice(1)),
  );

scenario('a mesh sidecar is restarted everywhere, one workload after another', (box) =>
  inSandbox(async (other) => {
    // Other tests share the cluster, and -A must not find their containers.
    const mesh = `mesh-${box.namespace}`;
    const meshed = (name, more) => pod(name, [container('app'), container(mesh, { onTerm: 'sleep 0.5' })], more);
    const { spec } = box.withWitness(meshed('report', { restartPolicy: 'OnFailure' }));
    const [web] = await Promise.all([
      startWorkload(box, 'Deployment', meshed('web'), 2),
      startWorkload(box, 'Deployment', pod('plain', [container('app')]), 1),
      box.create(JOBS, { metadata: { name: 'report' }, spec: { template: { spec } } }),
      startWorkload(other, 'StatefulSet', meshed('db'), 1),
      other.start(meshed('bare')),
    ]);
    await box.saw(mesh, 'start', { nth: 3 });
    const line = `restart --all -A -c ${mesh} ${QUICK}`;

    const declined = await crrOnTerminal(box, line, 'n\n');
    expect(declined).toEqual({ code: 2, screen: expect.stringContaining('Go on? [y/N]') });
    expect(declined.screen).toMatch(/Left out: \S+\/report-\w+: a Job's container might not come back/);
    expect(declined.screen).toMatch(new RegExp(`${box.namespace} +deploy/web +2 +${mesh}`));
    expect(declined.screen).toContain('4 Pods in 3 rollouts, 1 at a time');
    const preflight = await crr(box, `${line} --dry-run=server`);
    expect(preflight).toMatchObject({ code: 0, stdout: expect.stringContaining('3 rollouts would be admitted') });
    expect([...(await box.list(ROLLOUTS)), ...(await other.list(ROLLOUTS))]).toEqual([]);

    const result = await crr(box, `${line} -o json`);
    expect(result).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Succeeded: of 3 rollouts, 3 succeeded.'),
    });
    expect(JSON.parse(result.stdout).items.map(({ status }) => status.phase)).toEqual(Array(3).fill('Completed'));
    expect(stoppedPods(box, mesh)).toEqual(web.map(({ metadata }) => metadata.name));
    expect(stoppedPods(other, mesh)).toEqual(['db-0', 'bare']);
    expect([...stoppedPods(box), ...stoppedPods(other)]).toEqual([]);
    const story = [box, other].flatMap((each) => each.witness({ container: mesh })).toSorted((a, b) => a.at - b.at);
    expect(story.slice(5).map(({ text }) => text)).toEqual(Array(4).fill(['term', 'exit', 'start']).flat());
  })(),
);

scenario('workloads are chosen by their own labels, and none starts after a failure', async (box) => {
  const broken = container('app', { onStart: '[ $n = 1 ] || sleep 0.2; [ $n = 1 ] || exit 3', ...READY_ONLY_AT_FIRST });
  await startSets(box, { a: container('app'), b: container('app'), c: broken, d: container('app') });
  await box.kubectl(['label', 'sts', 'b', 'c', 'd', 'team=x']);
  const { code, stderr } = await crr(box, 'restart sts -l team=x --min-started 3');
  expect({ code, results: resultsIn(stderr) }).toEqual({
    code: 1,
    results: { b: 'succeeded', c: 'failed', d: 'never started' },
  });
  expect(stderr).toContain('exit code 3');
  expect(stoppedPods(box)).toEqual(['b-0', 'c-0']);
});

scenario('Ctrl-C says which rollouts go on, and which were never started', async (box) => {
  await startSets(box, { a: held(), b: held(), c: held() });
  const unwatched = await crr(box, 'restart --all -c app --wait=false');
  expect(unwatched).toMatchObject({ code: 2, stderr: expect.stringContaining('add --parallel 3') });

  const run = launch(box, `restart --all -c app --parallel 2 ${QUICK}`);
  await box.saw('app', 'hook', { nth: 2 });
  run.child.kill('SIGINT');
  const { code, stderr } = await run.ended;
  expect({ code, results: resultsIn(stderr) }).toEqual({
    code: 3,
    results: { a: 'running', b: 'running', c: 'never started' },
  });

  box.signal('go');
  const names = stderr.match(/(?<=Follow it: kubectl crr wait crro\/)\S+/g);
  for (const name of names) expect((await finished(box, name)).succeeded).toBe(1);
  expect(stoppedPods(box).toSorted()).toEqual(['a-0', 'b-0']);
});

scenario('a workload that has gone by its turn is passed over, and a piped list is asked about', async (box) => {
  await startSets(box, { a: held(), b: container('app'), c: container('app') });
  const piped = `kubectl get sts -o name -n ${box.namespace} | kubectl crr restart - -n ${box.namespace} ${QUICK}`;
  expect(await onTerminal(piped, 'n\n')).toEqual({ code: 2, screen: expect.stringContaining('Go on? [y/N]') });

  const run = onTerminal(piped, 'y\n');
  await box.saw('app', 'hook');
  await box.delete(workloadResource('StatefulSet'), 'b');
  box.signal('go');
  const { code, screen } = await run;
  expect({ code, results: resultsIn(screen) }).toEqual({
    code: 0,
    results: { a: 'succeeded', b: 'gone', c: 'succeeded' },
  });
});
