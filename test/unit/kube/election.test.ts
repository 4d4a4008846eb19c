// Lost and late answers, which cannot be caused for real. Handovers are tested on the cluster.
import { afterEach, expect, jest, test } from '@jest/globals';
import { Election } from '../../../src/kube/election.ts';
import { mockServer, until } from './mock-server.ts';

afterEach(() => jest.restoreAllMocks());

/** A free Lease. `onWrite` gets each write that was stored, with its number, and may withhold the answer. */
async function contest(onWrite = (answer) => answer()) {
  const name = { namespace: 'ns', name: 'lease' };
  const state = {
    lease: { metadata: { ...name, uid: 'u', resourceVersion: '1' }, spec: {} },
    writes: 0,
    isLost: false,
  };
  const server = await mockServer((call) => {
    if (call.query.watch) return;
    if (call.method === 'GET') return call.query.limit ? call.page([state.lease], 1) : call.answer(state.lease);
    if (call.body.metadata.resourceVersion !== state.lease.metadata.resourceVersion) return call.answer({}, 409);
    state.lease = { ...call.body, metadata: { ...call.body.metadata, resourceVersion: `${++state.writes + 1}` } };
    onWrite(() => call.answer(state.lease), state.writes, call);
  });
  const options = { lease: name, identity: 'me', onError: () => {}, onLost: () => (state.isLost = true) };
  return { state, election: new Election(server.client(), options) };
}

test('a shutdown frees a Lease whose last renewal was stored but not answered', async () => {
  const { state, election } = await contest((answer, number, call) => (number === 2 ? call.reset() : answer()));
  await election.acquire();
  await until(() => state.writes === 2);
  await election.release();
  expect(state.lease.spec.holderIdentity).toBe('');
});

test('a leader goes on leading after a renewal that was stored but not answered', async () => {
  const { state, election } = await contest((answer, number, call) => (number === 2 ? call.reset() : answer()));
  await election.acquire();
  await until(() => state.writes === 3);
  expect([election.isLeader, state.isLost]).toEqual([true, false]);
  await election.release();
});

test('a shutdown frees a Lease that is being taken at that moment', async () => {
  let answerLate;
  const { state, election } = await contest((answer, number) => (number === 1 ? (answerLate = answer) : answer()));
  void election.acquire();
  await until(() => answerLate);
  const released = election.release();
  answerLate();
  await released;
  expect([state.lease.spec.holderIdentity, election.isLeader]).toEqual(['', false]);
});

test('a leader whose Lease names another stops leading, and leaves it alone', async () => {
  const { state, election } = await contest();
  await election.acquire();
  state.lease = { metadata: { ...state.lease.metadata, resourceVersion: '9' }, spec: { holderIdentity: 'other' } };
  await until(() => state.isLost);
  expect(election.isLeader).toBe(false);
  await election.release();
  expect(state.lease.spec.holderIdentity).toBe('other');
});

test('a leader that was suspended may not write, even before any timer has fired', async () => {
  const { state, election } = await contest();
  await election.acquire();
  const now = performance.now.bind(performance);
  jest.spyOn(performance, 'now').mockImplementation(() => now() + 11_000);
  expect(election.isLeader).toBe(false);
  await until(() => state.isLost);
  expect(state.writes).toBe(1);
});
