// Recognises OpenKruise, which serves the same API. Only Helm can refuse to install beside it, and only at that moment.
import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { REQUESTS } from '../api/resources.ts';
import { groupOf, resource, type Stored, type WebhookConfiguration } from '../kube/resources.ts';
import { shell } from '../kube/shell.ts';

type Crd = Stored<V1CustomResourceDefinition>;

export const CRDS = resource<Crd>('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions');
export const REQUEST_CRD = { name: `${REQUESTS.plural}.${groupOf(REQUESTS)}` };
/** It marks an install better than OpenKruise's Pods do: its name is fixed, and no tenant can create it. */
export const OPENKRUISE_CONFIGURATION = { name: 'kruise-mutating-webhook-configuration' };

export const CONFLICT_REASONS = ['ForeignCRD', 'OpenKruiseInstalled'] as const;

export interface Conflict {
  reason: (typeof CONFLICT_REASONS)[number];
  problem: string;
  remedy: string;
}

const FOREIGN_CRD: Conflict = {
  reason: 'ForeignCRD',
  problem: `the CRD ${REQUEST_CRD.name} is not crr-operator's, so requests cannot be carried out`,
  remedy: `uninstall OpenKruise, run ${shell`kubectl delete crd ${REQUEST_CRD.name}`}, and install crr-operator again`,
};

const OPENKRUISE_INSTALLED: Conflict = {
  reason: 'OpenKruiseInstalled',
  problem: 'OpenKruise also handles ContainerRecreateRequests in this cluster, so a container may be stopped twice',
  remedy: `uninstall one of the two; if OpenKruise is gone, run ${shell`kubectl delete mutatingwebhookconfiguration ${OPENKRUISE_CONFIGURATION.name}`}`,
};

/** Takes the request CRD and OpenKruise's webhook configuration, where they exist. */
export function findConflicts(crd: Crd | undefined, configuration: WebhookConfiguration | undefined): Conflict[] {
  const handlesRequests = configuration?.webhooks?.some(({ rules }) =>
    rules?.some(({ resources }) => resources?.includes(REQUESTS.plural)),
  );
  return [...(crd && !isOurs(crd) ? [FOREIGN_CRD] : []), ...(handlesRequests ? [OPENKRUISE_INSTALLED] : [])];
}

/** The schema decides, because our label survives when another tool applies its own CRD over ours. */
function isOurs({ spec }: Crd): boolean {
  const stored = spec.versions.find(({ storage }) => storage);
  return stored?.schema?.openAPIV3Schema?.properties?.status?.properties?.stopOrders !== undefined;
}
