import { ANNOTATION } from '../../api/names.ts';
import { hasDefaultDrain } from '../../domain/rollout.ts';
import { tryAdmission, type DryRun } from '../cluster/admission.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import type { Draft, Step } from './draft.ts';
import { manifestOf, type NewRestart } from './manifest.ts';
import { configCheck } from './preflight-config.ts';
import { readOutlook, type Outlook } from './risks.ts';

export interface CheckedStep extends Step {
  admission?: DryRun;
}

export interface Preflight extends Outlook {
  manifest: NewRestart;
  admission: DryRun;
  steps: CheckedStep[];
  nowMs: number;
}

/** Puts the object through admission without storing it, and for a rollout also the request of each Pod. */
export async function runPreflight(draft: Draft, session: Session): Promise<Preflight> {
  const [{ manifest, steps }, { client, namespace, nowMs }] = [draft, session];
  const [outlook, admission] = await Promise.all([readOutlook(session, draft), tryAdmission(client, manifest)]);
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
  return { ...outlook, manifest, admission: overall, steps: checked, nowMs: nowMs() };
}
