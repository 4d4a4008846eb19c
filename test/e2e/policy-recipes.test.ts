// The example of docs/pipelines.md.
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { impersonating, until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { may } from '../support/users.ts';
import { createRollout } from '../support/workloads.ts';

const selector = { matchLabels: { app: 'web' } };
const startWeb = (box, ...names) =>
  box.start(
    pod(
      'web',
      names.map((name) => container(name)),
      { labels: selector.matchLabels },
    ),
  );

scenario('the CI service account can restart and wait, and do nothing to Pods', async (box) => {
  await startWeb(box, 'app', 'proxy');
  await box.kubectl(['apply', '-f', 'examples/ci-service-account.yaml']);
  const name = `system:serviceaccount:${box.namespace}:ci-restart`;
  const client = impersonating(name);
  await until('its rights', () => may(client, 'create', REQUESTS, box.namespace));
  const asCI = (...args) => box.kubectl([...args, '--as', name]);

  const request = await asCI('create', '-f', 'examples/request.yaml', '-o', 'name');
  await asCI('wait', request.trim(), '--for=condition=Succeeded', '--timeout=100s');
  await createRollout(box, { client, selector });
  await asCI('wait', 'crro/roll', '--for=condition=Succeeded', '--timeout=100s');
  for (const restarted of ['app', 'proxy']) await box.saw(restarted, 'start', { nth: 2 });
  for (const verb of ['get', 'create', 'patch', 'delete'])
    expect(await may(client, verb, PODS, box.namespace)).toBe(false);
  expect(await may(client, 'create', REQUESTS, 'default')).toBe(false);
});
