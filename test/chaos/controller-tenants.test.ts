// One namespace against the controllers, which have the chart's default limits.
import { expect, test } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { PODS } from '../../src/kube/resources.ts';
import { BUSYBOX, until } from '../support/cluster.ts';
import { pod } from '../support/pods.ts';
import { inSandbox } from '../support/scenario.ts';
import { replaceOperatorPods, startBystander, watchForCrashes } from '../support/tenants.ts';
import { prepareQueue, storeUnchecked } from '../support/unchecked.ts';
import { user } from '../support/users.ts';

const LARGE_PODS = 150;
const QUEUE_LENGTH = 200;
const largePods = Array.from({ length: LARGE_PODS }, (_, index) => `large-${index}`);

/** Each hook differs, so that none can be shared. One character beyond Latin-1 makes V8 use two bytes for each. */
function largePod(name) {
  const preStop = { exec: { command: [`€${name}`.padEnd(1_400_000, 'x')] } };
  // No scheduler has this name, so the Pod never runs, and is never written again.
  return pod(name, [{ name: 'app', image: BUSYBOX, lifecycle: { preStop } }], { schedulerName: 'none' });
}

test(
  'large Pods that never run and a long queue for one Pod stop no operator Pod, nor its replacement',
  inSandbox(async (box) => {
    const [bystander, expectNoCrash, client, queue] = await Promise.all([
      startBystander(),
      watchForCrashes(),
      user(box, 'tenant'),
      prepareQueue(box, 'busy', QUEUE_LENGTH),
    ]);
    const verdicts = async () =>
      (await box.list(REQUESTS)).map(succeededConditionOf).filter((verdict) => verdict && verdict.status !== 'Unknown');
    async function createLargePods() {
      for (const name of largePods) await box.create(PODS, largePod(name), { client });
    }

    try {
      await Promise.all([createLargePods(), storeUnchecked(box, queue), bystander.restart()]);
      await bystander.restart();
      await expectNoCrash();

      await replaceOperatorPods();
      expect(await verdicts()).toEqual([]);
      box.signal('busy');
      await bystander.restart();
      await until('every verdict', async () => (await verdicts()).length > QUEUE_LENGTH, {
        everyMs: 2000,
        timeoutMs: 240_000,
      });
      expect((await verdicts()).map(({ reason }) => reason)).toEqual(Array(QUEUE_LENGTH + 1).fill('Recreated'));
      expect(box.story('app', 'busy')).toEqual(['start', 'term', 'exit', 'start']);
      await expectNoCrash();
    } finally {
      // One by one, because the namespace's own deletion would read them all into memory, beside later tests.
      for (const name of largePods) await box.delete(PODS, name);
      await bystander.dispose();
    }
  }),
  600_000,
);
