import { expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { refusalOf, until } from '../support/cluster.ts';
import { logLinesOf, podsOf, scrape, sum } from '../support/operator.ts';
import { container, execHook, nodeContainer, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const scrapeAll = async () => (await Promise.all(Object.keys(COMPONENT).map((component) => scrape(component)))).flat();

scenario('a restart moves the metrics, and is counted under its workload', async (box) => {
  const labels = { app: 'shop' };
  const lifecycle = execHook(`${awaitSignal('go')}; exit 1`);
  const template = box.withWitness(
    pod(undefined, [container('app', { lifecycle })], { labels, terminationGracePeriodSeconds: 200 }),
  );
  await box.create(workloadResource('Deployment'), {
    metadata: { name: 'shop' },
    spec: { selector: { matchLabels: labels }, template },
  });
  const { name } = (await until('the Pod', async () => (await box.list(PODS)).find(isReady))).metadata;
  await box.saw('app', 'start');
  const before = await scrapeAll();
  const startSeconds = Date.now() / 1000;

  await refusalOf(box.request(name, ['missing']));
  const request = await box.request(name, ['app'], { strategy: { unreadyGracePeriodSeconds: 1 } });
  await box.saw('app', 'hook');
  await box.until(
    REQUESTS,
    request.metadata.name,
    'stopping',
    (now) => succeededConditionOf(now)?.reason === 'Stopping',
  );
  const during = await scrapeAll();
  expect(sum(during, 'crr_active_requests', { reason: 'Stopping' })).toBeGreaterThan(0);
  expect(sum(during, 'crr_daemon_jobs')).toBeGreaterThan(0);
  box.signal('go');
  await box.settled(request);

  // Other tests move the same counters, so only this workload's are exact.
  const after = await scrapeAll();
  for (const series of [
    ['crr_requests_total', { result: 'Recreated' }],
    ['crr_hook_failures_total', { outcome: 'Failed' }],
    ['process_cpu_seconds_total'],
    ...['queue', 'drain', 'stop', 'replacement', 'total'].map((step) => ['crr_step_duration_seconds_count', { step }]),
    ['crr_admission_duration_seconds_count', { route: '/requests/mutate', outcome: 'refused' }],
    ['crr_admission_duration_seconds_count', { route: '/requests/validate', outcome: 'allowed' }],
  ]) {
    expect({ series, grew: sum(after, ...series) > sum(before, ...series) }).toMatchObject({ grew: true });
  }
  const workload = {
    workload_namespace: box.namespace,
    workload_kind: 'Deployment',
    workload: 'shop',
    workload_container: 'app',
  };
  expect(sum(after, 'crr_planned_restarts_total', workload)).toBe(1);
  expect(sum(after, 'crr_last_planned_restart_timestamp_seconds', workload)).toBeGreaterThan(startSeconds - 1);
  expect(JSON.stringify(after)).not.toContain(name);
  expect(JSON.stringify(after)).not.toContain(request.metadata.name);
});

test.concurrent('one controller leads, and each webhook tells when its certificate expires', async () => {
  const samples = await scrapeAll();
  const valuesOf = (metric) => samples.filter(({ name }) => name === metric).map(({ value }) => value);
  expect(valuesOf('crr_leader').sort((a, b) => a - b)).toEqual([0, 1]);
  expect(valuesOf('crr_work_queue_depth')).toHaveLength(2);
  const daysLeft = valuesOf('crr_certificate_expiry_timestamp_seconds').map((at) => (at - Date.now() / 1000) / 86_400);
  expect(daysLeft.map((days) => days > 120 && days < 366)).toEqual([true, true]);
});

scenario("logs are JSON, name the request and the Pod, and hold nothing of a hook's headers or output", async (box) => {
  const secret = `private-${box.namespace}`;
  const httpGet = { port: 8080, httpHeaders: [{ name: 'Authorization', value: secret }] };
  const server = `require('http').createServer(({ headers }, response) => {
    say(headers.authorization);
    response.writeHead(500, headers.authorization).end(headers.authorization);
  }).listen(8080, started);`;
  await box.start(
    pod('web', [
      nodeContainer('http', server, { lifecycle: { preStop: { httpGet } } }),
      container('exec', { lifecycle: execHook(`echo ${secret}; echo ${secret} >&2; exit 3`) }),
    ]),
  );
  await refusalOf(box.request('web', [{ name: 'http', preStop: { httpGet: { ...httpGet, path: '/other' } } }]));
  const request = await box.restart('web', ['http', 'exec'], { name: 'logged' });
  expect(request.states.map(({ hook }) => hook.outcome)).toEqual(['Failed', 'Failed']);
  expect(box.story('http')).toContain(secret);

  for (const component of Object.keys(COMPONENT)) {
    const lines = await until(`the ${component}'s log to name the namespace`, async () => {
      const all = await logLinesOf(await podsOf(component));
      return all.some((line) => line.includes(box.namespace)) && all;
    });
    const entries = lines.map((line) => JSON.parse(line));
    expect(lines.filter((line) => line.includes(secret))).toEqual([]);
    expect(entries.filter((entry) => entry.component !== component || !entry.level || !entry.time)).toEqual([]);
    const fields =
      component === 'webhook'
        ? { object: `${box.namespace}/request-`, msg: 'refused' }
        : { request: `${box.namespace}/logged`, pod: `${box.namespace}/web` };
    expect(entries).toContainEqual(expect.objectContaining(fields));
  }
});
