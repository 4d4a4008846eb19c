import type { Automation } from '../../api/automation.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { ignoring } from '../../kube/errors.ts';
import { controllerOf } from '../../kube/object.ts';
import type { Owner } from '../../kube/owners.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { NODES } from '../../kube/workloads.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Survey } from './survey.ts';

export const placeOf = (namespace: string | undefined, owner?: Owner): string => `${namespace} ${workloadKeyOf(owner)}`;

/** The places of the Pod's workload and of its direct owner, if that is another. */
export function placesOf(pod: PodSummary, survey: Survey): string[] {
  const owners = [survey.ownerOf(pod), controllerOf(pod)];
  return [...new Set(owners.map((owner) => placeOf(pod.metadata.namespace, owner)))];
}

/** Makes a function that gives the automations whose target takes a Pod. It leaves out those that it cannot be sure of. */
export async function indexAutomations(
  automations: readonly Automation[],
  survey: Survey,
): Promise<(pod: PodSummary) => Automation[]> {
  const needsNodes = automations.some(({ spec }) => spec.rollout.nodeSelector);
  const nodes = needsNodes ? await listMetadata(survey.session.client, NODES).catch(ignoring(403)) : [];
  const nodeLabels = new Map(nodes?.map(({ name, labels }) => [name, labels]));
  const byPlace = Map.groupBy(automations, ({ metadata, spec }) => placeOf(metadata.namespace, spec.rollout.targetRef));
  return (pod) =>
    [...new Set([...placesOf(pod, survey), placeOf(pod.metadata.namespace)])]
      .flatMap((place) => byPlace.get(place) ?? [])
      .filter(
        ({ spec: { rollout } }) =>
          (rollout.podNames?.includes(pod.metadata.name) ?? true) &&
          matchesSelector(rollout.selector, pod.metadata.labels) &&
          matchesSelector({ matchLabels: rollout.nodeSelector }, nodeLabels.get(pod.spec.nodeName ?? '')),
      );
}
