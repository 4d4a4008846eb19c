import { ANNOTATION } from '../../api/names.ts';
import type { Policy } from '../../api/policy.ts';
import type { RequestSpec } from '../../api/request.ts';
import { countsMissingPods } from '../../domain/peers.ts';
import { isCompleted } from '../../domain/request.ts';
import { requestSpecFor } from '../../domain/rollout.ts';
import type { Pod } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { count } from '../../kube/text.ts';
import { podsOfTarget, resolveTarget, wantedPodsOf, type Target } from '../../kube/workloads.ts';
import type { WebhookContext } from '../context.ts';
import { Evaluation } from '../policy/evaluation.ts';
import { bindsUser } from '../policy/scope.ts';
import type { Problem } from '../problem.ts';
import { requesterOf, stampedRequester } from '../requester.ts';
import { refuse, type Verdict } from '../review.ts';
import type { RolloutAdmission } from './admission.ts';
import { blamelessPod, changesLaterRuns, steeredSpec } from './edits.ts';
import { Forecast } from './forecast.ts';
import { missingPodProblems, missingTargetProblem, surveyProblems, unknownOwnerProblem } from './problems.ts';
import { readSurroundings } from './surroundings.ts';
import { surveyPods, templatePodOf } from './survey.ts';

/** What a look at a rollout's Pods has found. */
interface Findings {
  /** Why a run could do nothing, or not all that the spec names. */
  problems: Problem[];
  /** Set if the only problem is that the workload may be about to be created. */
  isTargetAwaited?: boolean;
  warnings: string[];
  podCount: number;
}

/** Judges a run by its Pods of today, and by the policies that bind the caller or the rollout's creator. */
export async function judgeRun(
  admission: RolloutAdmission,
  mayBeEmpty: boolean,
  context: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Verdict> {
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
  const judge = (request: RequestSpec, pod: Pod): Promise<void> => evaluation.add({ spec: request, pod, reason });

  const missing = missingTargetProblem(spec, namespace);
  // Flux tries all objects in a dry run before it creates any, so the workload may be about to come.
  const { problems, isTargetAwaited, warnings, podCount }: Findings = target
    ? await examinePods(admission, target, judge, context, signal)
    : { problems: [missing], isTargetAwaited: dryRun, warnings: [], podCount: 0 };
  if (problems.length > 0 && !mayBeEmpty && !isTargetAwaited) return refuse(400, problems);

  if (stored && changesLaterRuns(rollout, stored)) {
    const pod = blamelessPod(spec);
    const restart = { spec: requestSpecFor({ ...spec, cause: undefined }, pod), pod, reason };
    evaluation.addForAnyPod(
      binding.filter((policy) => !bindsCreator(policy)),
      restart,
    );
  }
  evaluation.addRun(spec, podCount);
  // A new limit counts at once, in a run that keeps its Pods however many match today.
  if (stored?.status?.total && !isCompleted(stored) && spec.maxUnavailable !== stored.spec.maxUnavailable)
    evaluation.addRun(spec, stored.status.total);
  const allWarnings = [...problems.map(({ message }) => message), ...warnings];
  return context.policies.verdict(evaluation.applied, evaluation.violations, allWarnings, admission);
}

/** Reads the target's Pods once, and passes the request that each would get to `judge`. */
async function examinePods(
  { object: rollout, oldObject: stored, namespace, dryRun }: RolloutAdmission,
  target: Target,
  judge: (request: RequestSpec, pod: Pod) => Promise<void>,
  { client, clock, daemons }: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Findings> {
  const { spec } = rollout;
  const steered = stored && steeredSpec(rollout, stored);
  const forecast = new Forecast(spec, await readSurroundings(client, namespace), daemons);
  const missingNames = new Set(spec.podNames);
  async function* chosenPods(): AsyncGenerator<Pod> {
    for await (const pod of podsOfTarget(client, namespace, target, target.covers)) {
      signal?.throwIfAborted();
      missingNames.delete(pod.metadata.name);
      const isChosen = target.includes(pod);
      forecast.add(pod, isChosen);
      if (!isChosen) continue;
      const request = steered && requestSpecFor(steered, pod);
      if (request?.containers.length) await judge(request, pod);
      yield pod;
    }
  }

  const nowMs = clock.now().wallMs;
  let survey = await surveyPods(spec, chosenPods(), nowMs, judge);
  let { podCount } = survey;
  const wantedPods = target.workload ? wantedPodsOf(target.workload) : 0;
  const template = !forecast.hasLivePods && !spec.podNames && templatePodOf(target.workload);
  if (template && matchesSelector(spec.selector, template.metadata.labels)) {
    survey = await surveyPods(spec, [template], nowMs, judge);
    podCount = wantedPods;
  }

  if (spec.targetRef && !target.workload && !forecast.hasLivePods) {
    // We cannot read such a workload's template. A rollout with a trigger is applied together with it, as by Helm.
    const { problem, isMistake } = await unknownOwnerProblem(client, spec.targetRef);
    const isTargetAwaited = !isMistake && (dryRun === true || spec.trigger !== undefined);
    return { problems: [problem], isTargetAwaited, warnings: [], podCount };
  }
  const missing = missingPodProblems(spec, namespace, missingNames);
  const warnings = [
    ...forecast.warnings(countsMissingPods(spec) ? wantedPods : 0),
    ...(survey.staticCount > 0 ? [`the run will skip ${count(survey.staticCount, 'static Pod')}`] : []),
    ...[...survey.skippedContainers].map(
      ([name, { pod, hazard }]) => `the run will skip container ${name} in Pods such as ${pod}, where it ${hazard}`,
    ),
    ...[...survey.warnings].map((warning) => `in at least one Pod: ${warning}`),
  ];
  return { problems: missing.length > 0 ? missing : surveyProblems(spec, namespace, survey), warnings, podCount };
}
