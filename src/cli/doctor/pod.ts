import { READINESS_GATE } from '../../api/names.ts';
import type { Advice } from '../../domain/advice/advice.ts';
import { textOf } from '../../domain/advice/message.ts';
import { adviseOnBudget, requestsAhead } from '../../domain/advice/surroundings.ts';
import { declaredWay } from '../../domain/declared.ts';
import { hasGate, holdersOf } from '../../domain/gate.ts';
import { isReady, podConditionOf, restartableContainers } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { tryAdmission, type DryRun } from '../cluster/admission.ts';
import { explain } from '../cluster/failure.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { formatDuration } from '../input/duration.ts';
import { listSome } from '../input/suggest.ts';
import { referenceTo } from '../restart-object.ts';
import { manifestOf, requestSpecOf } from '../restart/manifest.ts';
import { configCheck } from '../restart/preflight.ts';
import { readOutlook, type Outlook } from '../restart/risks.ts';
import { wayText } from '../view/model.ts';
import { about, type Finding } from './finding.ts';

export interface PodFacts extends Outlook {
  pod: Pod;
  /** A dry run for each container alone, since a policy may protect some. `obstacle` is why there was no answer. */
  trials: { container: string; admission?: DryRun; obstacle?: string }[];
}

export async function checkPod(session: Session, pod: Pod): Promise<Finding[]> {
  const { client, namespace } = session;
  const withConfig = configCheck(client, namespace);
  const names = restartableContainers(pod).map(({ name }) => name);
  const manifest = manifestOf(requestSpecOf(pod, names, {}), namespace, undefined);
  const outlook = await readOutlook(session, { manifest, steps: [{ pod }] });
  const trials = await inParallel(names, async (container) => {
    const spec = requestSpecOf(pod, [container], { ordered: true });
    const trial = manifestOf(spec, namespace, 'kubectl crr doctor', { hasDefaultDrain: true });
    try {
      return { container, admission: await withConfig(await tryAdmission(client, trial), pod, spec) };
    } catch (error) {
      return { container, obstacle: explain(error).message };
    }
  });
  return judgePod({ ...outlook, pod, trials }, session.kubectl);
}

export function judgePod(facts: PodFacts, kubectl: Session['kubectl']): Finding[] {
  const { pod, budgets = [], activeRequests } = facts;
  const findings = [
    ...judgeContainers(facts, kubectl),
    ...judgeDeclarations(pod),
    ...judgeDrain(facts),
    ...judgeGate(pod, kubectl),
  ];
  // The budgets are judged below, as a rollout would meet them.
  const ofTraffic = facts.risks.filter(({ code }) => code !== 'OverdrawsBudget' && code !== 'BrokenBudget');
  findings.push(...ofTraffic.map((advice) => findingOf('traffic', advice)));
  const [ahead] = requestsAhead(activeRequests, pod).map(referenceTo);
  if (ahead) {
    findings.push(about('queue').warn(`a new restart would wait for ${ahead}`, `see ${kubectl`crr status ${ahead}`}`));
  }
  for (const budget of budgets) {
    const see = `see ${kubectl`describe pdb/${budget.metadata.name}`}`;
    findings.push(...adviseOnBudget(budget, pod, 'a rollout').map((advice) => findingOf('budget', advice, see)));
  }
  return findings;
}

function findingOf(topic: string, { message, remedy }: Advice, see?: string): Finding {
  return about(topic).warn(textOf(message), [remedy && textOf(remedy), see].filter(Boolean).join('; '));
}

function judgeContainers({ pod, trials }: PodFacts, kubectl: Session['kubectl']): Finding[] {
  const isAnyAllowed = trials.some(({ admission }) => admission?.admitted);
  const said = new Set<string>();
  return trials.flatMap(({ container, admission, obstacle }) => {
    const { ok, warn, fail, skip } = about(`container ${container}`);
    if (!admission) return skip(`not tried: ${obstacle}`, 'fix what is reported above');
    const retry = `try your flags with ${kubectl`crr restart ${pod.metadata.name} -c ${container} --dry-run=server`}`;
    if (admission.refusal !== undefined) return (isAnyAllowed ? warn : fail)(`refused: ${admission.refusal}`, retry);
    // A warning about the whole Pod comes with each container's dry run.
    const warnings = admission.warnings.filter((text) => !said.has(text) && said.add(text));
    return [ok('it can be restarted'), ...warnings.map((text) => warn(text, retry))];
  });
}

/** Admission has settled the default drain in each dry run, and has warned if the Pod needs one and cannot have it. */
function judgeDrain({ trials }: PodFacts): Finding[] {
  const admitted = trials.find(({ admission }) => admission?.admitted)?.admission?.admitted;
  if (!admitted) return [];
  const seconds = admitted.spec.strategy?.unreadyGracePeriodSeconds;
  const text =
    seconds === undefined
      ? 'a restart does not drain the Pod by default'
      : `a restart takes the Pod out of service for ${formatDuration(seconds)} first`;
  return [about('drain').ok(text)];
}

function judgeGate(pod: Pod, kubectl: Session['kubectl']): Finding[] {
  const { warn } = about('gate');
  if (!hasGate(pod) || podConditionOf(pod, READINESS_GATE)?.status === 'True') return [];
  const holders = holdersOf(pod).map(({ userAgent, key }) => `${userAgent} ${key}`);
  if (holders.length === 0)
    return [warn('the gate has not been opened, so the Pod is unready', 'check the controller')];
  const remedy = `wait for that to end; see ${kubectl`crr history ${pod.metadata.name}`}`;
  return [warn(`the Pod is kept unready by ${holders.join(', ')}`, remedy)];
}

/** The dry runs warn of an annotation that names no container. */
export function judgeDeclarations(pod: Pod): Finding[] {
  return restartableContainers(pod).flatMap(({ name }) =>
    (['Check', 'Reload'] as const).flatMap((action) => {
      const way = declaredWay(pod.metadata.annotations, action, name);
      if (!way) return [];
      const { ok, fail } = about(`${action.toLowerCase()} of ${name}`);
      return 'problem' in way ? fail(way.problem, 'correct it in the Pod template') : ok(`by ${wayText(way)}`);
    }),
  );
}

/** The Pod that stands for its workload: a running one, and of those the likeliest to be warned of. */
export function sampleOf(pods: readonly Pod[]): Pod | undefined {
  const rank = (pod: Pod): number =>
    Number(pod.status?.phase !== 'Running') * 4 + Number(isReady(pod)) * 2 + Number(hasGate(pod));
  return pods.toSorted((a, b) => rank(a) - rank(b))[0];
}

export function judgeWorkload(reference: string, pods: readonly Pod[], kubectl: Session['kubectl']): Finding {
  const { ok, warn, fail } = about(reference);
  const sample = sampleOf(pods);
  if (!sample) return fail('it has no Pods to restart', `see ${kubectl`describe ${reference}`}`);
  const unready = pods.filter((pod) => !isReady(pod)).map(({ metadata }) => metadata.name);
  const ready = `${pods.length - unready.length} of ${count(pods.length, 'Pod')} ready`;
  const text = `${ready}; the checks below are of ${sample.metadata.name}`;
  if (unready.length === 0) return ok(text);
  return warn(text, `unready Pods count against --max-unavailable, so fix these or raise it: ${listSome(unready)}`);
}
