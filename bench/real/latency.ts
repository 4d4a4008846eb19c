import { setTimeout as sleep } from 'node:timers/promises';
import { REQUESTS } from '../../src/api/resources.ts';
import { recordOperatorCalls } from '../audit.ts';
import { median, ms, percentile, seconds } from '../numbers.ts';
import { processesOf, untilQuiet } from '../operator.ts';
import { interleaved, onStage } from './stage.ts';

/** Lets the last restart's trailing writes pass. The random part keeps us out of step with the kubelet's 1 s poll. */
const pause = () => sleep(100 + Math.random() * 400);

const toTerm = ({ startMs, termMs }) => termMs - startMs;
const toVerdict = ({ readyMs, doneMs }) => doneMs - readyMs;
const total = ({ startMs, doneMs }) => doneMs - startMs;

export function measureLatency({ scale, report }) {
  return onStage(async (stage) => {
    const readCalls = recordOperatorCalls();
    const pods = await stage.startPods(scale.latencyWarmUpPairs + scale.latencyPairs);
    const all = [];
    for (const [index, pod] of pods.entries()) {
      // Pods alternate between the nodes, so the order changes every second Pod.
      const turn = Math.floor(index / 2);
      const ours = () => pause().then(() => stage.request(pod));
      all.push(await interleaved(turn, ours, () => pause().then(() => stage.bareStop(pod))));
    }
    const pairs = all.slice(scale.latencyWarmUpPairs);
    reportTimes(report, pairs);

    await untilQuiet(await processesOf('controller'));
    const calls = (await readCalls()).filter(({ namespace }) => namespace === stage.box.namespace);
    reportWrites(report, calls, all);
  });
}

function reportTimes(report, pairs) {
  const ours = pairs.map((pair) => pair.ours);
  const floor = pairs.map((pair) => pair.floor);
  const floorMs = median(floor.map(toTerm));
  const added = ours.map((restart) => toTerm(restart) - floorMs + toVerdict(restart));
  report.add({
    measure: `Added time, median of ${pairs.length}`,
    result: `${ms(median(added))} (quartiles ${ms(percentile(added, 25))}, ${ms(percentile(added, 75))})`,
    target: '45 ms or less',
    isMet: median(added) <= 45,
  });
  report.add({ measure: 'Create to SIGTERM, median', result: ms(median(ours.map(toTerm))), floor: ms(floorMs) });
  report.add({ measure: 'Pod shows ready to `Completed`, median', result: ms(median(ours.map(toVerdict))) });
  report.add({
    measure: 'Whole restart, median',
    result: seconds(median(ours.map(total))),
    floor: seconds(median(floor.map(total))),
  });
}

function reportWrites(report, calls, pairs) {
  const writes = calls.filter(({ resource, verb }) => resource === REQUESTS.plural && /^(patch|update)$/.test(verb));
  const counts = pairs.map(({ ours }) => writes.filter(({ name, code }) => name === ours.name && code < 300).length);
  if (counts.includes(0)) throw new Error('the audit log lacks the writes to a request');
  const refused = writes.filter(({ code }) => code >= 300).length;
  report.add({
    measure: `Writes to a one-container request after its creation, most of ${counts.length}`,
    result: `${Math.max(...counts)} (median ${median(counts)}; ${refused} refused in all)`,
  });
  report.add({
    measure: "All of the operator's API calls per request, mean",
    result: (calls.length / pairs.length).toFixed(1),
  });
}
