import type { RolloutSpec } from '../../api/rollout.ts';
import type { Coverage } from '../../domain/advice/automation.ts';
import { isReload } from '../../domain/reload.ts';
import type { Decision } from '../review.ts';

/** Judges the widest reload and the widest restart that are possible today. Each real run is judged again. */
export async function judgeRuns(
  rollout: Partial<RolloutSpec>,
  coverage: Coverage,
  judge: (containers: RolloutSpec['containers']) => Promise<Decision>,
): Promise<Decision> {
  const { reloaded } = coverage;
  if (reloaded.length === 0) return judge(coverage.restarted(true));
  const ofReloads = await judge(reloaded);
  if (ofReloads.refusal && isReload(rollout)) return ofReloads;
  const restarted = coverage.restarted(!ofReloads.refusal);
  if (restarted.length === 0) return ofReloads;
  const ofRestarts = await judge(restarted);
  // Only the Pods' annotations ask for that reload, so a policy against it must not refuse the automation.
  const forbidden = { message: 'a policy forbids reloads, so a change will restart the containers that declare one' };
  const warnings = [...(ofReloads.refusal ? [forbidden] : (ofReloads.warnings ?? [])), ...(ofRestarts.warnings ?? [])];
  return { ...ofRestarts, warnings: [...new Map(warnings.map((one) => [JSON.stringify(one), one])).values()] };
}
