import { ANNOTATION } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import { assessConfig, configRefusalOf, sourcesOf } from '../../domain/config-assessment.ts';
import { describeSource, presumeSubPaths, type Sources } from '../../domain/config-volumes.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { hasDefaultDrain } from '../../domain/rollout.ts';
import type { KubeClient } from '../../kube/client.ts';
import { readConfigObjects } from '../../kube/config-objects.ts';
import type { Pod } from '../../kube/resources.ts';
import { tryAdmission, type DryRun } from '../cluster/admission.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import type { Draft, Step } from './draft.ts';
import { manifestOf, type NewRestart } from './manifest.ts';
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

const WHY_UNREAD = { Forbidden: 'you may not read', TooLarge: 'there is no room for', Failed: 'it failed to read' };

/**
 * Returns a function that adds to admission's answer for a Pod what the controller would find before the first stop.
 * It reads the ConfigMaps and Secrets with the user's own rights, so it gives nothing away.
 */
export function configCheck(
  client: KubeClient,
  namespace: string,
): (admission: DryRun, pod: Pod, spec: RequestSpec) => Promise<DryRun> {
  // Replicas use the same sources, so they share one read.
  const reads = new Map<string, Promise<Sources>>();
  return async (admission, pod, spec) => {
    const names = sourcesOf(pod, spec.containers);
    const key = JSON.stringify(names);
    const sources = reads.get(key) ?? readConfigObjects(client, namespace, names, sourceKeyOf);
    reads.set(key, sources);
    return withConfigFindings(admission, pod, spec, await sources);
  };
}

export function withConfigFindings(admission: DryRun, pod: Pod, spec: RequestSpec, sources: Sources): DryRun {
  const assessment = assessConfig(pod, spec.containers, sources);
  const { missing, undeliverable, doubt, unread } = assessment;
  const subPaths = presumeSubPaths(assessment.volumes);
  const refusal = configRefusalOf({ missing: missing ?? subPaths.gone, undeliverable }, spec.strategy);
  const warnings = [
    ...admission.warnings,
    ...[missing, subPaths.gone, undeliverable, doubt, subPaths.doubt].flatMap((cause) =>
      cause && cause !== refusal?.cause ? cause.message : [],
    ),
    ...[...Map.groupBy(unread, ({ read }) => read)].map(
      ([read, uses]) =>
        `the dry run has not checked ${listSome([...new Set(uses.map(describeSource))])}, which ${WHY_UNREAD[read]}`,
    ),
  ];
  // Admission's refusal comes first, unless it is only for a budget: a rollout would wait for that, and then fail here.
  if (!refusal || (admission.refusal && !admission.isOnlyForBudget)) return { ...admission, warnings };
  const refusals = [admission.refusal ?? [], `${refusal.reason}: ${refusal.cause.message}`].flat();
  return { refusal: refusals.join('; '), warnings };
}
