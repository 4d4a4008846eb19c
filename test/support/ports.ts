// As a program, `node ports.ts COUNT` prints the ports on one line.
import { once } from 'node:events';
import { createServer } from 'node:net';

/** Distinct loopback ports on which nothing listens. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

if (import.meta.main) console.log((await freePorts(Number(process.argv[2]))).join(' '));
