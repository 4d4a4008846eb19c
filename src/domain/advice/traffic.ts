// What a restart does to a Pod's traffic. Admission gives these to users who may not list Services, so they name none.
import { READINESS_GATE } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import { DEFAULT_DRAIN_SECONDS } from '../../api/strategy.ts';
import { oncePer } from '../../kube/look-up.ts';
import { named } from '../../kube/object.ts';
import type { Container, Pod, Service } from '../../kube/resources.ts';
import { skipsDrain } from '../drain.ts';
import { HOW_TO_GET_THE_GATE } from '../gate.ts';
import { restartableContainers } from '../pod.ts';
import { advise, type Advice } from './advice.ts';
import { say } from './message.ts';
import { probedPort } from './pod.ts';

type Cloud = 'AWS' | 'GKE';

const CLOUD_GATES: Record<Cloud, string> = {
  AWS: 'target-health.elbv2.k8s.aws/',
  GKE: 'cloud.google.com/load-balancer-neg-ready',
};

/** The annotations by which a Service shows that a balancer targets its Pods, and not their nodes. */
export const CLOUD_ANNOTATIONS: [key: string, value: RegExp, cloud: Cloud][] = [
  ['service.beta.kubernetes.io/aws-load-balancer-nlb-target-type', /^ip$/, 'AWS'],
  ['service.beta.kubernetes.io/aws-load-balancer-type', /^nlb-ip$/, 'AWS'],
  ['alb.ingress.kubernetes.io/target-type', /^ip$/, 'AWS'],
  // A group of nodes is listed under port 0.
  ['cloud.google.com/neg-status', /"[1-9]\d{0,4}":/, 'GKE'],
];

const cloudOfService = oncePer(
  ({ metadata: { annotations = {} } }: Service) =>
    CLOUD_ANNOTATIONS.find(([key, value]) => value.test(annotations[key] ?? ''))?.[2],
);

export const ADD_A_REPLICA = 'to avoid that, add a replica first';

export function cannotDrainAdvice(): Advice {
  const message = `a chosen Pod cannot be drained, so it gets traffic while it restarts: it has no ${READINESS_GATE} gate, and webhook.holdPods is off or does not cover its namespace`;
  return advise('CannotDrain', message, HOW_TO_GET_THE_GATE);
}

export function onlyReadyPodAdvice(): Advice {
  const message = 'a Service has only one ready Pod, so it is down while that Pod restarts';
  return advise('LastReadyPod', message, ADD_A_REPLICA);
}

/** `services` select the Pod. Nobody looks on when an automation runs, so there a Pod without traffic needs a probe too. */
export function* adviseOnTraffic(
  { containers, strategy = {} }: RequestSpec,
  pod: Pod,
  services: readonly Service[],
  isUnattended = false,
): Generator<Advice> {
  if (skipsDrain(strategy)) return;
  const all = restartableContainers(pod);
  const targetPorts = new Set(services.flatMap(({ spec }) => spec?.ports?.map(({ targetPort }) => targetPort) ?? []));
  const isTarget = ({ ports = [] }: Container): boolean =>
    ports.some(({ name, containerPort }) => targetPorts.has(containerPort) || (name && targetPorts.has(name)));
  // Ports need not be declared. If none matches, any container may be the one that serves.
  const isServerKnown = all.some(isTarget);
  const servers = all.filter((one) => named(containers, one.name) && (!isServerKnown || isTarget(one)));
  if (servers.length === 0) return;

  const isProbed = isServerKnown ? isProbedIn(all, servers) : all.some((one) => probesOf(one).length > 0);
  if (!isProbed && (isUnattended || services.length > 0)) {
    const message = 'no probe would show a bad start, so a container that runs but does not work counts as restarted';
    yield advise('NoProbe', message, 'give it a readiness probe');
  }

  // A headless Service with that field only lets peers find each other.
  if (services.some(({ spec }) => spec?.publishNotReadyAddresses && spec.clusterIP !== 'None')) {
    const message = 'a Service has publishNotReadyAddresses, so it sends requests to the Pod while that restarts';
    yield advise('IgnoresDrain', message, 'unset that field, or replace the Pod');
  }

  const isBehind = (cloud: Cloud): boolean =>
    services.some((service) => cloudOfService(service) === cloud) ||
    (pod.spec.readinessGates ?? []).some(({ conditionType }) => conditionType.startsWith(CLOUD_GATES[cloud]));
  if (isBehind('AWS') && (strategy.unreadyGracePeriodSeconds ?? 0) <= DEFAULT_DRAIN_SECONDS) {
    const message = `an AWS load balancer targets the Pod, and may need over ${DEFAULT_DRAIN_SECONDS} s to drop it and a minute to take it back`;
    const remedy = say`raise ${{ field: 'spec.strategy.unreadyGracePeriodSeconds' }}, and leave that minute between Pods`;
    yield advise('CloudLoadBalancer', message, remedy);
  }
  if (isBehind('GKE') && !servers.every(mayFailHealthCheck)) {
    const message = 'a GKE load balancer targets the Pod, and ignores a drain, so requests may fail';
    const remedy = "add a preStop hook that fails the balancer's health check and waits, or replace the Pod";
    yield advise('CloudLoadBalancer', message, remedy);
  }
}

function probesOf({ readinessProbe, startupProbe, livenessProbe }: Container): Container['readinessProbe'][] {
  return [readinessProbe, startupProbe, livenessProbe].filter(Boolean);
}

/** Another container's probe counts if it goes through one of the servers, as with a proxy. */
function isProbedIn(all: readonly Container[], servers: readonly Container[]): boolean {
  const probed = new Set(all.flatMap((one) => probesOf(one).map((probe) => probedPort(probe, one))));
  return servers.every(
    (one) => probesOf(one).length > 0 || one.ports?.some(({ containerPort }) => probed.has(containerPort)),
  );
}

/** A hook that only sleeps serves for a Pod's deletion, which takes it out of the balancer. A restart does not. */
function mayFailHealthCheck({ lifecycle }: Container): boolean {
  const { exec, httpGet } = lifecycle?.preStop ?? {};
  return exec ? !/^(\S+ -c )?(\/usr)?(\/bin\/)?sleep \S+$/.test(exec.command?.join(' ') ?? '') : httpGet !== undefined;
}
