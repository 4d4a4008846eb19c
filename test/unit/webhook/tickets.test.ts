import { expect, test } from '@jest/globals';
import { Gauge, Registry } from 'prom-client';
import { ANNOTATION, LABEL } from '../../../src/api/names.ts';
import { withoutNames } from '../../../src/controller/metrics-page.ts';
import { isRestored } from '../../../src/domain/restored.ts';
import { DRY_RUN_SUFFIX, isValidTicket, signTicket } from '../../../src/domain/ticket.ts';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const ticket = signTicket('secret', 'shop', NOW);

test.each([
  { name: 'a fresh ticket', isValid: true },
  { name: "a dry run's", given: ticket + DRY_RUN_SUFFIX, isValid: true },
  { name: 'one as old as the longest write', nowMs: NOW + 34_000, isValid: true },
  { name: 'one from a replica whose clock is ahead', nowMs: NOW - 5000, isValid: true },
  { name: "a stored object's", nowMs: NOW + 61_000, isValid: false },
  { name: 'one with a new time', given: ticket.replace('12:00:00', '12:00:01'), isValid: false },
  { name: "another namespace's", namespace: 'bank', isValid: false },
  { name: "another install's", given: signTicket('other', 'shop', NOW), isValid: false },
  { name: 'a time alone', given: ticket.slice(0, 21), isValid: false },
  { name: 'a number', given: 7, isValid: false },
  { name: 'null', given: null, isValid: false },
])('$name: $isValid', ({ given = ticket, namespace = 'shop', nowMs = NOW, isValid }) => {
  expect(isValidTicket(given, 'secret', namespace, nowMs)).toBe(isValid);
});

test.each([
  { name: 'just admitted', created: '2026-03-01T12:00:30Z', restored: false },
  { name: 'admitted by a release without tickets', annotations: {}, restored: false },
  { name: 'restored while there was no webhook', restored: true },
  { name: 'finished before', annotations: {}, labels: { [LABEL.finished]: 'true' }, restored: true },
])('an object that was $name', ({ created = '2026-03-08T12:00:00Z', annotations, labels, restored }) => {
  const metadata = { creationTimestamp: created, labels, annotations: annotations ?? { [ANNOTATION.ticket]: ticket } };
  expect(isRestored(metadata)).toBe(restored);
});

test('without the token, series that differ only by workload are merged', async () => {
  const registry = new Registry();
  const labelNames = ['workload_namespace', 'result'];
  const time = new Gauge({ name: 'time', help: 'Time.', labelNames, aggregator: 'max', registers: [registry] });
  time.set({ workload_namespace: 'shop', result: 'StopFailed' }, 10);
  time.set({ workload_namespace: 'bank', result: 'StopFailed' }, 20);
  expect((await withoutNames(registry)).match(/^time.*/gm)).toEqual(['time{result="StopFailed"} 20']);
});
