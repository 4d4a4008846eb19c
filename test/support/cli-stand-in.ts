import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { run } from '../../src/cli/program.ts';
import { invocation, pod } from './cli-fixtures.ts';

/** These tests must not depend on which kubectl the machine has. */
export const WITHOUT_KUBECTL = { PATH: join(tmpdir(), 'crr-no-such-directory') };

/** Runs the plugin against a stand-in on loopback, for command lines and for faults that no real server makes on demand. */
export async function crr(line, answer = () => undefined) {
  const calls = [];
  async function serve(request, response) {
    const call = {
      method: request.method,
      url: request.url,
      accept: request.headers.accept,
      body: /POST|PATCH/.test(request.method) && (await json(request)),
    };
    calls.push(call);
    const fallback = call.url.endsWith('/pods/web-0')
      ? [200, pod('web-0', { containers: ['a', 'b', 'c'] })]
      : [404, {}];
    const reply = answer(call, calls, io) ?? fallback;
    if (reply === 'hang up') request.socket.destroy();
    else response.writeHead(reply[0]).end(JSON.stringify(reply[1]));
  }
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const directory = mkdtempSync(join(tmpdir(), 'crr-program-'));
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', namespace: 'shop' } }],
    clusters: [{ name: 'a', cluster: { server: `http://127.0.0.1:${server.address().port}` } }],
  };
  writeFileSync(join(directory, 'config'), JSON.stringify(config));
  const { io, stdout, stderr } = invocation();
  const code = await run(
    { words: line.split(' '), env: { ...WITHOUT_KUBECTL, KUBECONFIG: join(directory, 'config') }, version: '1' },
    io,
  );
  server.close();
  rmSync(directory, { recursive: true });
  return { code, stdout: stdout.text, stderr: stderr.text, calls };
}
