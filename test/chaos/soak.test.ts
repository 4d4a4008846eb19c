// Requests, rollouts and automations under random faults, judged by the twelve promises of docs/reliability.md.
// RESTARTS sets the size and MINUTES the time limit. SEED fixes the choices, though not how they interleave.
import { afterAll, expect, test } from '@jest/globals';
import { upgradeChart } from '../support/chart.ts';
import { skewDaemonClocks } from '../support/faults-cluster.ts';
import { heal, report } from '../support/faults.ts';
import { growthOf, MAX_GROWTH_MIB } from './soak/creep.ts';
import { Dealer } from './soak/faults.ts';
import { changedFiles, forgeries, missingKeys } from './soak/guards.ts';
import { abandonedDrains, fullGrace, harmedNeighbour, randomRequests, takeovers } from './soak/requests.ts';
import { automation, evictableRollouts, rollouts } from './soak/rollouts.ts';
import { MINUTES, RESTARTS, SEED, Soak } from './soak/soak.ts';

const RANDOM_PODS = 12;
/** Time for the last fault and the last rounds to end, or to be given up. */
const WIND_DOWN_MINUTES = 15;

function startActors(soak) {
  return Promise.all([
    ...Array.from({ length: RANDOM_PODS }, (_, index) => randomRequests(soak, index)),
    ...['configmap', 'secret'].flatMap((source, index) => [
      takeovers(soak, index),
      fullGrace(soak, index),
      changedFiles(soak, index, source),
      missingKeys(soak, index + 1, source),
      automation(soak, source),
    ]),
    abandonedDrains(soak, 0),
    harmedNeighbour(soak, 1),
    forgeries(soak, 0),
    rollouts(soak),
    evictableRollouts(soak),
  ]);
}

function printSummary(soak, growth) {
  const { restarts, seconds, strikes, tally } = soak;
  report(`\nsoak, SEED=${SEED}: ${restarts} restarts and ${strikes.length} faults in ${seconds} s`);
  report(
    `Violations: ${tally.violations.length}. Hooks run again: ${soak.repeatedHooks}. Evicted: ${soak.evictedPods}.`,
  );
  report(['Cases:', ...tally.lines, 'Faults:'].join('\n'));
  for (const [name, own] of Map.groupBy(strikes, ({ fault }) => fault.name)) {
    const handovers = own.flatMap(({ handoverSeconds }) => handoverSeconds?.toFixed(2) ?? []).join(', ');
    report(`${String(own.length).padStart(6)} x ${name}${handovers && `; handover in ${handovers} s`}`);
  }
  report(`Resident MiB by quarter of the second stretch. The last may exceed the second by ${MAX_GROWTH_MIB}:`);
  for (const { process, mib, creeps, isMissed } of growth) {
    const flaw = creeps ? ': CREEPS' : isMissed ? ': NOT SEEN THROUGHOUT' : '';
    report(`  ${mib.map((value) => value.toFixed(1).padStart(6)).join('')}  ${process}${flaw}`);
  }
}

afterAll(async () => {
  await skewDaemonClocks(false);
  await upgradeChart();
  await heal();
});

test(
  `the promises hold over ${RESTARTS} restarts under random faults, and memory does not creep`,
  async () => {
    await skewDaemonClocks(true);
    await heal();
    const soak = new Soak();
    let growth = [];
    let dealer;
    try {
      await soak.start();
      const [actors, ready] = await Promise.all([startActors(soak), Dealer.create(soak)]);
      dealer = ready;
      const playing = Promise.all(actors.map((actor) => soak.play(actor)));
      // Everyone finishes first, so that no fault is left in force.
      await dealer.deal().catch((error) => soak.tally.fail('the dealing of faults', { error: error.stack }));
      soak.isOver = true;
      await playing;
      for (const actor of actors) await actor.finish?.();
    } finally {
      growth = growthOf(dealer?.samples ?? []);
      printSummary(soak, growth);
      await soak.stop();
    }

    const struck = new Set(soak.strikes.map(({ fault }) => fault));
    const isSampled = (role) => growth.some(({ process }) => process.startsWith(role));
    expect({
      violations: soak.tally.violations.map(({ what }) => what),
      creeping: growth.filter(({ creeps }) => creeps),
      missingRestarts: Math.max(0, RESTARTS - soak.restarts),
      checksWithoutCases: soak.tally.unexercised,
      faultsNotDealt: dealer.deck.filter((fault) => !struck.has(fault)).map(({ name }) => name),
      memoryNotJudged: [
        ...['leader', 'webhook', 'daemon'].filter((role) => !isSampled(role)),
        ...growth.filter(({ isMissed }) => isMissed).map(({ process }) => process),
      ],
    }).toEqual({
      violations: [],
      creeping: [],
      missingRestarts: 0,
      checksWithoutCases: [],
      faultsNotDealt: [],
      memoryNotJudged: [],
    });
  },
  (MINUTES + WIND_DOWN_MINUTES) * 60_000,
);
