import { setTimeout as sleep } from 'node:timers/promises';
import { recordOperatorCalls, summarise } from '../audit.ts';
import { LEASES, processesOf, untilQuiet } from '../operator.ts';
import { onStage } from './stage.ts';

export function measureIdle({ scale: { idleSeconds }, report }) {
  return onStage(async (stage) => {
    // Things that the operator keeps an eye on, but that need nothing of it.
    const [pod] = await stage.startPods(1, { gated: true });
    await stage.box.settled({ metadata: await stage.request(pod, { ttlSecondsAfterFinished: 3600 }) });
    await untilQuiet(await processesOf('controller'));

    const readCalls = recordOperatorCalls();
    await sleep(idleSeconds * 1000);
    const calls = (await readCalls()).filter(({ verb }) => verb !== 'watch');
    const others = calls.filter(({ resource }) => resource !== LEASES.plural);
    const leaseCalls = calls.length - others.length;
    if (leaseCalls === 0) throw new Error('the audit log shows no renewal of the lease');
    report.add({
      measure: `API calls in ${idleSeconds} idle seconds, other than watches and the lease`,
      result: `${summarise(others) || 'none'} (${leaseCalls} for the lease)`,
      target: 'none',
      isMet: others.length === 0,
    });
  });
}
