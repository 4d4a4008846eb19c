import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, ANNOTATION_PREFIX, HOLD_CONDITION, READINESS_GATE, RESIZE_CONDITION } from '../../api/names.ts';
import { configMountsOf, configUsesOf, initVolumesOf, SERVICE_ACCOUNT_PATH } from '../../domain/config.ts';
import { allContainersOf, hookOf, restartableContainers } from '../../domain/pod.ts';
import { RESIZE_PENDING } from '../../domain/resize.ts';
import { controllerOf, identityOf } from '../../kube/object.ts';
import type { Container, ContainerStatus, Pod, PodCondition, PodView } from '../../kube/resources.ts';
import { bounded, hookDigest, MAX_CACHED, pick } from './bounds.ts';

type State = ContainerStatus['state'];

const ANNOTATIONS = [ANNOTATION.lastRestart, ANNOTATION.configRecord, ANNOTATION.configChecked];

/** Keeps what restarts need of a Pod, which is a fraction of it. The result is small, unless the Pod is very unusual. */
export function trimPod(pod: Pod): PodView {
  const { metadata, spec, status } = pod;
  const owner = controllerOf(pod);
  const gates = new Set(spec.readinessGates?.map(({ conditionType }) => conditionType));
  const declarations = restartableContainers(pod).flatMap(({ name }) =>
    Object.values(ANNOTATION_PREFIX).map((prefix) => prefix + name),
  );
  const annotations = {
    ...pick(metadata.annotations, ANNOTATIONS, MAX_CACHED.object),
    ...pick(metadata.annotations, declarations, LIMIT.commandBytes + 1),
  };
  return {
    metadata: {
      ...identityOf(pod),
      labels: metadata.labels,
      annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
      ownerReferences: owner && [owner],
    },
    spec: {
      nodeName: spec.nodeName,
      hostNetwork: spec.hostNetwork,
      restartPolicy: spec.restartPolicy,
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
      readinessGates: spec.readinessGates,
      containers: spec.containers.map((container) => trimContainer(pod, container)),
      // A plain init container matters only for the sources that it reads.
      initContainers: spec.initContainers
        ?.filter((container) => container.restartPolicy === 'Always' || configUsesOf(pod, container).length > 0)
        .map((container) => trimContainer(pod, container)),
      volumes: configVolumesOf(pod),
    },
    status: {
      phase: status?.phase,
      podIPs: status?.podIPs,
      conditions: status?.conditions?.flatMap((condition) => {
        const { type } = condition;
        if (type === READINESS_GATE || type === HOLD_CONDITION || type === RESIZE_CONDITION) return [condition];
        if (type === 'Ready' || type === RESIZE_PENDING) return [trimCondition(condition)];
        if (type === 'ContainersReady') return [{ type, status: condition.status, reason: condition.reason }];
        return gates.has(type) ? [{ type, status: condition.status }] : [];
      }),
      containerStatuses: status?.containerStatuses?.map(trimStatus),
      initContainerStatuses: status?.initContainerStatuses?.map(trimStatus),
    },
  };
}

export function trimCondition({ type, status, reason, lastTransitionTime }: PodCondition): PodCondition {
  return { type, status: bounded(status), reason: bounded(reason), lastTransitionTime };
}

function trimContainer(pod: Pod, container: Container): Container {
  const { name, restartPolicy, restartPolicyRules } = container;
  const preStop = hookDigest(hookOf(container));
  const { periodSeconds, timeoutSeconds, failureThreshold } = container.readinessProbe ?? {};
  const readinessProbe = container.readinessProbe && { periodSeconds, timeoutSeconds, failureThreshold };
  const references = configReferencesOf(pod, container);
  if (!preStop && !restartPolicy && !readinessProbe) return { name, ...references };
  return { name, restartPolicy, restartPolicyRules, readinessProbe, lifecycle: preStop && { preStop }, ...references };
}

/** Keeps the references to ConfigMaps and Secrets, and no literal value. */
function configReferencesOf(pod: Pod, container: Container): Partial<Container> {
  const env = container.env
    ?.filter(({ valueFrom }) => valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef)
    .map(({ valueFrom }) => ({ name: '', valueFrom }));
  const ofConfig = new Map(configMountsOf(pod, container).map(({ mount, index }) => [index, mount]));
  // The kubelet names a subPath's bind mount by its index among all the mounts, so then none may be left out.
  const keepsAll = ofConfig.values().some(({ subPath, subPathExpr }) => subPath ?? subPathExpr);
  const volumeMounts = (container.volumeMounts ?? []).flatMap(({ name, mountPath, readOnly }, index) => {
    const isOfInit = initVolumesOf(pod).has(name);
    if (!keepsAll && !isOfInit && !ofConfig.has(index)) return [];
    const path = mountPath === SERVICE_ACCOUNT_PATH ? mountPath : '';
    // A view lacks the other volumes, so this flag is what tells those that no init container can write.
    return {
      name,
      subPath: ofConfig.get(index)?.subPath,
      subPathExpr: ofConfig.get(index)?.subPathExpr,
      mountPath: path,
      readOnly: (!ofConfig.has(index) && (!isOfInit || readOnly)) || undefined,
    };
  });
  return {
    ...(env?.length && { env }),
    ...(container.envFrom?.length && { envFrom: container.envFrom }),
    ...(volumeMounts.length > 0 && { volumeMounts }),
  };
}

function configVolumesOf(pod: Pod): Pod['spec']['volumes'] {
  const mounts = allContainersOf(pod).flatMap((container) => configMountsOf(pod, container));
  return mounts.length > 0 ? [...new Set(mounts.map(({ volume }) => volume))] : undefined;
}

function trimStatus(status: ContainerStatus): ContainerStatus {
  const { name, containerID, ready, restartCount, state, lastState } = status;
  const [cpu, limit] = [status.allocatedResources?.cpu, status.resources?.limits?.cpu];
  const allocatedResources = cpu === undefined ? undefined : { cpu };
  const resources = limit === undefined ? undefined : { limits: { cpu: limit } };
  const states = { state: trimState(state), lastState: trimState(lastState) };
  return { name, containerID, ready, restartCount, ...states, allocatedResources, resources };
}

function trimState(state: State): State {
  if (!state?.terminated) return state?.running || state?.waiting ? state : undefined;
  const { exitCode, reason, containerID, finishedAt } = state.terminated;
  return { terminated: { exitCode, reason, containerID, finishedAt } };
}
