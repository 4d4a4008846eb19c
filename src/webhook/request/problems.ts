import { CAUSE, type CauseReason } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestedContainer, RequestSpec } from '../../api/request.ts';
import { listNames, say, type Message } from '../../domain/advice/message.ts';
import { declaredWay, reloadWayOf, undeclaredReload } from '../../domain/declared.ts';
import {
  containerOf,
  containerStatusOf,
  hookOf,
  isFinished,
  isStaticPod,
  portsOf,
  restartableContainers,
  restartPolicyOf,
} from '../../domain/pod.ts';
import { isCheckOnly, readsOnlyAtStart } from '../../domain/reload.ts';
import { HOW_TO_FORCE, refusedStopsOf } from '../../domain/stop-hazard.ts';
import { isSameJson, LAST_APPLIED, named, type Draft, type Metadata } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { fieldProblem, metadataProblem, sizeProblems, type Problem } from '../problem.ts';
import { normaliseContainer, statusContextOf } from './mutation.ts';

export const STATIC_POD_REMEDY =
  'only its kubelet can restart it: move its manifest out of the folder on the node, and back';

/** What is wrong with a list of containers, whatever the Pod. */
export function listProblems(containers: readonly { name: string }[] | undefined): Problem[] {
  if (!containers?.length) {
    return [fieldProblem(CAUSE.containersRequired, 'spec.containers', 'no container is named; name at least one')];
  }
  if (containers.length > LIMIT.containers) {
    const text = `${containers.length} containers are named; name at most ${LIMIT.containers}`;
    return [fieldProblem(CAUSE.tooManyContainers, 'spec.containers', text)];
  }
  return containers.flatMap(({ name }, index) => {
    if (containers.findIndex((other) => other.name === name) === index) return [];
    const text = `${quote(name)} is repeated; name each container once`;
    return fieldProblem(CAUSE.duplicateContainer, `spec.containers[${index}].name`, text);
  });
}

/** A bare `reload:` in YAML is null. `kubectl apply` leaves nulls out, but they are still in its copy of the manifest. */
export function bareReloadProblems({ metadata, spec }: { metadata: Partial<Metadata>; spec?: object }): Problem[] {
  const copies = [JSON.stringify(spec), metadata.annotations?.[LAST_APPLIED]];
  if (!copies.some((json) => json?.includes('"reload":null'))) return [];
  const text = 'reload has no value; write "reload: {}" to reload the container, or remove the field to restart it';
  return [fieldProblem(CAUSE.reloadWithoutValue, 'spec.containers', text)];
}

export function missingPodProblem(podName: string, namespace: string): Problem {
  const text = `Pod ${quote(podName)} was not found in namespace ${namespace}; check the name and the namespace`;
  return fieldProblem(CAUSE.podNotFound, 'spec.podName', text);
}

/** For a request that has been filled in. */
export function requestSizeProblems(request: Draft<RecreateRequest>): Problem[] {
  const remedy = 'shorten its labels and annotations, or the preStop hooks that it copies from the Pod';
  return sizeProblems('request', request, LIMIT.requestBytes, remedy);
}

/** Why these containers of this Pod cannot be restarted. */
export function restartProblems(spec: RequestSpec, pod: Pod): Problem[] {
  const ofPod = (reason: CauseReason, text: string): Problem[] => [
    fieldProblem(reason, 'spec.podName', `Pod ${pod.metadata.name} ${text}`),
  ];
  if (pod.metadata.deletionTimestamp) return ofPod(CAUSE.podTerminating, 'is being deleted; wait for its successor');
  if (isFinished(pod)) {
    const text = `has finished (${pod.status?.phase}), so nothing in it starts again; recreate the Pod`;
    return ofPod(CAUSE.podFinished, text);
  }
  if (isStaticPod(pod)) return ofPod(CAUSE.staticPod, `is a static Pod; ${STATIC_POD_REMEDY}`);
  if (!pod.spec.nodeName) return ofPod(CAUSE.podNotScheduled, 'is not scheduled to a node; wait until it runs');
  const hazards = refusedStopsOf(pod, spec);
  return spec.containers.flatMap(({ name }, index) => {
    const problem = containerProblem(name, spec, pod, hazards.get(name)) ?? actionProblem(name, spec, pod);
    return problem ? fieldProblem(problem.reason, `spec.containers[${index}].name`, problem.message) : [];
  });
}

function containerProblem(
  name: string,
  { strategy }: RequestSpec,
  pod: Pod,
  hazard: string | undefined,
): Problem | undefined {
  const notRestartable = (text: Message): Problem => ({
    reason: CAUSE.containerNotRestartable,
    message: say`${name} ${text}`,
  });
  const restartable = restartableContainers(pod);
  const container = named(restartable, name);
  if (!container) {
    const choose = `choose from: ${listNames(restartable.map((other) => other.name))}`;
    if (named(pod.spec.initContainers, name)) {
      return notRestartable(`is a plain init container, which runs only once; ${choose}`);
    }
    if (named(pod.spec.ephemeralContainers, name)) {
      return notRestartable(`is an ephemeral container, which is never restarted; ${choose}`);
    }
    const message = `Pod ${pod.metadata.name} has no container ${quote(name)}; ${choose}`;
    return { reason: CAUSE.containerNotFound, message };
  }
  if (restartPolicyOf(pod, container) === 'Never' && !container.restartPolicyRules?.length) {
    return notRestartable('has restartPolicy Never, so the kubelet would not start it again; recreate the Pod instead');
  }
  if (hazard) return notRestartable(say`${hazard}; ${HOW_TO_FORCE}`);
  if (!containerStatusOf(pod, name)?.containerID && !strategy?.forceRecreate) {
    const message = say`${name} has no container ID in the Pod's status yet; wait until it has started, or set ${{ field: 'spec.strategy.forceRecreate' }}`;
    return { reason: CAUSE.containerNotStarted, message };
  }
  return undefined;
}

/** Why the container's check or its reload could not work. */
export function actionProblem(name: string, spec: RequestSpec, pod: Pod): Problem | undefined {
  const [requested, container] = [named(spec.containers, name), containerOf(pod, name)];
  const { annotations } = pod.metadata;
  const isForced = spec.strategy?.forceRecreate;
  const check = isForced ? undefined : declaredWay(annotations, 'Check', name);
  if (check && 'problem' in check) {
    const message = say`${check.problem}; fix it, or skip the check with ${{ field: 'spec.strategy.forceRecreate' }}`;
    return { reason: CAUSE.invalidAnnotation, message };
  }
  if (!requested?.reload || !container || isCheckOnly(spec)) return undefined;
  const way = reloadWayOf(annotations, requested);
  if (!way) return { reason: CAUSE.reloadNotDeclared, message: undeclaredReload(name) };
  if ('problem' in way) return { reason: CAUSE.invalidAnnotation, message: way.problem };
  if (!isForced && readsOnlyAtStart(pod, container)) {
    const message = say`${name} reads its ConfigMaps and Secrets only through variables or subPath mounts, which a reload cannot renew; restart it, or if it has other files to reload, set ${{ field: 'spec.strategy.forceRecreate' }}`;
    return { reason: CAUSE.reloadCannotServe, message };
  }
  if (containerStatusOf(pod, name)?.state?.running) return undefined;
  return {
    reason: CAUSE.containerNotStarted,
    message: `${name} is not running, so there is nothing to reload; restart it`,
  };
}

/** What the client has sent in the fields that come from the Pod, and that differs from the Pod's. */
export function podMismatches({ metadata, spec }: Draft<RecreateRequest>, pod: Pod): Problem[] {
  const podUid = metadata.labels?.[LABEL.podUid];
  if (podUid !== undefined && podUid !== pod.metadata.uid) {
    const text = 'the request was made for an earlier Pod of this name; leave the label out';
    return [metadataProblem(CAUSE.podMismatch, 'label', LABEL.podUid, text)];
  }
  const text = "it differs from the Pod's; leave it out, and it is filled in";
  return spec.containers.flatMap((requested, index) => {
    const container = containerOf(pod, requested.name) ?? { name: requested.name };
    const sent = normaliseContainer(requested);
    const real: Omit<RequestedContainer, 'name' | 'reload'> = {
      preStop: hookOf(container).preStop,
      ports: portsOf(container),
      statusContext: statusContextOf(pod, requested.name),
    };
    return (['preStop', 'ports', 'statusContext'] as const)
      .filter((field) => sent[field] !== undefined && !isSameJson(sent[field], real[field]))
      .map((field) => fieldProblem(CAUSE.podMismatch, `spec.containers[${index}].${field}`, text));
  });
}

/** Whether the request has been through our mutating webhook, as this user's. */
export function isStampedFor({ metadata, spec }: Draft<RecreateRequest>, username: string): boolean {
  return (
    metadata.annotations?.[ANNOTATION.requestedBy] === username &&
    spec.containers.every(({ reload, statusContext }) => (reload ?? statusContext) !== undefined)
  );
}
