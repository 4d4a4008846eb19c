import { afterAll, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { resource } from '../../src/kube/resources.ts';
import { hack, kube, OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
import { podsOf, untilRolledOut } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';
import {
  createRollout,
  finished,
  mostDownAtOnce,
  restartCounts,
  startWorkload,
  stoppedPods,
  waitingFor,
} from '../support/workloads.ts';

const LEASES = resource('coordination.k8s.io/v1', 'Lease', 'leases');
const REVISIONS = resource('apps/v1', 'ControllerRevision', 'controllerrevisions');
const rosterName = ({ metadata }) => ({ namespace: OPERATOR_NAMESPACE, name: `rollout-${metadata.uid}-1-v3` });

async function killLeader() {
  const { spec } = await kube.get(LEASES, { namespace: OPERATOR_NAMESPACE, name: COMPONENT.controller });
  const leader = (await podsOf('controller')).find(({ metadata }) => spec.holderIdentity.startsWith(metadata.name));
  const { containerID, restartCount } = containerStatusOf(leader, 'controller');
  const id = containerID.replace('containerd://', '');
  await hack('node', leader.spec.nodeName.at(-1), 'ctr', '-n', 'k8s.io', 'tasks', 'kill', '-s', 'SIGKILL', id);
  await until('the kubelet to see it', async () => {
    const now = (await podsOf('controller')).find(({ metadata }) => metadata.uid === leader.metadata.uid);
    return containerStatusOf(now, 'controller').restartCount > restartCount;
  });
}

afterAll(untilRolledOut);

test(
  'after the controller is killed midway, the next one goes on where it was',
  inSandbox(async (box) => {
    const app = container('app', { onTerm: `[ $POD != web-1 ] || ${awaitSignal('go')}` });
    await startWorkload(box, 'StatefulSet', pod('web', [app], { terminationGracePeriodSeconds: 200 }), 3);
    const [lost, deleted] = await Promise.all(
      ['lost', 'deleted'].map(async (name) => {
        const rollout = await createRollout(box, { name, kind: 'StatefulSet', paused: true });
        await waitingFor(box, 'Paused', name);
        return rollout;
      }),
    );
    await kube.delete(REVISIONS, rosterName(lost));
    await createRollout(box, { kind: 'StatefulSet' });
    await box.saw('app', 'term', { pod: 'web-1' });

    await killLeader();
    // All this happens while nobody leads.
    box.signal('go');
    await box.delete(ROLLOUTS, 'deleted');
    await box.kubectl(['scale', 'statefulset/web', '--replicas=4']);

    expect(await finished(box)).toMatchObject({ run: 1, total: 3, succeeded: 3, failed: 0, skipped: 0 });
    expect(stoppedPods(box)).toEqual(['web-2', 'web-1', 'web-0']);
    expect(mostDownAtOnce(box)).toBe(1);
    expect(await restartCounts(box)).toEqual([1, 1, 1, 0]);
    expect(await box.list(REQUESTS)).toHaveLength(3);
    expect((await finished(box, 'lost')).verdict).toMatchObject({ status: 'False', reason: 'RosterLost' });
    await until("the deleted rollout's roster to go", async () => !(await kube.get(REVISIONS, rosterName(deleted))));
  }),
);
