import type { Advice } from '../../domain/advice/advice.ts';
import { stopHazardsOf } from '../../domain/stop-hazard.ts';
import { CliError } from '../exit.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { capital } from '../view/model.ts';
import { actionOfAll, type Draft } from './draft.ts';
import { workloadsWithoutLast } from './workloads.ts';

/**
 * Asks `question` on a terminal, and throws unless told yes. A forced stop of a container that may not come back needs
 * --yes even without a terminal, because people often force a restart only to speed it up.
 */
export async function confirm(drafts: readonly Draft[], question: string | undefined, io: Invocation): Promise<void> {
  const hazard = forcedHazardOf(drafts);
  const { name, done } = actionOfAll(drafts);
  if (hazard && !io.canAsk) throw new CliError(`nothing was ${done}: ${hazard}`, 'Add --yes to accept that.');
  if (hazard) io.warn(hazard);
  const asked = question ?? (hazard && `${capital(name)} anyway?`);
  if (!asked || !io.canAsk) return;
  if (!/^y(es)?$/i.test(await io.ask(`${asked} [y/N]`))) {
    throw new CliError(`nothing was ${done}`, '--yes skips the question.');
  }
}

/** Admission refuses or skips such a container unless the restart is forced. */
function forcedHazardOf(drafts: readonly Draft[]): string | undefined {
  const found = drafts
    .flatMap(({ steps }) => steps)
    .flatMap(({ pod, spec }) => {
      const [first] = stopHazardsOf(pod, spec?.strategy?.forceRecreate ? spec.containers : []);
      return first ? { pod: pod.metadata.name, text: `container ${first.join(' ')}` } : [];
    });
  const texts = [...Map.groupBy(found, ({ text }) => text)].map(
    ([text, same]) => `in ${listSome(same.map(({ pod }) => pod))}, ${text}`,
  );
  return texts.join('; ') || undefined;
}

/** For a restart that may take a primary too early, or overdraw a budget. */
export function questionFor(drafts: readonly Draft[], risks: readonly Advice[] = []): string | undefined {
  const withoutLast = drafts.flatMap(workloadsWithoutLast);
  if (withoutLast.length > 0)
    return `No Pod matches --last in ${listSome(withoutLast)}. ${capital(actionOfAll(drafts).name)} them in the usual order?`;
  return risks.some(({ code }) => code === 'OverdrawsBudget') ? 'Overdraw the budget?' : undefined;
}
