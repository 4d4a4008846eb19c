import type { Automation } from '../../api/automation.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import { AUTOMATION_REMEDIES } from '../../domain/advice/failure.ts';
import { hasStatus } from '../../kube/errors.ts';
import { count } from '../../kube/text.ts';
import type { Outage } from '../cluster/controller-state.ts';
import type { Session } from '../cluster/session.ts';
import { automationReference, readinessOf, staleTextOf } from '../view/automation.ts';
import { about, type Finding } from './finding.ts';

export async function checkAutomations(
  { client, namespace, kubectl }: Session,
  outage: Outage | undefined,
): Promise<Finding[]> {
  try {
    const automations = await client.list(AUTOMATIONS, { namespace });
    if (!outage || automations.length === 0) return judgeAutomations(automations, kubectl);
    const text = `${count(automations.length, 'automation')} ${outage.isCertain ? 'not' : 'perhaps not'} served`;
    return [about('automations').fail(`${text}: ${outage.text}`, outage.remedy)];
  } catch (error) {
    // The checks of the CRDs and of the user's rights report these.
    if (hasStatus(error, 403, 404)) return [];
    throw error;
  }
}

export function judgeAutomations(automations: readonly Automation[], kubectl: Session['kubectl']): Finding[] {
  const findings = automations.flatMap((automation): Finding[] => {
    const reference = automationReference(automation);
    const { warn, fail } = about(reference);
    const ready = readinessOf(automation);
    const see = `see ${kubectl`crr status ${reference}`}`;
    if (ready?.status === 'False') {
      return [
        fail(`${ready.reason}: ${ready.message}`, [AUTOMATION_REMEDIES[ready.reason], see].filter(Boolean).join('; ')),
      ];
    }
    if (ready?.status !== 'True')
      return [warn('the controller has not seen it yet', 'if this lasts, check the controller')];
    if (automation.spec.suspend) return [warn('it is paused, so it starts no runs', kubectl`crr resume ${reference}`)];
    const stale = staleTextOf(automation);
    return stale ? [warn(stale, see)] : [];
  });
  const working = automations.length - findings.length;
  if (working === 0) return findings;
  return [about('automations').ok(`${working} of ${count(automations.length, 'automation')} watching`), ...findings];
}
