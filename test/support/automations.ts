// Automations in a Sandbox, and the sources that they follow.
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { OPERATOR_NAMESPACE, until } from './cluster.ts';
import { finished } from './workloads.ts';

/** By default it follows the configuration of Deployment web, with no canary. Other options are fields of the spec. */
export function createAutomation(box, { name = 'web', metadata, rollout, client, dryRun, onWarning, ...spec } = {}) {
  const automation = {
    metadata: { name, ...metadata },
    spec: {
      rollout: {
        targetRef: { kind: 'Deployment', name: 'web' },
        strategy: { minStartedSeconds: 0 },
        canarySeconds: 0,
        ...rollout,
      },
      onConfigChange: { settleSeconds: 1 },
      ...spec,
    },
  };
  return box.create(AUTOMATIONS, automation, { client, dryRun, onWarning });
}

/** Resolves to the `Ready` condition once it has this status for the present spec. */
export async function untilReady(box, status = 'True', name = 'web') {
  const hasStatus = (automation) =>
    automation.status?.observedGeneration === automation.metadata.generation &&
    conditionOf(automation, 'Ready')?.status === status;
  return conditionOf(await box.until(AUTOMATIONS, name, `Ready to be ${status}`, hasStatus), 'Ready');
}

/** Resolves to the namespace's first rollout, with its `verdict`, once that is completed. */
export async function firstRun(box) {
  const { metadata } = await until('a rollout', async () => (await box.list(ROLLOUTS))[0]);
  return { metadata, ...(await finished(box, metadata.name)) };
}

export function grantSecrets(box) {
  const [role, account] = ['crr-operator-read-secrets', `${OPERATOR_NAMESPACE}:crr-operator-controller`];
  return box.kubectl(['create', 'rolebinding', role, '--clusterrole', role, '--serviceaccount', account]);
}
