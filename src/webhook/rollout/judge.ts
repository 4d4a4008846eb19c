import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, READINESS_GATE } from '../../api/names.ts';
import type { Policy } from '../../api/policy.ts';
import type { RequestSpec } from '../../api/request.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { Rollout, RolloutSpec } from '../../api/rollout.ts';
import type { Advice } from '../../domain/advice/advice.ts';
import { RunForecast } from '../../domain/advice/run.ts';
import { canHoldIn } from '../../domain/gate.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { isReplaceable, maxUnavailableOfWorkload } from '../../domain/replace.ts';
import { isCompleted } from '../../domain/request.ts';
import { hasDefaultDrain, requestSpecFor } from '../../domain/rollout.ts';
import type { Draft } from '../../kube/object.ts';
import { workloadOf } from '../../kube/owners.ts';
import type { Pod } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { podsOfTarget, resolveTarget, wantedPodsOf, type Target, type Workload } from '../../kube/workloads.ts';
import type { WebhookContext } from '../context.ts';
import { Evaluation } from '../policy/evaluation.ts';
import { bindsUser } from '../policy/scope.ts';
import type { Problem } from '../problem.ts';
import { requesterOf, stampedRequester } from '../requester.ts';
import { refuse, type Admission, type Decision } from '../review.ts';
import { affectedRunSpec, changesLaterRuns, compliantPodFor } from './edits.ts';
import {
  actionProblems,
  missingPodProblems,
  missingTargetProblem,
  runProblems,
  unknownOwnerProblem,
} from './problems.ts';
import { adviseOnLastPods, readSurroundings } from './surroundings.ts';

export type RolloutAdmission = Admission<Draft<Rollout>, Rollout>;

type Judge = (run: RolloutSpec, request: RequestSpec | undefined, pod: Pod) => Promise<void>;

interface Findings {
  /** Why a run could do nothing, or not all that the spec names. */
  problems: Problem[];
  /** Set if the only problem is that the workload may be about to be created. */
  isTargetAwaited?: boolean;
  advice?: Iterable<Advice>;
  podCount?: number;
}

/**
 * Judges a run by its Pods of today, and by the policies that bind the caller or the rollout's creator.
 * With `mayBeEmpty`, a missing workload, Pod or container is only a warning.
 */
export async function judgeRun(
  admission: RolloutAdmission,
  mayBeEmpty: boolean,
  context: WebhookContext,
  signal: AbortSignal | undefined,
  mayReplace = admission.object.spec.cause?.replacesPods,
): Promise<Decision> {
  const { object: rollout, oldObject: stored, namespace, userInfo, dryRun } = admission;
  const { metadata, spec } = rollout;
  const [covering, target] = await Promise.all([
    context.policies.forNamespace(namespace),
    resolveTarget(context.client, namespace, spec),
  ]);
  const creator = (stored && stampedRequester(stored.metadata)) ?? requesterOf(userInfo);
  const bindsCreator = (policy: Policy): boolean => bindsUser(policy, creator);
  // An edit is judged as the editor's too. Otherwise anyone could trigger the rollout of an exempt creator.
  const binding = covering.filter((policy) => bindsCreator(policy) || bindsUser(policy, requesterOf(userInfo)));
  const evaluation = new Evaluation(binding);
  const reason = metadata.annotations?.[ANNOTATION.reason];
  const canHold = canHoldIn(namespace, context);
  const judge: Judge = async (run, request, pod) => {
    const restart = { pod, reason, canHold, hasDefaultDrain: hasDefaultDrain(run) };
    if (request && !spec.cause?.replacesPods) await evaluation.add({ ...restart, spec: request });
    if (!mayReplace || !isReplaceable(spec.targetRef ?? workloadOf(pod))) return;
    // A Pod that is replaced stops all its containers, with its own grace period.
    const containers = restartableContainers(pod).map(({ name }) => ({ name }));
    const strategy = { ...run.strategy, terminationGracePeriodSeconds: undefined };
    await evaluation.add({ ...restart, spec: { podName: '', containers, strategy }, isReplacement: true });
  };

  const missing = missingTargetProblem(spec, namespace);
  // Flux tries all objects in a dry run before it creates any, so the workload may be about to come.
  const {
    problems,
    isTargetAwaited,
    advice = [],
    podCount = 0,
  }: Findings = target
    ? await examinePods(admission, target, judge, context, signal)
    : { problems: [missing], isTargetAwaited: dryRun };
  if (problems.length > 0 && !mayBeEmpty && !isTargetAwaited) return refuse(400, problems);

  if (stored && changesLaterRuns(rollout, stored)) {
    const pod = compliantPodFor(spec);
    const restart = {
      spec: requestSpecFor({ ...spec, cause: undefined }, pod),
      pod,
      reason,
      hasDefaultDrain: hasDefaultDrain(spec),
    };
    const ofEditor = binding.filter((policy) => !bindsCreator(policy));
    evaluation.addForAnyPod(ofEditor, restart);
  }
  evaluation.addRun(spec, podCount);
  if (mayReplace && target?.workload && isReplaceable(spec.targetRef)) {
    const pace = { ...spec, maxUnavailable: maxUnavailableOfWorkload(target.workload) };
    evaluation.addRun(pace, wantedPodsOf(target.workload), "maxUnavailable in the workload's update strategy");
  }
  // A new maxUnavailable also applies to the run under way, which may have more Pods than match today.
  if (stored?.status?.total && !isCompleted(stored) && spec.maxUnavailable !== stored.spec.maxUnavailable)
    evaluation.addRun(spec, stored.status.total);
  return context.policies.decide(evaluation, admission, [...problems, ...advice]);
}

/** Reads the target's Pods once, and passes the request that each would get to `judge`. */
async function examinePods(
  { object: rollout, oldObject: stored, namespace, dryRun, kind }: RolloutAdmission,
  target: Target,
  judge: Judge,
  context: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Findings> {
  const [{ spec }, { client, clock, daemons }] = [rollout, context];
  const runningSpec = stored && affectedRunSpec(rollout, stored);
  const surroundings = await readSurroundings(client, namespace, target.selector);
  const isUnattended = kind?.kind === AUTOMATIONS.kind;
  const forecast = new RunForecast(spec, { ...surroundings, isUnattended }, canHoldIn(namespace, context));
  const ofActions = new Map<Problem['field'], Problem>();
  async function examine(pod: Pod, isChosen: boolean): Promise<void> {
    const request = forecast.add(pod, isChosen, clock.now().wallMs, daemons.isMissingOn(pod.spec.nodeName));
    for (const problem of request ? actionProblems(spec, request, pod) : [])
      if (!ofActions.has(problem.field)) ofActions.set(problem.field, problem);
    if (isChosen) await judge(spec, request, pod);
  }

  const missingNames = new Set(spec.podNames);
  for await (const pod of podsOfTarget(client, namespace, target, target.covers)) {
    signal?.throwIfAborted();
    missingNames.delete(pod.metadata.name);
    const isChosen = target.includes(pod);
    const ofRunning = isChosen && runningSpec ? requestSpecFor(runningSpec, pod) : undefined;
    if (runningSpec && ofRunning?.containers.length) await judge(runningSpec, ofRunning, pod);
    await examine(pod, isChosen);
    if (forecast.podCount > LIMIT.rolloutPods) break;
  }
  if (spec.targetRef && !target.workload && !forecast.hasLivePods) {
    // We cannot read such a workload's template. A rollout with a trigger is applied together with it, as by Helm.
    const { problem, isMistake } = await unknownOwnerProblem(client, spec.targetRef);
    return { problems: [problem], isTargetAwaited: !isMistake && (dryRun === true || spec.trigger !== undefined) };
  }

  const wantedPods = target.workload ? wantedPodsOf(target.workload) : 0;
  const template = !forecast.hasLivePods && !spec.podNames && templatePodOf(target.workload);
  const usesTemplate = template && matchesSelector(spec.selector, template.metadata.labels);
  if (usesTemplate) await examine(template, true);
  const missing = missingPodProblems(spec, namespace, missingNames);
  const problems = missing.length > 0 ? missing : [...runProblems(spec, namespace, forecast), ...ofActions.values()];
  const ofLastPods = await adviseOnLastPods(client, namespace, forecast.lastPods.suspects(wantedPods), signal);
  const advice = [...ofLastPods, ...forecast.advice(wantedPods)];
  return { problems, advice, podCount: usesTemplate ? wantedPods : forecast.podCount };
}

/** Helm creates a workload and its rollout together, before there is any Pod. Then the template stands in for them. */
export function templatePodOf(workload: Workload | undefined): Pod | undefined {
  const { metadata, spec } = workload?.spec?.template ?? {};
  if (!workload || !spec || !wantsPods(workload)) return undefined;
  // The gate may be added when the Pods are made. If it is not, their requests are refused.
  const readinessGates = [...(spec.readinessGates ?? []), { conditionType: READINESS_GATE }];
  const { name, uid, resourceVersion, creationTimestamp } = workload.metadata;
  return {
    metadata: {
      name,
      uid,
      resourceVersion,
      creationTimestamp,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
    },
    spec: { ...spec, readinessGates },
  };
}

function wantsPods({ spec, status }: Workload): boolean {
  const { observedGeneration, desiredNumberScheduled } = (status ?? {}) as Record<string, number | undefined>;
  return spec?.replicas === undefined ? !observedGeneration || desiredNumberScheduled !== 0 : spec.replicas > 0;
}
