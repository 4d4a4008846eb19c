// Promise 15: whoever has no right in a namespace learns nothing about its Pods from us.
import { expect } from '@jest/globals';
import { ANNOTATION, COMPONENT } from '../../src/api/names.ts';
import { resource } from '../../src/kube/resources.ts';
import { kube, OPERATOR_NAMESPACE } from '../support/cluster.ts';
import { podsOf, scrape, sum, WEBHOOK_PORT } from '../support/operator.ts';
import { container, nodeContainer, pod } from '../support/pods.ts';
import { inSandbox, scenario } from '../support/scenario.ts';

const SERVICES = resource('v1', 'Service', 'services');
const TOKEN = 'made-up-token';

/** Posts each review to each address, and says every distinct answer once. */
const callerScript = (addresses, calls) => `
  const post = (address, [path, request]) => new Promise((resolve) =>
    require('https').request({ ...address, path, method: 'POST', rejectUnauthorized: false, headers: { 'content-type': 'application/json' } },
      async (response) => resolve(response.statusCode + ' ' + await require('stream/consumers').text(response)),
    ).on('error', (error) => resolve(error.code)).end(JSON.stringify({ request })));
  started();
  Promise.all(${JSON.stringify(addresses)}.flatMap((address) => ${JSON.stringify(calls)}.map((call) => post(address, call))))
    .then((answers) => { new Set(answers).forEach(say); say('done'); setInterval(() => {}, 1000); });`;

scenario(
  "a tenant's Pod gets no answer about another's, by any address, even with a ticket of its own",
  async (box) => {
    const httpGet = { port: 8080, httpHeaders: [{ name: 'Authorization', value: TOKEN }] };
    await box.start(pod('db', [container('app', { lifecycle: { preStop: { httpGet } } })]));
    expect(JSON.stringify(await box.request('db', ['app'], { dryRun: true }))).toContain(TOKEN);

    const { spec: service } = await kube.get(SERVICES, { namespace: OPERATOR_NAMESPACE, name: COMPONENT.webhook });
    const addresses = [
      { host: service.clusterIP, port: 443 },
      ...(await podsOf('webhook')).flatMap(({ status }) =>
        status.podIPs.map(({ ip }) => ({ host: ip, port: WEBHOOK_PORT })),
      ),
    ];
    await inSandbox(async (tenant) => {
      await tenant.start(pod('own', [container('app')]));
      const ticket = (await tenant.request('own', ['app'], { dryRun: true })).metadata.annotations[ANNOTATION.ticket];
      const containers = [{ name: 'app' }];
      const rollout = { podNames: ['db'], containers };
      const specs = {
        '/requests/mutate': { podName: 'db', containers },
        '/requests/validate': { podName: 'db', containers },
        '/rollouts/validate': rollout,
        '/automations/validate': { rollout, onConfigChange: {} },
        [`/tickets/${'0'.repeat(64)}`]: {},
        [`/holds/${'0'.repeat(64)}`]: {},
      };
      const calls = Object.entries(specs).flatMap(([path, spec]) =>
        [undefined, { [ANNOTATION.ticket]: ticket }].map((annotations) => [
          path,
          {
            uid: '1',
            namespace: box.namespace,
            userInfo: { username: 'admin', groups: ['system:masters'] },
            object: { metadata: { name: 'x', annotations }, spec },
          },
        ]),
      );
      // node2 has both IP families. From the host network a call looks like one that was masqueraded or tunnelled.
      for (const [name, hostNetwork] of Object.entries({ plain: false, host: true })) {
        const caller = nodeContainer('caller', callerScript(addresses, calls));
        await tenant.createPod(pod(name, [caller], { nodeName: 'node2', hostNetwork }));
      }
      for (const name of ['plain', 'host']) {
        await tenant.saw('caller', 'done', { pod: name });
        const [refusal, notFound, ...others] = tenant.story('caller', name).slice(1, -1).sort();
        expect([notFound.trim(), others]).toEqual(['404', []]);
        expect(JSON.parse(refusal.slice(4)).response).toEqual({
          uid: '1',
          allowed: false,
          status: expect.objectContaining({
            details: { causes: [expect.objectContaining({ reason: 'CallerNotVerified' })], retryAfterSeconds: 1 },
          }),
        });
      }
    })();
  },
);

scenario('the metrics name a namespace and its workloads only to a scraper with the token', async (box) => {
  await box.start(pod('web', [container('app')]));
  await box.restart('web', ['app']);
  const restarts = (samples, labels) => sum(samples, 'crr_planned_restarts_total', labels);
  expect(restarts(await scrape('controller'), { workload_namespace: box.namespace, workload: 'web' })).toBe(1);
  for (const token of ['', 'wrong']) {
    const samples = (await Promise.all(Object.keys(COMPONENT).map((component) => scrape(component, token)))).flat();
    expect(samples.filter(({ labels }) => Object.values(labels).includes(box.namespace))).toEqual([]);
    expect(samples.filter(({ labels }) => labels.workload)).toEqual([]);
    expect(restarts(samples)).toBeGreaterThan(0);
  }
});
