// Clients of the proxies in examples/, which serve HTTPS on port 8443 with the Secret web-tls.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { run } from './cluster.ts';

const HOST = 'web.test';
const MAX_OPEN_MS = 300_000;

/** Resolves to a self-signed certificate, and a function that stores it in the Secret web-tls. */
export async function issue(box, name) {
  const [cert, key] = [`${box.dir}/${name}.crt`, `${box.dir}/${name}.key`];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`.split(' ');
  await run('openssl', [...request, '-addext', `subjectAltName=DNS:${HOST}`, '-out', cert, '-keyout', key]);
  const create = ['create', 'secret', 'tls', 'web-tls', '--cert', cert, '--key', key, '--dry-run=client', '-o', 'yaml'];
  const input = await box.kubectl(create);
  return { pem: readFileSync(cert), store: () => box.kubectl(['apply', '-f', '-'], { input }) };
}

/** Each is a new connection, with a full handshake that must verify. */
async function open(host, ca, path, timeoutMs) {
  const signal = AbortSignal.timeout(timeoutMs);
  const options = { host, port: 8443, path, servername: HOST, ca, agent: false, signal };
  const response = await new Promise((resolve, reject) => void get(options, resolve).on('error', reject));
  if (response.statusCode === 200) return response;
  response.destroy();
  throw new Error(`status ${response.statusCode}`);
}

/** Resolves to "POD CERTIFICATE". */
export async function call(host, ca, timeoutMs = 20_000) {
  const response = await open(host, ca, '/', timeoutMs);
  const certificate = response.socket.getPeerCertificate().subject.CN;
  return `${(await text(response)).trim()} ${certificate}`;
}

/** A Pod on node2 has an IPv6 address too. */
export const addressOf = (pod) => pod.status.podIPs.find(({ ip }) => ip.includes('.')).ip;

const inApp = (box, pod, script) => box.kubectl(['exec', pod.metadata.name, '-c', 'app', '--', 'sh', '-c', script]);

/** Begins a download that no buffer can hold, and reads none of it. The function reads it, and says whether it is whole. */
export async function beginDownload(box, pod, ca) {
  const bytes = 64 << 20;
  await inApp(box, pod, `dd if=/dev/zero of=/www/large bs=1 count=0 seek=${bytes}`);
  const response = await open(addressOf(pod), ca, '/large', MAX_OPEN_MS);
  const ended = finished(response).catch(() => {});
  return async () => {
    let received = 0;
    response.on('data', ({ length }) => (received += length));
    await ended;
    return received === bytes;
  };
}

/** Opens a stream of events through the proxy. The function asks the app to end it, and says whether that end arrived. */
export async function beginStream(box, pod, ca) {
  const loop = 'for n in $(seq 300); do [ -e /www/end ] && break; echo tick; sleep 1; done; echo end';
  const script = `#!/bin/sh\necho Content-Type: text/plain; echo; ${loop}`;
  const file = '/www/cgi-bin/events';
  await inApp(box, pod, `rm -f /www/end; mkdir -p /www/cgi-bin; echo '${script}' >${file}; chmod +x ${file}`);
  const body = text(await open(addressOf(pod), ca, '/cgi-bin/events', MAX_OPEN_MS)).catch(() => '');
  return async () => {
    // The Pod may have been replaced.
    await inApp(box, pod, 'touch /www/end').catch(() => {});
    return /^(tick\n)+end\n$/.test(await body);
  };
}
