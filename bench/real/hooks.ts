import { shell } from '../../test/support/pods.ts';
import { mib, seconds } from '../numbers.ts';
import { processesOf, untilQuiet } from '../operator.ts';
import { onStage, spanMs } from './stage.ts';

const HOOK_SECONDS = 5;

export function measureHooks({ scale: { hookPods }, report }) {
  return onStage(async (stage) => {
    const pods = await stage.startPods(hookPods, { lifecycle: { preStop: shell(`sleep ${HOOK_SECONDS}`) } });
    const ours = await Promise.all(pods.map((pod) => stage.request(pod)));
    await untilQuiet(await processesOf('controller'));
    const floor = await Promise.all(pods.map((pod) => stage.bareStop(pod)));
    if ([...ours, ...floor].some(({ startMs, termMs }) => termMs - startMs < HOOK_SECONDS * 1000)) {
      throw new Error('a container was signalled before its hook could have ended');
    }

    // A second batch would add the length of a hook.
    report.add({
      measure: `${hookPods} requests with a ${HOOK_SECONDS} s hook, until the last SIGTERM`,
      result: seconds(spanMs(ours, 'termMs')),
      floor: seconds(spanMs(floor, 'termMs')),
      target: `no batches: under ${HOOK_SECONDS} s past the floor`,
      isMet: spanMs(ours, 'termMs') - spanMs(floor, 'termMs') < HOOK_SECONDS * 1000,
    });
    report.add({
      measure: 'The same, until the last is over',
      result: seconds(spanMs(ours, 'doneMs')),
      floor: seconds(spanMs(floor, 'doneMs')),
    });
    report.add({ measure: "Daemon's peak RSS after that", result: mib((await processesOf('daemon')).peakMib()) });
  });
}
