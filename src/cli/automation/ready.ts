import { setTimeout as sleep } from 'node:timers/promises';
import type { Automation } from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { CliError } from '../exit.ts';
import { readinessOf } from '../view/automation.ts';

const POLL_MS = 250;

/**
 * Waits until the controller has judged the present spec. It polls, so that the right to get the object is enough.
 * `Ready: False` is taken as final only after `recoveryMs`. There is no `ready` if the waiting stops first.
 */
export async function awaitReadiness(
  client: KubeClient,
  first: Automation,
  recoveryMs: number,
  signal: AbortSignal,
): Promise<{ automation: Automation; ready?: Condition }> {
  const startMs = performance.now();
  for (let automation = first; ;) {
    const condition = readinessOf(automation);
    const ready = condition?.status === 'Unknown' ? undefined : condition;
    const isFinal = ready?.status === 'True' || (ready && performance.now() - startMs >= recoveryMs);
    if (isFinal || signal.aborted) return { automation, ready };

    await sleep(POLL_MS);
    const current = await client.get(AUTOMATIONS, first.metadata);
    if (current?.metadata.uid !== first.metadata.uid) throw new CliError(`crra/${first.metadata.name} was deleted`);
    automation = current;
  }
}
