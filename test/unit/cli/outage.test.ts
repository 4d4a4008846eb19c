// What a restart says while no controller runs. The client is a stand-in that finds no Lease.
import { expect, test } from '@jest/globals';
import { followToEnd } from '../../../src/cli/commands/wait.ts';
import { runSweep } from '../../../src/cli/restart/sweep-run.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { invocation, kubectl, NOW, request } from '../../support/cli-fixtures.ts';

const get = async ({ kind }) => (kind === 'ClusterRoleBinding' ? { subjects: [{ namespace: 'ops' }] } : undefined);
const session = { client: { get }, namespace: 'shop', kubectl, nowMs: () => NOW };

test.each([
  ['one restart', (io) => followToEnd(viewOf(request()), {}, session, io)],
  ['several', (io) => runSweep([], new Set(), {}, session, io)],
])('following %s names the cause from the start', async (_, run) => {
  const { io, stderr } = invocation();
  await run(Object.defineProperty(io, 'signal', { value: AbortSignal.abort('after 1s') }));
  expect(stderr.text).toContain('no controller is the leader');
});
