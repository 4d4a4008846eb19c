// Requests, rollouts and automations under random faults, judged by the fifteen promises of docs/reliability.md.
// RESTARTS is the number of restarts and reloads, and MINUTES the time limit. SEED fixes the choices, but not their timing.
import { afterAll, expect, test } from '@jest/globals';
import { upgradeChart } from '../support/chart.ts';
import { skewDaemonClocks } from '../support/faults-cluster.ts';
import { heal } from '../support/faults.ts';
import { growthOf, LEVEL_MIB, levelOf, MAX_GROWTH_MIB } from './soak/creep.ts';
import { Dealer } from './soak/faults.ts';
import { reloadingAutomation, replacements, revertedCrashes } from './soak/followers.ts';
import { changedFiles, forgeries, missingKeys } from './soak/guards.ts';
import { reloads } from './soak/reloads.ts';
import { abandonedDrains, fullGrace, harmedNeighbour, randomRequests, takeovers } from './soak/requests.ts';
import { automation, evictableRollouts, lateCrashes, rollouts } from './soak/rollouts.ts';
import { MINUTES, RESTARTS, SEED, Soak } from './soak/soak.ts';
import { stranger } from './soak/stranger.ts';

/** These make most of the restarts, and most of the load. Six have every sort of Pod among them. */
const RANDOM_PODS = RESTARTS < 1000 ? 6 : 12;
/** Time for the last fault and the last rounds to end, or to be given up. */
const WIND_DOWN_MINUTES = 15;

function startActors(soak) {
  return Promise.all([
    ...Array.from({ length: RANDOM_PODS }, (_, index) => randomRequests(soak, index)),
    ...Array.from({ length: RANDOM_PODS / 2 }, (_, index) => reloads(soak, index, index % 3 ? 'configmap' : 'secret')),
    ...['configmap', 'secret'].flatMap((source, index) => [
      takeovers(soak, index),
      fullGrace(soak, index),
      changedFiles(soak, index, source),
      missingKeys(soak, index + 1, source),
      automation(soak, source),
      reloadingAutomation(soak, source),
      replacements(soak, index === 0),
      abandonedDrains(soak, index),
    ]),
    revertedCrashes(soak),
    lateCrashes(soak),
    stranger(soak),
    harmedNeighbour(soak, 1),
    forgeries(soak, 0),
    rollouts(soak),
    evictableRollouts(soak),
  ]);
}

function printSummary(soak) {
  const { restarts, reloads: reloaded, replacedPods, seconds, strikes, tally } = soak;
  const report = (text) => soak.report(text);
  report(
    `\nsoak, SEED=${SEED}: ${restarts} restarts, ${reloaded} reloads, ${replacedPods} replaced Pods and ${strikes.length} faults in ${seconds} s`,
  );
  report(
    `Violations: ${tally.violations.length}. Hooks run again: ${soak.repeatedHooks}. Evicted: ${soak.evictedPods}.`,
  );
  report(['Cases:', ...tally.lines, 'Faults:'].join('\n'));
  for (const [name, own] of Map.groupBy(strikes, ({ fault }) => fault.name)) {
    const handovers = own.flatMap(({ handoverSeconds }) => handoverSeconds?.toFixed(2) ?? []).join(', ');
    report(`${String(own.length).padStart(6)} x ${name}${handovers && `; handover in ${handovers} s`}`);
  }
}

function printMemory(soak, samples, growth) {
  const report = (text) => soak.report(text);
  report(`Resident MiB by quarter of the second stretch. The last may exceed the second by ${MAX_GROWTH_MIB}:`);
  for (const { process, mib, creeps, isMissed } of growth) {
    const flaw = creeps ? ': CREEPS' : isMissed ? ': NOT SEEN THROUGHOUT' : '';
    report(`  ${mib.map((value) => value.toFixed(1).padStart(6)).join('')}  ${process}${flaw}`);
  }
  report(`The controllers' MiB by tenth of that stretch. Level means within ${LEVEL_MIB} MiB until the end:`);
  for (const [process, own] of Map.groupBy(samples, (sample) => sample.process)) {
    if (!/^(leader|standby)/.test(process)) continue;
    const { tenths, level } = levelOf(own);
    const after = level && `${level.size - own[0].size} restarts and reloads, ${level.seconds - own[0].seconds} s`;
    const verdict = level ? `level at ${tenths.at(-1).mib.toFixed(1)} MiB after ${after}` : 'NOT SEEN TO LEVEL OFF';
    report(`  ${tenths.map(({ mib }) => mib.toFixed(1).padStart(6)).join('')}  ${process}: ${verdict}`);
  }
  const rows = samples.map(({ process, seconds, size, mib }) => `${process},${seconds},${size},${mib.toFixed(1)}\n`);
  soak.logs.write('memory.csv', `process,seconds,done,mib\n${rows.join('')}`);
}

afterAll(async () => {
  await skewDaemonClocks(false);
  await upgradeChart();
  await heal();
});

test(
  `the promises hold over ${RESTARTS} restarts and reloads under random faults, and memory does not creep`,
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
      printSummary(soak);
      printMemory(soak, dealer?.samples ?? [], growth);
      soak.report(`The report, the samples and the logs of any violation are in ${soak.logs.dir}`);
      await soak.stop();
    }

    const struck = new Set(soak.strikes.map(({ fault }) => fault));
    const isSampled = (role) => growth.some(({ process }) => process.startsWith(role));
    expect({
      violations: soak.tally.violations.map(({ what }) => what),
      creeping: growth.filter(({ creeps }) => creeps),
      missingRestarts: Math.max(0, RESTARTS - soak.size),
      checksWithoutCases: soak.tally.unexercised,
      faultsNotDealt: dealer.deck.filter((fault) => !struck.has(fault)).map(({ name }) => name),
      memoryNotJudged: [
        ...['leader', 'standby', 'webhook', 'daemon'].filter((role) => !isSampled(role)),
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
