import { expect } from '@jest/globals';
import { PODS } from '../../src/kube/resources.ts';
import { createAutomation, firstRun, untilReady } from '../support/automations.ts';
import { BUSYBOX, until } from '../support/cluster.ts';
import { createMap, editMap, reader, valuesRead } from '../support/followed.ts';
import { pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { startBystander, watchForCrashes } from '../support/tenants.ts';
import { createWorkload } from '../support/workloads.ts';

const LARGE_PODS = 8;
const labels = { followed: 'true' };
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
/** Together they are just within an automation's limit. They differ only at the end, which makes comparing them slow. */
const [KEPT, CHANGED] = [1000, 2000].map((first) =>
  many(499, (index) => `a-setting-with-a-long-name-${first + index}`),
);
const dataOf = (keys, value) => Object.fromEntries(keys.map((key) => [key, value]));

/** No scheduler has this name, so the Pod never runs. */
function mounting(name, keys, fileCount, mountCount) {
  const items = many(fileCount, (index) => ({ key: keys[index % keys.length], path: `p${index}` }));
  const volumeMounts = many(mountCount, (index) => ({ name: 'config', mountPath: `/m${index}` }));
  const volumes = [{ name: 'config', configMap: { name: 'config', items } }];
  return pod(name, [{ name: 'app', image: BUSYBOX, volumeMounts }], { labels, volumes, schedulerName: 'none' });
}

scenario('an automation over Pods with very many keys runs, and holds up no other namespace', async (box) => {
  await createMap(box, 'config', { v: 'old', ...dataOf(KEPT, 'old'), ...dataOf(CHANGED, 'old') });
  const [bystander, expectNoCrash] = await Promise.all([
    startBystander(),
    watchForCrashes(),
    box.start(pod('web', [reader('app', 'config', 'v')], { labels })),
    box.create(PODS, mounting('changed', CHANGED, CHANGED.length, 1)),
    createWorkload(box, 'ReplicaSet', mounting('large', KEPT, 15_000, 4), LARGE_PODS),
  ]);
  try {
    // A table, because reading the Pods themselves again and again would slow their creation.
    const largeCount = async () => (await box.kubectl(['get', 'pods'])).match(/large/g)?.length;
    await until('the large Pods', async () => (await largeCount()) === LARGE_PODS, { everyMs: 2000 });
    const rollout = { targetRef: undefined, selector: { matchLabels: labels }, maxUnavailable: LARGE_PODS + 2 };
    await createAutomation(box, { rollout });
    await untilReady(box);

    await editMap(box, 'config', { v: 'new', ...dataOf(CHANGED, 'new') });
    const [run] = await Promise.all([firstRun(box), bystander.restart()]);
    expect(run).toMatchObject({ succeeded: 1, verdict: { status: 'True' } });
    await box.saw('app', 'read new');
    expect(valuesRead(box)).toEqual({ web: ['old', 'new'] });
    await expectNoCrash();
  } finally {
    await bystander.dispose();
  }
});
