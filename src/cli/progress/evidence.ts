import type { ContainerState, RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { commandDigestOf, declaredWay } from '../../domain/declared.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { podUidOf } from '../../domain/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { PODS } from '../../kube/resources.ts';
import { shell } from '../../kube/shell.ts';
import { explain, isForbidden } from '../cluster/failure.ts';
import { readLogLines } from '../cluster/logs.ts';
import type { Session } from '../cluster/session.ts';
import { ACTIONS, type RestartView } from '../view/model.ts';

type Replacement = Pick<ContainerState, 'name' | 'message' | 'containerID' | 'replacementExitCode'>;

interface PodKey {
  namespace: string;
  name: string;
  uid?: string;
}

export interface FailedContainer {
  pod: string;
  state: Replacement;
  isReload?: boolean;
  /** Runs the check or the reload command that failed. Nothing stores its output. */
  exec?: string;
  /** The end of the replacement's log. */
  log?: string[];
  /** Why there is none. */
  logProblem?: string;
}

const TAIL_LINES = 15;
const MAX_CONTAINERS = 3;

/** The containers that made a restart fail; of a rollout, those in the last Pod that failed. It never throws. */
export async function gatherEvidence(session: Session, view: RestartView): Promise<FailedContainer[]> {
  const { client } = session;
  const request = await failedRequest(client, view);
  if (!request) return crashesOfNewPod(client, view);
  const states = request.status?.containerRecreateStates?.filter(({ phase }) => phase === 'Failed') ?? [];
  const pod = { namespace: view.namespace, name: request.spec.podName, uid: podUidOf(request) };
  const reloadedID = (name: string): string | undefined =>
    request.status?.actionReports?.find((one) => one.name === name && one.action === 'Reload')?.containerID;
  return Promise.all(
    states.slice(0, MAX_CONTAINERS).map(async (state) => ({
      ...(await evidenceOf(client, pod, { ...state, containerID: state.containerID ?? reloadedID(state.name) })),
      isReload: isReload(request.spec),
      exec: await execLineOf(session, pod, request, state.name),
    })),
  );
}

/** The annotation may have been edited since. Suggest only the command that the daemon claimed, and so has run. */
async function execLineOf(
  { client, kubectl }: Session,
  key: PodKey,
  { status }: RecreateRequest,
  name: string,
): Promise<string | undefined> {
  const report = status?.actionReports?.find((one) => one.name === name && one.phase === 'Failed' && one.containerID);
  const order = status?.actionOrders?.find((one) => one.name === name && one.id === report?.id);
  if (!order?.commandDigest) return undefined;
  const pod = await client.get(PODS, key).catch(() => undefined);
  const way = declaredWay(pod?.metadata.annotations, order.action, name);
  if (!way || !('command' in way) || commandDigestOf(way.command) !== order.commandDigest) return undefined;
  return [kubectl`exec ${key.name} -c ${name}`, '--', shell`${way.command}`].join(' ');
}

/** It never throws. */
export async function evidenceOf(client: KubeClient, pod: PodKey, state: Replacement): Promise<FailedContainer> {
  const failed = { pod: pod.name, state };
  try {
    return { ...failed, log: await replacementLog(client, pod, state) };
  } catch (error) {
    return { ...failed, logProblem: isForbidden(error) ? 'you may not read it' : explain(error).message };
  }
}

/** A run that replaces Pods makes no request, so only the Pod knows what has crashed. */
async function crashesOfNewPod(
  client: KubeClient,
  { namespace, action, failure }: RestartView,
): Promise<FailedContainer[]> {
  const key = { namespace, name: failure.pod ?? '' };
  const pod = action === ACTIONS.replace ? await client.get(PODS, key).catch(() => undefined) : undefined;
  const { initContainerStatuses = [], containerStatuses = [] } = pod?.status ?? {};
  const crashed = [...initContainerStatuses, ...containerStatuses].flatMap(({ name, ready, lastState }) =>
    !ready && lastState?.terminated ? { name, replacementExitCode: lastState.terminated.exitCode } : [],
  );
  return Promise.all(crashed.slice(0, MAX_CONTAINERS).map((state) => evidenceOf(client, key, state)));
}

async function failedRequest(client: KubeClient, view: RestartView): Promise<RecreateRequest | undefined> {
  const { request } = view.failure;
  if (typeof request !== 'string') return request;
  return client.get(REQUESTS, { namespace: view.namespace, name: request }).catch(() => undefined);
}

async function replacementLog(client: KubeClient, key: PodKey, state: Replacement): Promise<string[] | undefined> {
  const hasCrashed = state.replacementExitCode !== undefined;
  if (!hasCrashed && !state.containerID) return undefined;
  const pod = await client.get(PODS, key);
  if (!pod || (key.uid && pod.metadata.uid !== key.uid)) return undefined;

  // Unless another instance runs by now, the kubelet serves the one that exited last.
  const status = containerStatusOf(pod, state.name);
  const previous = (hasCrashed || status?.containerID !== state.containerID) && status?.state?.running !== undefined;
  const query = { container: state.name, tailLines: TAIL_LINES };
  // The container may have started or exited since the Pod was read, so try the other log too.
  return (
    (await readLogLines(client, pod, { ...query, previous })) ??
    (await readLogLines(client, pod, { ...query, previous: !previous }))
  );
}
