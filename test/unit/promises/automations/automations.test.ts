// Automations, judged by what each model container has read. SEED and RUNS choose the plots.
// A failure prints PLOT='...'. With that set, only this plot is played, and its story is printed.
import { beforeAll, describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { nameOf, restartsOf, staleReadsOf } from './history.ts';
import { EVENTS, NAMED, plots } from './plots.ts';
import * as reloads from './reloads.ts';
import * as restraint from './restraint.ts';
import { SHAPES } from './shapes.ts';
import * as staleness from './staleness.ts';
import { AUTOMATION } from './store.ts';
import { play } from './world.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 100);
const { PLOT } = process.env;

const PROPERTIES = {
  'every stale container is listed': staleness.listsEveryStaleContainer,
  'the count and the condition agree with the list': staleness.countsWhatItLists,
  'each reason is true of the history': staleness.givesTrueReasons,
  'with nothing in the way, every container ends up current': staleness.leavesAllCurrent,
  'API calls stop once all is quiet': staleness.fallsSilent,
  'no container is restarted that was known to be current': restraint.sparesCurrentContainers,
  'creating an automation restarts nothing': restraint.restartsNothingOnCreation,
  "no older revision is restarted on a new template's change": restraint.sparesOlderRevisions,
  'no container is restarted for a change that needs a new Pod': restraint.sparesWhatNeedsANewPod,
  'no run starts on an empty Secret': restraint.startsNoRunOnAnEmptySecret,
  'a bad value costs at most one Pod of each workload': restraint.losesOnePodToABadValue,
  'no container is restarted that a reload would serve': reloads.restartsNothingThatAReloadServes,
  'no container is reloaded twice for one change': reloads.reloadsOnceForAChange,
  'a bad value is reloaded in at most one Pod, and in none that has a check': reloads.reloadsABadValueAtMostOnce,
  'nothing throws a TypeError, or makes a call that the model lacks': ({ errors }) => errors,
};

const sample = (numRuns) => fc.sample(plots, { seed: SEED, numRuns, unbiased: true });

/** Drops every event that the failure does not need. */
async function shrink(plot, property) {
  for (let index = plot.events.length - 1; index >= 0; index--) {
    const events = structuredClone(plot.events);
    const [dropped] = events.splice(index, 1);
    if (events[index]) events[index].afterMs += dropped.afterMs;
    if (property(await play({ ...plot, events })).length > 0) plot = { ...plot, events };
  }
  return plot;
}

function storyOf({ happened, kubelet, lines, store }) {
  const starts = kubelet.instances.map((instance) => ({
    atMs: instance.startedMs,
    started: nameOf(instance),
    on: instance.reads.map(({ source, content }) => `${source}=${content}`),
  }));
  const signals = kubelet.reloads.map(({ atMs, instance }) => ({ atMs, reloaded: nameOf(instance) }));
  const story = [...happened, ...starts, ...signals, ...lines].sort((a, b) => a.atMs - b.atMs);
  const told = story.map(({ atMs, err, ...rest }) => `${atMs} ${JSON.stringify({ ...rest, err: err?.message })}\n`);
  return `${told.join('')}${JSON.stringify(store.get(AUTOMATION, 'auto').status, undefined, 1)}\n`;
}

describe('whatever happens', () => {
  const failing = new Map(Object.values(PROPERTIES).map((property) => [property, []]));

  beforeAll(
    async () => {
      for (const plot of PLOT ? [JSON.parse(PLOT)] : await sample(RUNS)) {
        const world = await play(plot);
        if (PLOT) process.stdout.write(storyOf(world));
        for (const [property, found] of failing) if (property(world).length > 0) found.push(plot);
      }
    },
    240_000 + RUNS * 1000,
  );

  test.each(Object.entries(PROPERTIES))('%s', async (_, property) => {
    const found = failing.get(property);
    const plot = found[0] && (await shrink(found[0], property));
    const faults = plot ? property(await play(plot)).slice(0, 5) : [];
    const replay = plot && `PLOT='${JSON.stringify(plot)}'`;
    expect([`${found.length} plots fail`, ...faults, replay].filter(Boolean).join('\n')).toBe('0 plots fail');
  });
});

if (!PLOT) {
  test('the plots have every event and shape, and some have nothing in the way', async () => {
    const many = await sample(Math.max(RUNS, 150));
    const [missing, shapes] = [new Set(Object.keys(EVENTS)), new Set(many.map(({ shape }) => shape))];
    let hasClearRun = false;
    for (const plot of many) {
      if (hasClearRun && !plot.events.some(({ name }) => missing.has(name))) continue;
      const world = await play(plot);
      for (const { name } of world.happened) missing.delete(name);
      hasClearRun ||= staleness.hasNoObstacle(world) && restartsOf(world).length > 0;
    }
    expect([[...missing], shapes, hasClearRun]).toEqual([[], new Set(Object.keys(SHAPES)), true]);
  });

  test.each(Object.entries(NAMED))('%s', async (_, { behind, restarts, signals, current, ...plot }) => {
    const world = await play(plot);
    const stale = world.kubelet.latest().filter((instance) => staleReadsOf(world, instance).length > 0);
    const { staleContainers = [] } = world.store.get(AUTOMATION, 'auto').status;
    expect({
      faults: Object.values(PROPERTIES).flatMap((property) => property(world)),
      reasons: [...new Set(staleContainers.map(({ reason }) => reason))],
      stale: stale.filter(({ pod }) => !behind || pod.workload.name === current).map(nameOf),
      restarts: restarts === undefined ? undefined : restartsOf(world).length,
      signals: signals === undefined ? undefined : world.kubelet.reloads.length,
    }).toEqual({ faults: [], reasons: behind ? [behind] : [], stale: [], restarts, signals });
  });
}
