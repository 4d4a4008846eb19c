import { componentLabels, WEBHOOK_CONFIGURATION, type Component } from '../../api/names.ts';
import { AUTOMATIONS, POLICIES, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { CRDS, findConflicts, OPENKRUISE_CONFIGURATION, REQUEST_CRD } from '../../domain/openkruise.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus, ignoring } from '../../kube/errors.ts';
import { groupOf, MUTATING_CONFIGURATIONS, PODS, VALIDATING_CONFIGURATIONS, type Pod } from '../../kube/resources.ts';
import { formatSelector } from '../../kube/selector.ts';
import { REINSTALL, type ControllerState } from '../cluster/controller-state.ts';
import type { Session } from '../cluster/session.ts';
import { about, type Finding } from './finding.ts';

/** Where the operator is, as far as the caller may see. */
export interface Install {
  namespace: string;
  /** The kinds of webhook configuration that are known to be absent. */
  missingConfigurations: string[];
}

const USUAL_NAMESPACE = 'crr-system';
const KINDS = [REQUESTS, ROLLOUTS, AUTOMATIONS, POLICIES];

/** Asks discovery, which unlike the CRDs themselves is open to every user. */
export async function checkApi(client: KubeClient): Promise<Finding> {
  const served = await Promise.all(
    KINDS.map(async ({ apiVersion, plural }) => {
      const discovery = client.transport.json<{ resources: { name: string }[] }>({ path: `/apis/${apiVersion}` });
      return (await discovery.catch(ignoring(404)))?.resources.some(({ name }) => name === plural);
    }),
  );
  const missing = KINDS.filter((_, index) => !served[index]);
  const { ok, fail } = about('CRDs');
  if (missing.length === 0) return ok('requests, rollouts, automations and policies are served');
  const text = `this cluster does not serve ${missing.map((kind) => `${kind.plural}.${groupOf(kind)}`).join(', ')}`;
  return fail(text, `check the context; if it is right, ${REINSTALL}`);
}

export async function locateInstall(client: KubeClient): Promise<Install> {
  const install: Install = { namespace: '', missingConfigurations: [] };
  for (const kind of [MUTATING_CONFIGURATIONS, VALIDATING_CONFIGURATIONS]) {
    try {
      const configuration = await client.get(kind, { name: WEBHOOK_CONFIGURATION });
      if (!configuration) install.missingConfigurations.push(kind.kind);
      install.namespace ||= configuration?.webhooks?.[0]?.clientConfig.service?.namespace ?? '';
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
    }
  }
  install.namespace ||= (await listComponent(client, 'controller'))?.[0]?.metadata.namespace ?? USUAL_NAMESPACE;
  return install;
}

/** Undefined if the caller may not list them. */
export function listComponent(
  client: KubeClient,
  component: Component,
  namespace?: string,
  nodeName?: string,
): Promise<Pod[] | undefined> {
  const labelSelector = formatSelector({ matchLabels: componentLabels(component) });
  const fieldSelector = nodeName && `spec.nodeName=${nodeName}`;
  return client.list(PODS, { namespace, labelSelector, fieldSelector }).catch(ignoring(403));
}

/** What the Pod's own status says of why it is not ready. */
export function troubleOf({ status }: Pod): string | undefined {
  const waiting = status?.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting;
  if (waiting?.reason) return waiting.message ? `${waiting.reason}: ${waiting.message}` : waiting.reason;
  return status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False')?.message;
}

export function judgeLeader({ leader, restarts: outage }: ControllerState): Finding {
  const { ok, fail, skip } = about('controller');
  if (!outage) return ok(`${leader} is the leader`);
  const { text, remedy } = outage;
  return outage.isCertain ? fail(`${text}, so no restart makes progress`, remedy) : skip(text, remedy);
}

/** Finds nothing for a caller who may not read these objects, as most users may not. */
export async function checkOpenKruise({ client }: Session): Promise<Finding[]> {
  const [crd, configuration] = await Promise.all([
    client.get(CRDS, REQUEST_CRD).catch(ignoring(403)),
    client.get(MUTATING_CONFIGURATIONS, OPENKRUISE_CONFIGURATION).catch(ignoring(403)),
  ]);
  return findConflicts(crd, configuration).map(({ problem, remedy }) => about('OpenKruise').fail(problem, remedy));
}
