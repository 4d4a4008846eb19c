// One rollout of a selector or a list can take the Pods of several workloads.
import type { RolloutSpec } from '../../api/rollout.ts';
import { workloadOf } from '../../kube/owners.ts';
import { formatSelector, matchesSelector } from '../../kube/selector.ts';
import { count } from '../../kube/text.ts';
import { formatWorkload } from '../input/reference.ts';
import { containersOf, subjectOf } from '../restart-object.ts';
import type { Line } from '../terminal/printer.ts';
import { headings, table } from '../terminal/table.ts';
import { actionOfAll, type Draft, type Step } from './draft.ts';

/** The Pods that would be restarted, by workload. Pods without an owner count as one. */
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
