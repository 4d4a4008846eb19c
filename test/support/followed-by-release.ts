// What automations of an earlier release have stored when the upgrade comes. These use only fields that it had.
import { SECRETS } from '../../src/kube/resources.ts';
import { grantSecrets } from './automations.ts';
import {
  createMap,
  editMap,
  follow,
  idleAfter,
  nextSecond,
  OF_SET,
  reader,
  untilProgress,
  untilReason,
} from './followed.ts';
import { container, pod, shell } from './pods.ts';
import { readyPods, startWorkload } from './workloads.ts';

/**
 * A suspended automation notes a change of a ConfigMap, and a new version of a Secret with the same content.
 * Resolves to the time since which the change waits.
 */
export async function leaveChangeWaiting(box) {
  await createMap(box, 'web', { v: '1' });
  await box.create(SECRETS, { metadata: { name: 'token' }, stringData: { v: 'same' } });
  await grantSecrets(box);
  const other = container('other', { envFrom: [{ secretRef: { name: 'token' } }] });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v'), other]), 1);
  await follow(box, { rollout: OF_SET, suspend: true });
  await editMap(box, 'web', { v: '2' });
  await box.kubectl(['label', 'secret/token', 'team=a']);
  return (await untilProgress(box, 'WaitingForResume')).status.pendingSince;
}

/** The run fails at web-1, which then recovers. So only the stored failure keeps web-0 from being restarted. */
export async function leaveChangeFailed(box) {
  await createMap(box, 'web', { v: '1' });
  const isWell = '[ $V = 1 ] || [ -e /witness/mended ]';
  const readinessProbe = { ...shell(isWell), periodSeconds: 2, timeoutSeconds: 10 };
  const app = reader('app', 'web', 'v', { onStart: `${isWell} || exit 3`, readinessProbe });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 2);
  await follow(box, { rollout: OF_SET });
  await editMap(box, 'web', { v: '2' });
  await untilReason(box, 'Ready', 'RunFailed');
  box.signal('mended');
  await readyPods(box, 2);
}

/** The container `app` has had its run. The source of `other` changed before there was an automation. */
export async function leaveChangeServed(box) {
  await Promise.all(['web', 'early'].map((name) => createMap(box, name, { v: '1' })));
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v'), reader('other', 'early', 'v')]), 1);
  await nextSecond();
  await editMap(box, 'early', { v: '2' });
  await follow(box, { rollout: OF_SET });
  await editMap(box, 'web', { v: '2' });
  await idleAfter(box, 1);
}
