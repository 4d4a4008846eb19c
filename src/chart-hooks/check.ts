// Runs in the chart's hooks. After an install it waits until the webhook answers, which is a little after its Pods are
// ready. With --restart, for `helm test`, it goes on to restart a sidecar of its own Pod.
import { setTimeout as sleep } from 'node:timers/promises';
import { CAUSE } from '../api/causes.ts';
import { ANNOTATION } from '../api/names.ts';
import type { RecreateRequest } from '../api/request.ts';
import { REQUESTS } from '../api/resources.ts';
import { succeededConditionOf } from '../domain/condition.ts';
import { isCompleted } from '../domain/request.ts';
import { hasCause, hasStatus } from '../kube/errors.ts';
import { messageOf } from '../kube/text.ts';
import { runProcess, setting } from '../process/process.ts';

const TIMEOUT_MS = 240_000;

runProcess('check', async ({ log, connect }) => {
  const client = connect();
  const endMs = performance.now() + TIMEOUT_MS;
  const request = (container: string): Parameters<typeof client.create>[1] => ({
    metadata: {
      namespace: setting('POD_NAMESPACE'),
      generateName: 'helm-test-',
      annotations: { [ANNOTATION.reason]: 'helm test' },
    },
    spec: {
      podName: setting('POD_NAME'),
      containers: [{ name: container }],
      strategy: { orderedRecreate: true },
      activeDeadlineSeconds: 90,
      ttlSecondsAfterFinished: 60,
    },
  });

  async function until<T>(what: string, attempt: () => Promise<T | undefined>): Promise<T> {
    for (let cause = 'no answer'; ; await sleep(200)) {
      if (performance.now() > endMs) throw new Error(`gave up waiting for ${what}: ${cause}`);
      const result = await attempt().catch((error: unknown) => void (cause = messageOf(error)));
      if (result !== undefined) return result;
    }
  }

  await until('the webhook', () =>
    client.create(REQUESTS, request('no-such-container'), { dryRun: true }).then(
      () => undefined,
      (error: unknown) => {
        if (hasCause(error, CAUSE.containerNotFound)) return true;
        throw error;
      },
    ),
  );
  log.info('the webhook answers');

  if (process.argv.includes('--restart')) {
    // The Pod's status may not show the sidecar yet.
    const admitted = await until('admission', () =>
      client.create(REQUESTS, request('subject')).catch((error: unknown) => {
        if (hasStatus(error, 403)) return { denial: error.message };
        throw error;
      }),
    );
    if ('denial' in admitted) {
      const user = `system:serviceaccount:${setting('POD_NAMESPACE')}:crr-operator-check`;
      throw new Error(`${admitted.denial}. For helm test, exempt ${user} from that policy`);
    }
    const { metadata } = admitted;
    const done = await until<RecreateRequest>('the restart', async () => {
      const current = await client.get(REQUESTS, metadata);
      return current && isCompleted(current) ? current : undefined;
    });
    const verdict = succeededConditionOf(done);
    if (verdict?.status !== 'True') throw new Error(`the restart failed: ${verdict?.reason}: ${verdict?.message}`);
    log.info('a container was restarted');
  }
  process.exit(0);
});
