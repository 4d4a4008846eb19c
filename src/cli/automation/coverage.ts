// Says which container follows which key, going by the Pods' specs. It reads no ConfigMap and no Secret.
import type { AutomationSpec } from '../../api/automation.ts';
import { reloadOutlookOf } from '../../domain/advice/automation.ts';
import { followedUsesOf, type FollowedUse } from '../../domain/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { mayReplace } from '../../domain/replace.ts';
import type { Pod } from '../../kube/resources.ts';
import type { Line } from '../terminal/printer.ts';
import { table } from '../terminal/table.ts';

const OBSTACLE = {
  InitContainer: 'an init container is not run again',
  MayNotComeBack: 'the kubelet might not start the container again',
};

/** One container's uses of one source. `keys` is undefined for all of them. */
type Row = Pick<FollowedUse, 'container' | 'kind' | 'name' | 'obstacle' | 'keys'> & {
  via: string[];
  reloads?: boolean;
};

export function coverageLines(spec: AutomationSpec, pods: readonly Pod[]): Line[] {
  if (!spec.onConfigChange) return [];
  const rows = rowsOf(spec, pods);
  const section = (title: string, heading: string, chosen: Row[], last: (row: Row) => string): Line[] => {
    if (chosen.length === 0) return [];
    const cells = chosen.map((row) => [row.container, sourceKeyOf(row), row.keys?.join(', ') ?? '(all)', last(row)]);
    const head = ['CONTAINER', 'SOURCE', 'KEYS', heading].map((text) => ({ text, style: 'dim' as const }));
    return [[], [title], ...table([head, ...cells]).map((line) => ['  ', ...line])];
  };
  const followed = rows.filter(({ obstacle }) => !obstacle);
  const replaces = (row: Row): boolean => mayReplace(spec) && row.obstacle === 'InitContainer';
  const unserved = rows.filter((row) => row.obstacle && !replaces(row));
  const instead =
    spec.onConfigChange.replacePods === 'Always'
      ? 'every reload and restart'
      : "a restart of a Deployment's only replica";
  return [
    ...['reloads', 'restarts'].flatMap((verb) => {
      const chosen = followed.filter(({ reloads }) => (reloads ? 'reloads' : 'restarts') === verb);
      return section(`A change to these keys ${verb} the container:`, 'READ AS', chosen, ({ via }) => via.join(', '));
    }),
    ...section(
      'A change to these keys replaces the Pods, if the init container shares a volume:',
      'READ AS',
      rows.filter(replaces),
      ({ via }) => via.join(', '),
    ),
    ...(mayReplace(spec) ? [[], [`Where the workload allows it, new Pods take the place of ${instead}.`]] : []),
    ...section('These cannot be served in place; replace the Pods instead:', 'WHY', unserved, ({ obstacle }) =>
      obstacle ? OBSTACLE[obstacle] : '',
    ),
  ];
}

function rowsOf(spec: AutomationSpec, pods: readonly Pod[]): Row[] {
  // A subPath that names none of a volume's items mounts no key.
  const uses = pods
    .flatMap((pod) =>
      followedUsesOf(spec, pod).map((use) => ({ ...use, reloads: reloadOutlookOf(spec, pod, use).reloads })),
    )
    .filter(({ keys }) => keys?.length !== 0);
  const further = (spec.onConfigChange?.also ?? []).flatMap((source) =>
    (spec.rollout.containers ?? []).map(({ name }) => ({ ...source, container: name, via: '--also' })),
  );
  const rows = new Map<string, Row>();
  for (const use of [...uses, ...further] as (Omit<Row, 'via'> & { via: string })[]) {
    const id = `${use.container} ${sourceKeyOf(use)} ${use.obstacle} ${use.reloads === true}`;
    const { keys, via } = rows.get(id) ?? { keys: [], via: [] };
    rows.set(id, {
      ...use,
      keys: keys && use.keys && [...new Set([...keys, ...use.keys])].sort(),
      via: [...new Set([...via, use.via])],
    });
  }
  return [...rows.keys()].sort().flatMap((id) => rows.get(id) ?? []);
}
