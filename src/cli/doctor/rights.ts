import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { rightsToReplace } from '../../domain/replace.ts';
import { isAllowed, type Action } from '../../kube/access.ts';
import { BUDGETS, PODS, SERVICES } from '../../kube/resources.ts';
import { WORKLOAD_KINDS, workloadResource } from '../../kube/workloads.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { about, type Finding } from './finding.ts';

interface Need {
  purpose: string;
  isEssential?: boolean;
  actions: Action[];
}

const each = (verbs: string[], resource: Action['resource']): Action[] => verbs.map((verb) => ({ verb, resource }));

const NEEDS: Need[] = [
  {
    purpose: 'restart a Pod',
    isEssential: true,
    actions: [...each(['create', 'get'], REQUESTS), ...each(['get'], PODS)],
  },
  {
    purpose: 'restart a workload',
    actions: [
      ...each(['create', 'get'], ROLLOUTS),
      ...each(['list'], PODS),
      ...WORKLOAD_KINDS.flatMap((kind) =>
        each(kind === 'ReplicaSet' ? ['get', 'list'] : ['get'], workloadResource(kind)),
      ),
    ],
  },
  {
    purpose: 'see live progress and history',
    actions: [REQUESTS, ROLLOUTS].flatMap((kind) => each(['list', 'watch'], kind)),
  },
  { purpose: 'pause a rollout', actions: each(['patch'], ROLLOUTS) },
  { purpose: 'cancel a restart', actions: [REQUESTS, ROLLOUTS].flatMap((kind) => each(['delete'], kind)) },
  { purpose: 'use automations', actions: each(['create', 'get', 'list', 'watch', 'update', 'patch'], AUTOMATIONS) },
  { purpose: 'let an automation replace Pods', actions: rightsToReplace(undefined) },
  { purpose: 'see or save logs', actions: [{ verb: 'get', resource: PODS, subresource: 'log' }] },
  {
    purpose: 'be warned about budgets and Services',
    actions: [BUDGETS, SERVICES].flatMap((kind) => each(['list'], kind)),
  },
];

export async function checkRights({ client, namespace }: Session): Promise<Finding[]> {
  const actions = NEEDS.flatMap((need) => need.actions);
  const answers = await inParallel(actions, (action) => isAllowed(client, { ...action, namespace }));
  const denied = new Set(actions.filter((_, index) => !answers[index]));
  const { ok, warn, fail } = about('your rights');
  if (denied.size === 0) return [ok(`you may use every command in namespace ${namespace}`)];
  return NEEDS.flatMap(({ purpose, isEssential, actions: needed }) => {
    const missing = needed.filter((action) => denied.has(action));
    if (missing.length === 0) return isEssential ? ok(`you may ${purpose} in namespace ${namespace}`) : [];
    return (isEssential ? fail : warn)(
      `you may not ${purpose} in namespace ${namespace}`,
      `ask for the edit role, or for ${describe(missing)}`,
    );
  });
}

function describe(actions: readonly Action[]): string {
  const byResource = Map.groupBy(actions, ({ resource, subresource }) =>
    [resource.plural, subresource].filter(Boolean).join('/'),
  );
  return [...byResource].map(([name, group]) => `${group.map(({ verb }) => verb).join(', ')} on ${name}`).join('; ');
}
