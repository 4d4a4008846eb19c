import { randomInt } from 'node:crypto';
import { Option } from 'commander';
import { ANNOTATION } from '../../api/names.ts';
import type { RequestSpec, Signal, Strategy } from '../../api/request.ts';
import type { RolloutSpec, RolloutTarget } from '../../api/rollout.ts';
import { STRATEGY_ROWS, type STRATEGY } from '../../api/strategy.ts';
import { defaultSkipAnnotation } from '../../domain/back-off.ts';
import { declaredWay } from '../../domain/declared.ts';
import { DEFAULT_DRAIN_MARK, provisionalDrainOf } from '../../domain/drain.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { isReload, reloadStrategyOf } from '../../domain/reload.ts';
import { defined, named, stemOf } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import { parseSelector } from '../input/selector.ts';
import { listNames, listSome } from '../input/suggest.ts';
import { resourceOf } from '../restart-object.ts';

type CamelCase<Words> = Words extends `${infer Head}-${infer Rest}` ? `${Head}${Capitalize<CamelCase<Rest>>}` : Words;
type StrategyFlags = {
  [Row in (typeof STRATEGY)[keyof Strategy] as Uncapitalize<CamelCase<Row['flag']>>]?: Row extends {
    maxSeconds: number;
  }
    ? number
    : boolean;
};

/** Durations are in seconds. */
export interface SpecFlags extends StrategyFlags {
  container?: string[];
  allContainers?: boolean;
  /** Set by the reload command. An automation with only a `signal` keeps the strategy for its restarts. */
  isReload?: boolean;
  signal?: Signal;
  now?: boolean;
  respectBudgets?: boolean;
  maxUnavailable?: number | string;
  maxFailures?: number;
  canary?: number;
  last?: string;
  pauseAfter?: number;
  interval?: number;
  reason?: string;
  deadline?: number;
  ttl?: number;
}

export type NewRestart = {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; annotations?: Record<string, string> };
  spec: RequestSpec | RolloutSpec;
};

/** The alphabet of the API server's generated names. It has no vowels, so it cannot spell words. */
const SUFFIX_CHARACTERS = 'bcdfghjklmnpqrstvwxz2456789';
const MAX_STEM = 50;
const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';

/** `subject` names the Pods in errors. A container need be in only one of the Pods, since it may be injected. */
export function chooseContainers(pods: readonly Pod[], flags: SpecFlags, subject: string): string[] {
  const present = [...new Set(pods.flatMap((pod) => restartableContainers(pod).map(({ name }) => name)))];
  if (!flags.container) {
    if (flags.allContainers || present.length === 1) return present;
    const declared = present.filter((name) =>
      pods.some(({ metadata }) => declaredWay(metadata.annotations, 'Reload', name)),
    );
    if (flags.isReload && declared.length > 0) return declared;
    // `kubectl logs` takes the default container unasked. A wrong guess costs more here, so it is only offered.
    const usual = pods
      .map(({ metadata }) => metadata.annotations?.[DEFAULT_CONTAINER] ?? '')
      .find((name) => present.includes(name));
    const choose = usual ? `The default container is ${usual}: add -c ${usual}` : 'Choose with -c NAME';
    throw new CliError(
      `${subject} has several containers: ${listSome(present)}`,
      `${choose}, or take them all with --all-containers.`,
    );
  }
  const unknown = flags.container.find((name) => !present.includes(name));
  if (unknown === undefined) return flags.container;
  const isOneOff = pods.some(
    ({ spec }) => named(spec.initContainers, unknown) ?? named(spec.ephemeralContainers, unknown),
  );
  throw new CliError(
    isOneOff
      ? `${quote(unknown)} is an init or ephemeral container, which the kubelet does not start again`
      : `${subject} has no container ${quote(unknown)}`,
    `Choose from: ${listNames(unknown, present)}.`,
  );
}

/**
 * Turns --serve-while-settling on if all the named containers have readiness probes. Without a probe, a container is
 * ready as soon as it starts, which is too early for traffic. An empty list of names stands for every container.
 */
export function withAutomaticServing<Flags extends SpecFlags>(
  flags: Flags,
  pods: readonly Pod[],
  names: readonly string[],
): Flags {
  const chosen = pods.flatMap(restartableContainers).filter(({ name }) => names.length === 0 || names.includes(name));
  const areProbed = chosen.length > 0 && chosen.every(({ readinessProbe }) => readinessProbe);
  return { ...flags, serveWhileSettling: flags.serveWhileSettling ?? areProbed };
}

export function requestSpecOf(pod: Pod, containers: readonly string[], flags: SpecFlags): RequestSpec {
  const drain = flags.drain ?? (flags.now ? undefined : provisionalDrainOf(pod));
  return { podName: pod.metadata.name, ...commonSpec(containers, { ...flags, drain }) };
}

/** Without --drain, a rollout has the default drain. So --now must ask for a drain of 0 s. */
export function rolloutSpecOf(target: RolloutTarget, containers: readonly string[], flags: SpecFlags): RolloutSpec {
  const { maxUnavailable, maxFailures, canary: canarySeconds, pauseAfter, interval: intervalSeconds } = flags;
  const last = flags.last === undefined ? undefined : parseSelector(flags.last);
  const drain = flags.now ? 0 : flags.drain;
  return {
    ...target,
    ...commonSpec(containers, { ...flags, drain }),
    ...defined({ maxUnavailable, maxFailures, canarySeconds, last, pauseAfter, intervalSeconds }),
  };
}

/** We choose the name, not the API server, so that the object can be found if the answer to its creation is lost. */
export function manifestOf(
  spec: NewRestart['spec'],
  namespace: string,
  reason: string | undefined,
  { respectBudgets, hasDefaultDrain }: { respectBudgets?: boolean; hasDefaultDrain?: boolean } = {},
): NewRestart {
  const { apiVersion, kind } = resourceOf({ spec });
  const suffix = Array.from({ length: 5 }, () => SUFFIX_CHARACTERS[randomInt(SUFFIX_CHARACTERS.length)]).join('');
  const stem = 'podName' in spec ? spec.podName : (spec.targetRef?.name ?? spec.containers[0]?.name ?? 'pods');
  const name = `${stemOf(stem, MAX_STEM)}-${suffix}`;
  const stops = !isReload(spec);
  const annotations = {
    ...(reason?.trim() && { [ANNOTATION.reason]: reason.trim() }),
    ...(hasDefaultDrain && stops && DEFAULT_DRAIN_MARK),
    ...(respectBudgets && { [ANNOTATION.respectBudgets]: 'true' }),
    ...('podName' in spec && stops && defaultSkipAnnotation(spec)),
  };
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, ...(Object.keys(annotations).length > 0 && { annotations }) },
    spec,
  };
}

function commonSpec(containers: readonly string[], flags: SpecFlags): Omit<RequestSpec, 'podName'> {
  const chosen: Record<string, unknown> = { ...flags, ...(flags.now && { forceRecreate: true, gracePeriod: 0 }) };
  const entries = STRATEGY_ROWS.flatMap(([field, { flag, value = true, defaults, isOnUnlessOff }]) => {
    const setting = chosen[new Option(flag).attributeName()];
    // A switch that is off is sent only if it has to override a default.
    if (setting === undefined || (setting === false && !defaults?.rollout && !isOnUnlessOff)) return [];
    return [[field, setting === true ? value : setting]];
  });
  const strategy = Object.fromEntries(entries) as Strategy;
  const reload = (flags.isReload || flags.signal) && { reload: defined({ signal: flags.signal }) };
  return {
    containers: containers.map((name) => ({ name, ...reload })),
    strategy: flags.isReload ? defined(reloadStrategyOf(strategy)) : strategy,
    ...defined({ activeDeadlineSeconds: flags.deadline, ttlSecondsAfterFinished: flags.ttl }),
  };
}
