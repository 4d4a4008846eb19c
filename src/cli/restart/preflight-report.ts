import type { RequestSpec } from '../../api/request.ts';
import { expectedBackOffs } from '../../domain/advice/pod.ts';
import { adviseOnBudget, requestsAhead } from '../../domain/advice/surroundings.ts';
import { allowedByStatus, covers, spentBudget } from '../../domain/budget.ts';
import { declaredWay, reloadWayOf } from '../../domain/declared.ts';
import { containerStatusOf, isReady, isStaticPod, signalOrder } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { maxUnavailableOf } from '../../domain/rollout.ts';
import { stopHazardsOf } from '../../domain/stop-hazard.ts';
import { named } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { formatDuration } from '../input/duration.ts';
import { listSome } from '../input/suggest.ts';
import { containersOf, referenceTo, subjectOf } from '../restart-object.ts';
import type { Line, Span } from '../terminal/printer.ts';
import { headings, table } from '../terminal/table.ts';
import { actionOf, wayText } from '../view/model.ts';
import type { CheckedStep, Preflight } from './preflight.ts';
import { adviceText } from './risks.ts';

type Column = (step: CheckedStep, spec: RequestSpec, preflight: Preflight) => string;

const RESTART_COLUMNS: Record<string, Column> = {
  'STOP ORDER': ({ pod }, spec) => orderCell(pod, spec),
  DRAIN: drainCell,
  BUDGET: ({ pod }, _, preflight) => budgetCell(pod, preflight),
  'BACK-OFF': (step, spec, { nowMs }) => backOffCell(step, spec, nowMs),
};

const RELOAD_COLUMNS: Record<string, Column> = {
  RELOAD: ({ pod }, { containers }) =>
    containers.map((one) => `${one.name}: ${wayText(reloadWayOf(pod.metadata.annotations, one))}`).join(', '),
};

export function wouldPass(preflight: Preflight): boolean {
  return preflight.admission.refusal === undefined && preflight.steps.every((step) => !refusalOf(step, preflight));
}

export function preflightLines(preflight: Preflight): Line[] {
  const columns = isReload(preflight.manifest.spec) ? RELOAD_COLUMNS : RESTART_COLUMNS;
  const rows = preflight.steps.map((step) => cellsOf(step, Object.values(columns), preflight));
  return [
    ...table([headings(['POD', ...Object.keys(columns), 'VERDICT']), ...rows]),
    ...noteLines(preflight),
    conclusion(preflight),
  ];
}

function isRollout({ manifest }: Preflight): boolean {
  return !('podName' in manifest.spec);
}

function refusalOf({ admission }: CheckedStep, preflight: Preflight): string | undefined {
  return isRollout(preflight) && admission?.isOnlyForBudget ? undefined : admission?.refusal;
}

function cellsOf(step: CheckedStep, columns: Column[], preflight: Preflight): Span[] {
  const { pod, spec, admission } = step;
  if (!spec) return [pod.metadata.name, ...columns.map(() => '-'), `skipped: ${whySkipped(pod, preflight)}`];
  let verdict: Span = { text: 'allowed', style: 'green' };
  if (admission?.warnings.length || preflight.risks.length > 0)
    verdict = { text: 'allowed, with warnings', style: 'yellow' };
  if (preflight.admission.refusal ?? refusalOf(step, preflight)) verdict = { text: 'refused', style: 'red' };
  return [pod.metadata.name, ...columns.map((cell) => cell(step, spec, preflight)), verdict];
}

function whySkipped(pod: Pod, { manifest }: Preflight): string {
  if (isStaticPod(pod)) return 'a static Pod';
  return stopHazardsOf(pod, manifest.spec.containers).size > 0
    ? 'it needs --force-recreate'
    : `nothing to ${actionOf(manifest.spec).name}`;
}

function orderCell(pod: Pod, spec: RequestSpec): string {
  const names = signalOrder(pod, containersOf({ spec }), spec.strategy?.orderedRecreate);
  // Native sidecars get their signal last, even with stopTogether.
  const together = spec.strategy?.stopTogether ? names.filter((name) => named(pod.spec.containers, name)) : [];
  return [together.join(' + '), ...names.slice(together.length)].filter(Boolean).join(', ');
}

/** Admission settles the default drain, so a request that it has refused may not show one. */
function drainCell({ spec, admission }: CheckedStep): string {
  const seconds = (admission?.admitted?.spec ?? spec)?.strategy?.unreadyGracePeriodSeconds;
  if (seconds !== undefined) return formatDuration(seconds);
  return admission?.admitted ? 'none' : '-';
}

function budgetCell(pod: Pod, { budgets }: Preflight): string {
  if (!budgets) return 'no access';
  const covering = budgets.filter((budget) => covers(budget, pod));
  if (covering.length === 0) return 'none';
  if (!isReady(pod) && !spentBudget(covering, pod)) return 'unready, spends none';
  return covering.map((budget) => `${budget.metadata.name} allows ${allowedByStatus(budget)}`).join(', ');
}

function backOffCell({ pod, admission }: CheckedStep, spec: RequestSpec, nowMs: number): string {
  // Admission fills in the default.
  const skips = spec.strategy?.skipBackOff ?? admission?.admitted?.spec.strategy?.skipBackOff;
  const waits = expectedBackOffs(spec, pod, nowMs).map(({ name, seconds, canSkip }) => {
    const wait = skips && canSkip ? 'skipped' : `about ${formatDuration(seconds)}`;
    return spec.containers.length > 1 ? `${name} ${wait}` : wait;
  });
  return waits.join(', ') || 'none';
}

function checksOf({ pod, spec }: CheckedStep): string[] {
  return (spec?.containers ?? []).flatMap(({ name }) => {
    const way = declaredWay(pod.metadata.annotations, 'Check', name);
    if (!way || 'problem' in way) return [];
    const isSkipped = spec?.strategy?.forceRecreate || !containerStatusOf(pod, name)?.state?.running;
    return `the check of ${name} would ${isSkipped ? 'be skipped' : 'run first, which a dry run does not do'}: ${wayText(way)}`;
  });
}

/** Prints each message once, with the Pods that it applies to. Advice has the same words whoever gives it. */
function noteLines(preflight: Preflight): Line[] {
  const { admission, steps, budgets = [], activeRequests } = preflight;
  const notes = new Map<string, { label: Span; pods: string[] }>();
  const add = (label: Span, text: string | undefined, pod?: Pod): void => {
    if (!text) return;
    const note = notes.get(text) ?? { label, pods: [] };
    if (pod) note.pods.push(pod.metadata.name);
    notes.set(text, note);
  };
  const refused: Span = { text: 'Refused: ', style: 'red' };
  const warning: Span = { text: 'Warning: ', style: 'yellow' };

  for (const text of admission.causes ?? [admission.refusal]) add(refused, text);
  for (const text of admission.warnings) add(warning, text);
  for (const step of steps.filter(({ spec }) => spec)) {
    const { pod } = step;
    const refusal = refusalOf(step, preflight);
    for (const text of (refusal && step.admission?.causes) || [refusal]) add(refused, text, pod);
    for (const text of step.admission?.warnings ?? []) add(warning, text, pod);
    for (const text of refusal ? [] : checksOf(step)) add('Note: ', text, pod);
    const ahead = requestsAhead(activeRequests, pod).map(referenceTo);
    if (ahead.length > 0) add('Note: ', `it would wait for ${listSome(ahead)}`, pod);
    if (!isRollout(preflight) || refusal || isReload(preflight.manifest.spec)) continue;
    // Admission names only a few budgets, and none if it refuses.
    for (const advice of budgets.flatMap((one) => adviseOnBudget(one, pod, 'the run')))
      add(warning, adviceText(advice), pod);
  }
  for (const advice of preflight.risks) add(warning, adviceText(advice));
  return [...notes].map(([text, { label, pods }]) => {
    const isAboutSome = pods.length > 0 && pods.length < steps.length;
    return [label, isAboutSome ? `${listSome(pods)}: ` : '', text];
  });
}

function conclusion(preflight: Preflight): Line {
  const { manifest, steps } = preflight;
  const { spec } = manifest;
  const subject = subjectOf(manifest);
  const { name, done } = actionOf(spec);
  if (preflight.admission.refusal !== undefined) return [`Dry run: the ${name} of ${subject} would be refused.`];
  if ('podName' in spec) return [`Dry run: the ${name} of ${subject} would be admitted. Nothing was changed.`];
  const refused = steps.filter((step) => refusalOf(step, preflight)).length;
  if (refused > 0) return [`Dry run: the rollout would fail, since ${count(refused, 'Pod')} would be refused.`];
  const pods = count(steps.filter((step) => step.spec).length, 'Pod');
  const pace = isReload(spec) ? 'the first one alone' : `${maxUnavailableOf(spec, steps.length)} at a time`;
  return [`Dry run: ${pods} of ${subject} would be ${done} in this order, ${pace}. Nothing was changed.`];
}
