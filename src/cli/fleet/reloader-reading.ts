// Reads what --from-reloader needs beside the workloads.
import { controllerOf } from '../../kube/object.ts';
import type { Resource } from '../../kube/resources.ts';
import type { Workload } from '../../kube/workloads.ts';
import type { Fleet } from '../automation/choice.ts';
import type { AutoFlags } from '../automation/flags.ts';
import type { Line } from '../terminal/printer.ts';
import { labelOf } from './plan.ts';
import { reloaderKeysOf, sourcesToRead, UNSERVED_KINDS } from './reloader.ts';
import type { Remark } from './report.ts';
import type { Sources, Survey } from './survey.ts';
import { served, type Member } from './workloads.ts';

export const RELOADER_REMINDER: Line[] = [
  [
    'Reloader must stop acting on these workloads once their automations are ready, or both will act on the next change.',
  ],
  ['Remove its annotations from them, or uninstall it if nothing above still needs it.'],
  ["Reloader's own flags, such as --auto-reload-all and --resources-to-ignore, are not carried over."],
];

/** Those that change which sources or workloads it follows. */
const FLAGS =
  /^--(auto-reload-all|[-a-z]*(annotation|ignore|selector)[-a-z]*|reload-on-[a-z]+|webhook-url)(?!=false)(?==|$)/;

export async function readReloader(
  { members: all, isNamed }: Fleet,
  flags: AutoFlags,
  survey: Survey,
): Promise<{ members: Member[]; sources: Sources; remarks: Remark[]; gaps: (string | undefined)[] }> {
  const isAnnotated = (...each: (Record<string, string> | undefined)[]): boolean =>
    each.flatMap((one) => reloaderKeysOf(one)).length > 0;
  const members = all.filter(
    ({ annotations, template }) => isNamed || isAnnotated(annotations, template?.metadata.annotations),
  );
  const sources = await survey.sources(members.flatMap(sourcesToRead));
  const remarks = all.flatMap((member) =>
    (member.template?.spec.containers ?? [])
      .flatMap(({ image = '', args = [] }) => (image.includes('stakater/reloader') ? args : []))
      .flatMap((word) => FLAGS.exec(word)?.[0] ?? [])
      .map((flag) => ({
        label: labelOf(member, flags),
        text: `Reloader runs with ${flag}, which is not carried over`,
      })),
  );
  const gaps = [];
  for (const kind of isNamed ? [] : await served(survey, UNSERVED_KINDS)) {
    const { items, gap } = await survey.list(kind as Resource<Workload>, { labelSelector: flags.selector });
    gaps.push(gap);
    for (const { metadata, spec } of items) {
      const { template } = (spec as { jobTemplate?: Workload } | undefined)?.jobTemplate?.spec ?? spec ?? {};
      // A CronJob's Jobs repeat its template.
      if (
        controllerOf({ metadata })?.kind === 'CronJob' ||
        !isAnnotated(metadata.annotations, template?.metadata?.annotations)
      )
        continue;
      const label = labelOf({ namespace: metadata.namespace ?? '', owner: { ...kind, name: metadata.name } }, flags);
      remarks.push({
        label,
        text: `a ${kind.kind} is not carried over; keep Reloader if it must act on a change there`,
      });
    }
  }
  return { members, sources, remarks, gaps };
}
