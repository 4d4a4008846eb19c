import type { ContainerState, RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import { podUidOf } from '../../domain/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { PODS } from '../../kube/resources.ts';
import { explain, isForbidden } from '../cluster/failure.ts';
import { readLogLines } from '../cluster/logs.ts';
import type { RestartView } from '../view/model.ts';

type Replacement = Pick<ContainerState, 'name' | 'message' | 'containerID' | 'replacementExitCode'>;

interface PodKey {
  namespace: string;
  name: string;
  uid?: string;
}

export interface FailedContainer {
  pod: string;
  state: Replacement;
  /** The end of the replacement's log. */
  log?: string[];
  /** Why there is none. */
  logProblem?: string;
}

const TAIL_LINES = 15;
const MAX_CONTAINERS = 3;

/** The containers that made a restart fail; of a rollout, those in the last Pod that failed. It never throws. */
export async function gatherEvidence(client: KubeClient, view: RestartView): Promise<FailedContainer[]> {
  const request = await failedRequest(client, view);
  if (!request) return [];
  const states = request.status?.containerRecreateStates?.filter(({ phase }) => phase === 'Failed') ?? [];
  const pod = { namespace: view.namespace, name: request.spec.podName, uid: podUidOf(request) };
  return Promise.all(states.slice(0, MAX_CONTAINERS).map((state) => evidenceOf(client, pod, state)));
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
  const previous = hasCrashed && containerStatusOf(pod, state.name)?.state?.running !== undefined;
  const query = { container: state.name, tailLines: TAIL_LINES };
  // The container may have started or exited since the Pod was read, so try the other log too.
  return (
    (await readLogLines(client, pod, { ...query, previous })) ??
    (await readLogLines(client, pod, { ...query, previous: !previous }))
  );
}
