import type { RolloutSpec } from '../../api/rollout.ts';
import type { Advice } from '../../domain/advice/advice.ts';
import { stopHazardsOf } from '../../domain/stop-hazard.ts';
import { workloadOf } from '../../kube/owners.ts';
import { formatSelector, matchesSelector } from '../../kube/selector.ts';
import { count } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import { formatWorkload } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { containersOf, subjectOf } from '../restart-object.ts';
import type { Line } from '../terminal/printer.ts';
import { headings, table } from '../terminal/table.ts';
import { capital } from '../view/model.ts';
import { actionOfAll, type Draft, type Step } from './draft.ts';

/**
 * Asks `question` on a terminal, and throws unless told yes. A forced stop of a container that may not come back needs
 * --yes even without a terminal, because people often force a restart only to speed it up.
 */
export async function confirm(drafts: readonly Draft[], question: string | undefined, io: Invocation): Promise<void> {
  const hazard = forcedHazardOf(drafts);
  const { name, done } = actionOfAll(drafts);
  if (hazard && !io.canAsk) throw new CliError(`nothing was ${done}: ${hazard}`, 'Add --yes to accept that.');
  if (hazard) io.warn(hazard);
  const asked = question ?? (hazard && `${capital(name)} anyway?`);
  if (!asked || !io.canAsk) return;
  if (!/^y(es)?$/i.test(await io.ask(`${asked} [y/N]`))) {
    throw new CliError(`nothing was ${done}`, '--yes skips the question.');
  }
}

/** Admission refuses or skips such a container unless the restart is forced. */
function forcedHazardOf(drafts: readonly Draft[]): string | undefined {
  const found = drafts
    .flatMap(({ steps }) => steps)
    .flatMap(({ pod, spec }) => {
      const [first] = stopHazardsOf(pod, spec?.strategy?.forceRecreate ? spec.containers : []);
      return first ? { pod: pod.metadata.name, text: `container ${first.join(' ')}` } : [];
    });
  const texts = [...Map.groupBy(found, ({ text }) => text)].map(
    ([text, same]) => `in ${listSome(same.map(({ pod }) => pod))}, ${text}`,
  );
  return texts.join('; ') || undefined;
}

/** For a restart that may take a primary too early, or overdraw a budget. */
export function questionFor(drafts: readonly Draft[], risks: readonly Advice[] = []): string | undefined {
  const withoutLast = drafts.flatMap(workloadsWithoutLast);
  if (withoutLast.length > 0)
    return `No Pod matches --last in ${listSome(withoutLast)}. ${capital(actionOfAll(drafts).name)} them in the usual order?`;
  return risks.some(({ code }) => code === 'OverdrawsBudget') ? 'Overdraw the budget?' : undefined;
}

/** The Pods that would be restarted, by workload, as a selector or a list can span several. Pods without an owner count as one. */
function stepsByWorkload({ manifest, steps }: Draft): Map<string, Step[]> {
  const isOneWorkload = 'podName' in manifest.spec || manifest.spec.targetRef !== undefined;
  return Map.groupBy(
    steps.filter(({ spec }) => spec),
    ({ pod }) => {
      if (isOneWorkload) return subjectOf(manifest);
      const owner = workloadOf(pod);
      return owner ? formatWorkload(owner) : 'Pods without an owner';
    },
  );
}

function lastOf({ manifest: { spec } }: Draft): RolloutSpec['last'] {
  return 'last' in spec ? spec.last : undefined;
}

/** The workloads in which no Pod matches --last. With a mistake in that flag, a primary might be the first to go. */
export function workloadsWithoutLast(draft: Draft): string[] {
  const last = lastOf(draft);
  if (!last) return [];
  return [...stepsByWorkload(draft)]
    .filter(([, steps]) => !steps.some(({ pod }) => matchesSelector(last, pod.metadata.labels)))
    .map(([name]) => name);
}

/** The plan of a rollout that spans workloads. It is empty for any other restart. */
export function spanLines(draft: Draft): Line[] {
  const workloads = [...stepsByWorkload(draft)];
  if (workloads.length < 2) return [];
  const rows = workloads.map(([name, steps]) => {
    const containers = new Set(steps.flatMap(({ spec }) => (spec ? containersOf({ spec }) : [])));
    return [name, String(steps.length), [...containers].join(', ')];
  });
  const pods = count(draft.steps.filter(({ spec }) => spec).length, 'Pod');
  const last = formatSelector(lastOf(draft) ?? {});
  const without = workloadsWithoutLast(draft);
  // Admission warns if no Pod at all matches.
  const unwarned = without.length < workloads.length ? without : [];
  return [
    ...table([headings(['WORKLOAD', 'PODS', 'CONTAINERS']), ...rows]),
    [`This ${actionOfAll([draft]).name}s containers of ${pods} in one rollout.`],
    ...unwarned.map((name): Line => [{ text: 'Warning: ', style: 'yellow' }, `${name}: no Pod matches --last ${last}`]),
  ];
}
