import { READINESS_GATE } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import { canSkipBackOff, expectedBackOffSeconds } from '../../domain/back-off.ts';
import { hasGate, HOW_TO_GET_THE_GATE } from '../../domain/gate.ts';
import {
  containerStatusOf,
  mayRestartAllContainers,
  restartableContainers,
  restartPolicyOf,
} from '../../domain/pod.ts';
import { stopHazardsOf } from '../../domain/stop-hazard.ts';
import { named } from '../../kube/object.ts';
import type { Container, Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { probeWarnings } from './probes.ts';

/** What may not go as the user expects. The texts name no Pod, so that a rollout can merge those of its Pods. */
export function warningsOf(spec: RequestSpec, pod: Pod, nowMs: number): string[] {
  const { unreadyGracePeriodSeconds: drain, minStartedSeconds = 0, skipBackOff } = spec.strategy ?? {};
  const warnings: string[] = [];
  if (drain !== undefined && !hasGate(pod)) {
    warnings.push(
      `the Pod has no ${READINESS_GATE} gate, so the drain cannot take it out of service; ${HOW_TO_GET_THE_GATE}`,
    );
  }
  let longestBackOff = 0;
  const restartable = restartableContainers(pod);
  const restarted = spec.containers.flatMap(({ name }) => named(restartable, name) ?? []);
  warnings.push(...probeWarnings(restarted, pod));
  const hazards = stopHazardsOf(pod, restarted);
  for (const container of restarted) {
    warnings.push(...restartWarnings(container, pod, hazards.get(container.name)));
    const isSkippable = canSkipBackOff(pod, container);
    if (skipBackOff && !isSkippable) {
      warnings.push(`skipBackOff does nothing for container ${container.name}: it needs restartPolicy Always`);
    }
    const backOff =
      skipBackOff && isSkippable ? 0 : expectedBackOffSeconds(containerStatusOf(pod, container.name), nowMs);
    longestBackOff = Math.max(longestBackOff, backOff);
    if (backOff > 0) {
      const remedy = isSkippable ? '; spec.strategy.skipBackOff avoids that' : '';
      warnings.push(
        `container ${container.name} was restarted recently, so the kubelet's back-off may keep it down for about ${backOff} s${remedy}`,
      );
    }
  }
  const needed = (drain ?? 0) + longestBackOff + minStartedSeconds;
  if (spec.activeDeadlineSeconds !== undefined && spec.activeDeadlineSeconds <= needed) {
    warnings.push(
      `activeDeadlineSeconds is ${spec.activeDeadlineSeconds}, but the drain, the expected back-off and minStartedSeconds take ${needed} s; raise it`,
    );
  }
  return warnings;
}

function restartWarnings(container: Container, pod: Pod, hazard: string | undefined): string[] {
  const { name, image = '', imagePullPolicy } = container;
  const policy = restartPolicyOf(pod, container);
  return [
    hazard,
    !hazard &&
      policy !== 'Always' &&
      `has restartPolicy ${policy} with restartPolicyRules, so it comes back only after some exit codes; otherwise it stays stopped`,
    !hazard &&
      mayRestartAllContainers(container) &&
      'has a RestartAllContainers rule, so stopping it may restart every container of the Pod',
    imagePullPolicy === 'Always' &&
      !image.includes('@') &&
      `has imagePullPolicy Always, so the restart pulls ${quote(image)} again and may get another version, or none; name the image by digest to rule that out`,
  ].flatMap((text) => (text ? `container ${name} ${text}` : []));
}
