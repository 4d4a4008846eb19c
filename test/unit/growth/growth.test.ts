// A server has one thread for all tenants, so its work must grow no faster than the objects that it is given.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from '@jest/globals';
import { runHttpHook } from '../../../src/daemon/hooks/http.ts';
import { mutatePod } from '../../../src/webhook/pod-gate.ts';
import { reviewOf } from '../../../src/webhook/review.ts';
import { CASES, many } from './cases.ts';

const WITH_CALLBACK = ['every', 'filter', 'find', 'findIndex', 'findLast', 'flatMap', 'map', 'reduce', 'some', 'sort'];

/** Counts the entries that the built-in functions go through, which is how all our code walks a list. */
function stepsOf(work) {
  let steps = 0;
  const restorers = [];
  function replace(owner, name, call) {
    const original = owner[name];
    restorers.push(() => (owner[name] = original));
    owner[name] = function (...args) {
      return call((given = args) => Reflect.apply(original, this, given), this, args[0], args);
    };
  }
  const charging = (lengthOf) => (run, list, first) => {
    const result = run();
    steps += lengthOf({ list, first, result })?.length ?? 0;
    return result;
  };
  const [byList, byResult] = [charging(({ list }) => list), charging(({ result }) => result)];
  for (const name of WITH_CALLBACK) {
    replace(Array.prototype, name, (run, _, callback, args) =>
      run(callback && args.with(0, (a, b, c, d) => (steps++, callback(a, b, c, d)))),
    );
  }
  for (const name of ['keys', 'values', 'entries']) replace(Object, name, byResult);
  replace(
    JSON,
    'parse',
    charging(({ first }) => first),
  );
  for (const name of ['includes', 'indexOf', Symbol.iterator]) replace(Array.prototype, name, byList);
  try {
    return { result: work(), steps };
  } finally {
    for (const restore of restorers) restore();
  }
}

/** Four times the size takes four times the steps if the work is linear, and 16 times if it is quadratic. */
function expectLinear(build) {
  const [small, large] = [512, 2048].map((n) => stepsOf(build(n)));
  expect(small.result && large.result).toBeTruthy();
  expect(large.steps / small.steps).toBeLessThan(5);
  return [small.result, large.result];
}

test.each(Object.keys(CASES))('the work is linear for %s', (name) => {
  expectLinear(CASES[name]);
});

test('the work is linear for a hook that repeats a header', async () => {
  const received = [];
  const server = createServer((request, response) => {
    received.push(request.headersDistinct.x.length);
    response.end();
  });
  server.maxHeadersCount = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const calls = [];
  try {
    expectLinear((n) => {
      const hook = { httpHeaders: many(n, () => ({ name: 'x', value: '1' })) };
      return () => calls.push(runHttpHook(hook, '127.0.0.1', server.address().port, new AbortController().signal));
    });
  } finally {
    await Promise.all(calls).finally(() => server.close());
  }
  expect(new Set(received)).toEqual(new Set([512, 2048]));
});

test('a patch is made without a walk through what it leaves alone, however deeply that is nested', () => {
  const fieldsV1 = JSON.parse(`${'{"f:a":'.repeat(9000)}{}${'}'.repeat(9000)}`);
  const object = { metadata: { managedFields: [{ fieldsV1 }] }, spec: {} };
  const { patch } = reviewOf({ object }, mutatePod({ object })).response;
  expect(JSON.parse(atob(patch))).toMatchObject([{ op: 'add', path: '/spec/readinessGates' }]);
});
