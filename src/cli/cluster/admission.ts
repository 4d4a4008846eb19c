import { CAUSE } from '../../api/causes.ts';
import { PLUGIN_MANAGER } from '../../api/names.ts';
import { pathOf, withQuery, type CreateOptions, type KubeClient } from '../../kube/client.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import { resourceOf, type Restart } from '../restart-object.ts';
import type { NewRestart } from '../restart/manifest.ts';
import { causeTexts, explain, isDenial, isForbidden } from './failure.ts';

/** What the webhook, the policies and the schema say of an object. */
export interface DryRun {
  admitted?: Restart;
  refusal?: string;
  /** The refusal's parts, if it has several. */
  causes?: string[];
  /** Whether a spent budget is the only reason for the refusal. A rollout would wait for it instead. */
  isOnlyForBudget?: boolean;
  warnings: string[];
}

/**
 * By default the API server drops a field that its CRD lacks, and a rollout for one node could then restart the Pods of
 * every node. Strict validation refuses such an object. The field manager makes admission name flags in its messages.
 */
export function writeStrictly<T>(
  { transport }: KubeClient,
  { method, path, body }: { method: string; path: string; body: object },
  { dryRun, onWarning }: CreateOptions,
): Promise<T> {
  const query = { fieldValidation: 'Strict', fieldManager: PLUGIN_MANAGER, dryRun: dryRun ? 'All' : undefined };
  return transport.json({ method, path: withQuery(path, query), body, onWarning });
}

export function createStrictly(client: KubeClient, manifest: NewRestart, options: CreateOptions): Promise<Restart> {
  const path = pathOf(resourceOf(manifest), { namespace: manifest.metadata.namespace });
  return writeStrictly(client, { method: 'POST', path, body: manifest }, options);
}

/** Creates the object in a dry run. It throws if admission gave no answer: no access, webhook or connection. */
export async function tryAdmission(client: KubeClient, manifest: NewRestart): Promise<DryRun> {
  const warnings: string[] = [];
  const onWarning = (text: string): void => void warnings.push(text);
  try {
    return { admitted: await createStrictly(client, manifest, { dryRun: true, onWarning }), warnings };
  } catch (error) {
    // With 429 or 503 the webhook was too busy to judge the object.
    const isRefusal =
      (isDenial(error) && !hasStatus(error, 429, 503)) || (hasStatus(error, 400, 403, 422) && !isForbidden(error));
    if (!isRefusal) throw error;
    const causes = (error as ApiError).status.details?.causes ?? [];
    const isOnlyForBudget = causes.length > 0 && causes.every(({ reason }) => reason === CAUSE.disruptionBudget);
    return { refusal: explain(error).message, causes: causeTexts(error), isOnlyForBudget, warnings };
  }
}
