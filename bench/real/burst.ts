import { setTimeout as sleep } from 'node:timers/promises';
import { mib, ms, range, seconds, sum, times } from '../numbers.ts';
import { processesOf, untilQuiet } from '../operator.ts';
import { interleaved, onStage, spanMs } from './stage.ts';

const COMPONENTS = ['webhook', 'controller', 'daemon'];

export async function measureBurst({ scale: { burstPods, burstRounds }, report }) {
  const processes = await Promise.all(COMPONENTS.map(processesOf));
  const [, controller, daemon] = processes;
  const cpuMs = COMPONENTS.map(() => 0);

  async function burst(pods, restart) {
    // The random part keeps us out of step with the kubelet's 1 s poll.
    await sleep(1000 + Math.random() * 1000);
    return spanMs(await Promise.all(pods.map(restart)), 'doneMs');
  }
  async function requests(stage, pods) {
    const before = processes.map((each) => each.cpuMs());
    const wallMs = await burst(pods, (pod) => stage.request(pod));
    await untilQuiet(controller);
    processes.forEach((each, index) => (cpuMs[index] += each.cpuMs() - before[index]));
    return wallMs;
  }
  const round = (turn) =>
    onStage(async (stage) => {
      const pods = await stage.startPods(burstPods);
      const bareStops = () => burst(pods, (pod) => stage.bareStop(pod));
      return interleaved(turn, () => requests(stage, pods), bareStops);
    });

  const rounds = [];
  for (const turn of range(burstRounds)) rounds.push(await round(turn));

  const ours = rounds.map((each) => each.ours);
  const floor = rounds.map((each) => each.floor);
  const ratio = sum(ours) / sum(floor);
  report.add({
    measure: `${burstPods} requests at once on two nodes, against ${burstPods} bare stops`,
    result: `${times(ratio)} (${ours.map(seconds).join(', ')})`,
    floor: floor.map(seconds).join(', '),
    target: '1.15 x or less',
    isMet: ratio <= 1.15,
  });
  report.add({
    measure: 'CPU time per request in those bursts',
    result: COMPONENTS.map((name, index) => `${name} ${ms(cpuMs[index] / burstPods / burstRounds)}`).join(', '),
  });
  report.add({
    measure: "Daemon's peak RSS after those bursts",
    result: mib(daemon.peakMib()),
    target: '80 MiB or less',
    isMet: daemon.peakMib() <= 80,
  });
}
