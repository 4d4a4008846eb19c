// Tenants choose what the sources and the Pods' annotations hold.
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { AUTOMATION_LIMIT } from '../../../src/api/limits.ts';
import { ANNOTATION } from '../../../src/api/names.ts';
import { changed, podAt, timeAt, variable, World } from './world.ts';

const ETCD_BYTES = 1.5 * 1024 * 1024;
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const long = (text, length = 253) => `${text}-`.padEnd(length, 'x');

/** As many sources and named keys as the limits allow, with the longest names. Every key changes in every round. */
function worldOfLargestSources() {
  const names = many(AUTOMATION_LIMIT.sources, (index) => long(`source-${index}`));
  const keys = many(AUTOMATION_LIMIT.namedKeys / names.length - 1, (index) => long(`named-${index}`));
  const envFrom = names.map((name) => ({ configMapRef: { name } }));
  const env = names.flatMap((name) => keys.map((key) => variable(name, key)));
  const containers = many(64, (index) => ({ name: long(`c${index}`, 63), envFrom, env: index === 0 ? env : [] }));
  const world = new World({ suspend: true }, containers);
  for (let round = 0; round < 3; round++) {
    const all = [...keys, ...many(40, (index) => long(`round-${round >> 1}-${index}`, round % 2 ? 253 : 12))];
    for (const name of names) world.put(`ConfigMap ${name}`, Object.fromEntries(all.map((key) => [key, `${round}`])));
    world.run(10 * round);
  }
  return world;
}

test('the status takes less than half of what etcd allows, with the largest sources', () => {
  const { status } = worldOfLargestSources().automation;
  expect([status.sources.length, status.stale, status.staleContainers.length]).toEqual([100, 64, 20]);
  expect(JSON.stringify(status).length).toBeLessThan(ETCD_BYTES / 2);
});

test('and less than a third, with as many workloads as it may have, whose runs have all failed', () => {
  const world = new World({ rollout: { selector: {} } });
  const owners = many(AUTOMATION_LIMIT.workloads, (index) => long(`workload-${index}`));
  world.pods = owners.map((owner, index) => podAt(long(`pod-${index}`), -3600, undefined, {}, owner));
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10, 15, 15);
  const [run] = world.rollouts;
  world.complete(20, 'StopFailed', {}, run).rollouts.length = 1;
  run.status.conditions[0].message = 'x'.repeat(5000);
  const [state] = world.automation.status.workloads;
  world.automation.status.workloads = owners.map((name) => ({ ...state, workload: { ...state.workload, name } }));
  const { status } = world.run(20);
  expect(status.workloads.filter(({ failure }) => failure)).toHaveLength(owners.length);
  expect(JSON.stringify(status).length).toBeLessThan(ETCD_BYTES / 3);
});

test("neither the status nor a Pod's record holds what a guess of a Secret could be checked against", () => {
  const [one, other] = ['key', 'another key'].map((hmacKey) => {
    const world = new World({}, [{ name: 'app', envFrom: [{ secretRef: { name: 'token' } }] }]);
    Object.assign(world, { hmacKey }).put('Secret token', { v: 'c2VjcmV0' }).run(0);
    const record = JSON.parse(world.pods[0].metadata.annotations[ANNOTATION.configRecord]);
    expect(JSON.stringify([world.automation, world.pods])).not.toContain('c2VjcmV0');
    return [...Object.values(world.automation.status.sources[0].digests), ...Object.values(record.app.sources)];
  });
  expect([one.length, one.filter((digest) => other.includes(digest))]).toEqual([3, []]);
});

test("junk in one Pod's annotations changes nothing for another, and never breaks a plan", async () => {
  const time = fc.constantFrom(timeAt(-100), timeAt(12), '+275760-09-13T00:00:00Z', '1969-01-01', '1', 'soon', 7, null);
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('id-0', -1, 0, 1e308));
  const entry = fc.record({ id: value, time, sources: value, restartCount: value });
  const object = fc.oneof(
    fc.dictionary(fc.constantFrom('app', '__proto__', 'constructor'), fc.oneof(entry, value)),
    fc.record({ containers: fc.oneof(fc.constant(['app']), value), time }),
    value,
  );
  const junk = fc.oneof(object.map(JSON.stringify), fc.string(), fc.constant('['.repeat(100_000)));
  const names = fc.constantFrom(ANNOTATION.configRecord, ANNOTATION.configChecked, ANNOTATION.lastRestart);
  const property = fc.asyncProperty(fc.dictionary(names, junk), async (annotations) => {
    const world = changed({}, 2);
    world.pods[0].metadata.annotations = { ...annotations };
    expect(world.run(11, 15, 15).ready.status).toBe('True');
    expect(await world.due()).toContain('web-1/app');
    // A failure in that Pod must not keep the next change from the other.
    world.fail(20).run(20);
    world.put('ConfigMap web', { v: '3' }).run(100, 105);
    expect(world.stale).toContain('web-1/app Pending');
  });
  const future = JSON.stringify({ app: { time: timeAt(1e9), restartCount: 0 } });
  await fc.assert(property, { seed: 1, numRuns: 100, examples: [[{ [ANNOTATION.configChecked]: future }]] });
});

test.each(['', 'junk', 'null', '{"app":7}', '{"app":{"id":"id-0","time":"soon"}}'])(
  'a record of %j counts as none: it restarts nothing by itself, and is written anew',
  (junk) => {
    const world = new World();
    world.run(0);
    const { annotations } = world.pods[0].metadata;
    const record = annotations[ANNOTATION.configRecord];
    annotations[ANNOTATION.configRecord] = junk;
    expect([world.run(10, 20).current.status, annotations[ANNOTATION.configRecord]]).toEqual(['True', record]);
  },
);
