import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import type { Advice } from '../../domain/advice/advice.ts';
import { hasDefaultDrain } from '../../domain/rollout.ts';
import { ignoring } from '../../kube/errors.ts';
import { BUDGETS, type Budget } from '../../kube/resources.ts';
import { tryAdmission, type DryRun } from '../cluster/admission.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import type { Draft, Step } from './draft.ts';
import { manifestOf, type NewRestart } from './manifest.ts';
import { configCheck } from './preflight-config.ts';
import { findRisks } from './risks.ts';

export interface CheckedStep extends Step {
  admission?: DryRun;
}

export interface Preflight {
  manifest: NewRestart;
  admission: DryRun;
  steps: CheckedStep[];
  /** Undefined if the caller may not list them. */
  budgets: Budget[] | undefined;
  activeRequests: RecreateRequest[];
  /** Only a restart of one Pod has any. */
  risks: Advice[];
  nowMs: number;
}

/** Puts the object through admission without storing it, and for a rollout also the request of each Pod. */
export async function runPreflight(draft: Draft, session: Session): Promise<Preflight> {
  const [{ manifest, steps }, { client, namespace, nowMs }] = [draft, session];
  const [risks, admission, budgets, activeRequests = []] = await Promise.all([
    findRisks(session, draft),
    tryAdmission(client, manifest),
    client.list(BUDGETS, { namespace }).catch(ignoring(403)),
    client.list(REQUESTS, { namespace, labelSelector: LABEL.active }).catch(ignoring(403)),
  ]);
  const reason = manifest.metadata.annotations?.[ANNOTATION.reason];
  const withConfig = configCheck(client, namespace);
  const isOfOnePod = 'podName' in manifest.spec;
  const marks = { hasDefaultDrain: hasDefaultDrain(manifest.spec) };
  const checked = await inParallel(steps, async (step): Promise<CheckedStep> => {
    const { pod, spec } = step;
    if (!spec) return { ...step, admission: isOfOnePod ? admission : undefined };
    const ofPod = isOfOnePod ? admission : await tryAdmission(client, manifestOf(spec, namespace, reason, marks));
    return { ...step, admission: await withConfig(ofPod, pod, spec) };
  });
  const overall = (isOfOnePod ? checked[0]?.admission : undefined) ?? admission;
  return { manifest, admission: overall, steps: checked, budgets, activeRequests, risks, nowMs: nowMs() };
}
