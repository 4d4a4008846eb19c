import type { Automation, AutomationSpec } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import { pathOf } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { isSameJson } from '../../kube/object.ts';
import { apiGroupOf } from '../../kube/owners.ts';
import { writeStrictly } from '../cluster/admission.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import { targetText } from '../restart-object.ts';
import type { AutoFlags } from './flags.ts';
import type { NewAutomation } from './manifest.ts';

export interface Applied {
  automation: Automation;
  outcome: 'created' | 'updated' | 'unchanged';
  warnings: string[];
}

/** The controller writes the status meanwhile, and each such write makes ours conflict. */
const MAX_ATTEMPTS = 5;

/** Creates the automation, or replaces the spec of the one that has its name. It is safe to repeat. */
export async function applyAutomation(manifest: NewAutomation, flags: AutoFlags, session: Session): Promise<Applied> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await applyOnce(manifest, flags, session);
    } catch (error) {
      if (!isConflict(error) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

async function applyOnce(manifest: NewAutomation, flags: AutoFlags, session: Session): Promise<Applied> {
  const { client, namespace } = session;
  const key = { namespace, name: manifest.metadata.name };
  const dryRun = flags.dryRun === 'server';
  const warnings: string[] = [];
  const onWarning = (text: string): void => void warnings.push(text);
  const stored = await client.get(AUTOMATIONS, key);
  if (stored && !flags.name) requireSameTarget(stored, manifest);
  const call = stored
    ? { method: 'PUT', path: pathOf(AUTOMATIONS, key), body: replacementOf(stored, manifest) }
    : { method: 'POST', path: pathOf(AUTOMATIONS, { namespace }), body: manifest };
  const automation = await writeStrictly<Automation>(client, call, { dryRun, onWarning });
  if (!stored) return { automation, outcome: 'created', warnings };

  // Admission gives each write a new ticket, which is no change to the automation.
  const contentOf = ({ metadata, spec }: Automation) => [{ ...metadata.annotations, [ANNOTATION.ticket]: '' }, spec];
  return {
    automation,
    outcome: isSameJson(contentOf(stored), contentOf(automation)) ? 'unchanged' : 'updated',
    warnings: [...droppedFlagWarnings(stored.spec, manifest.spec), ...warnings],
  };
}

function replacementOf(stored: Automation, { metadata, spec }: NewAutomation): object {
  const annotations = {
    ...stored.metadata.annotations,
    [ANNOTATION.reason]: undefined,
    [ANNOTATION.origin]: undefined,
    // Without these, admission makes the caller the requester even if the spec is the same.
    [ANNOTATION.requestedBy]: undefined,
    [ANNOTATION.requesterGroups]: undefined,
    ...metadata.annotations,
  };
  // A pipeline that runs the command again must not undo a suspension.
  const suspend = spec.suspend ?? stored.spec.suspend;
  return { ...stored, metadata: { ...stored.metadata, annotations }, spec: { ...spec, suspend } };
}

/** A Deployment and a StatefulSet can have one name, and so would their automations. */
function requireSameTarget({ metadata, spec }: Automation, manifest: NewAutomation): void {
  const targetOf = ({ rollout: { targetRef, podNames, selector, nodeSelector } }: AutomationSpec): unknown => [
    targetRef && [apiGroupOf(targetRef), targetRef.kind, targetRef.name],
    podNames?.toSorted(),
    Boolean(selector),
    Boolean(nodeSelector),
  ];
  if (isSameJson(targetOf(spec), targetOf(manifest.spec))) return;
  throw new CliError(
    `crra/${metadata.name} exists already, for ${targetText(spec.rollout)}`,
    `Give --name with another name for a second automation, or --name ${metadata.name} to replace that one.`,
  );
}

function droppedFlagWarnings(before: AutomationSpec, after: AutomationSpec): string[] {
  const flags = { onConfigChange: '--on-config-change', schedule: '--schedule', window: '--window' } as const;
  const dropped = (Object.keys(flags) as (keyof typeof flags)[]).filter((key) => before[key] && !after[key]);
  const remedy = 'give the flag again to keep it, or --name for a second automation';
  return dropped.map((key) => `the automation had ${flags[key]}, and this command takes it away; ${remedy}`);
}
