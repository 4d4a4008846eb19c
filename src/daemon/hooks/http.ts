import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, isIPv6 } from 'node:net';
import type { PreStop } from '../../api/request.ts';
import { HookError } from './target.ts';

type HttpGet = NonNullable<PreStop['httpGet']>;
type Headers = Map<string, [name: string, values: string[]]>;

const MAX_REDIRECTS = 10;
const MAX_BODY_BYTES = 10 * 1024;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Every request goes to `address`, which has been checked, whatever the URL's host would resolve to by then. */
export async function runHttpHook(hook: HttpGet, address: string, port: number, signal: AbortSignal): Promise<void> {
  const headers = headersOf(hook);
  let url = urlOf(hook, address, port);
  for (let redirects = 0; redirects < MAX_REDIRECTS; redirects++) {
    const response = await get(url, address, headers, signal).catch((error: NodeJS.ErrnoException) => {
      // If the server speaks plain HTTP, the kubelet tries again without TLS and without credentials. So do we.
      if (url.protocol !== 'https:' || !/wrong version number|packet length too long/.test(error.message)) throw error;
      url = new URL(`http://${url.hostname}:${portOf(url)}${url.pathname}${url.search}`);
      headers.delete('authorization');
      return get(url, address, headers, signal);
    });
    const {
      statusCode = 0,
      headers: { location },
    } = response;
    if (statusCode >= 400) throw new HookError(`HTTP status ${statusCode}`);
    const next = REDIRECTS.includes(statusCode) && location ? URL.parse(location, url.href) : null;
    if (next?.hostname !== url.hostname || !['http:', 'https:'].includes(next.protocol)) return;
    url = next;
  }
  throw new HookError(`${MAX_REDIRECTS} redirects`);
}

function urlOf({ scheme, host, path = '/' }: HttpGet, address: string, port: number): URL {
  const name = host || address;
  const url = new URL(`${scheme === 'HTTPS' ? 'https' : 'http'}://${isIPv6(name) ? `[${name}]` : name}:${port}`);
  // Take only the path and the query, so that a path that looks like a URL cannot change the host.
  const parsed = URL.parse(path, url.href);
  url.pathname = parsed?.pathname ?? path;
  url.search = parsed?.search ?? '';
  return url;
}

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === 'https:' ? 443 : 80));
}

function headersOf({ httpHeaders = [] }: HttpGet): Headers {
  const headers: Headers = new Map();
  for (const { name, value } of httpHeaders) {
    const [, values = []] = headers.get(name.toLowerCase()) ?? [];
    // Node writes headers as Latin-1, so this sends the value's UTF-8 bytes, as the kubelet does.
    values.push(Buffer.from(value).toString('latin1'));
    headers.set(name.toLowerCase(), [name, values]);
  }
  if (!headers.has('user-agent')) headers.set('user-agent', ['User-Agent', ['kube-lifecycle/crr-operator']]);
  if (!headers.has('accept')) headers.set('accept', ['Accept', ['*/*']]);
  if (headers.get('accept')?.[1][0] === '') headers.delete('accept');
  return headers;
}

async function get(url: URL, address: string, headers: Headers, signal: AbortSignal): Promise<IncomingMessage> {
  const own = [...headers].flatMap(([key, [name, values]]) =>
    key === 'host' ? [] : values.flatMap((value) => [name, value]),
  );
  const options = {
    host: address,
    port: portOf(url),
    path: url.pathname + url.search,
    headers: ['Host', headers.get('host')?.[1][0] || url.host, ...own, 'Connection', 'close'],
    servername: isIP(url.hostname.replace(/[[\]]/g, '')) ? '' : url.hostname,
    rejectUnauthorized: false,
    agent: false,
    signal,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http).get(options, resolve).on('error', reject);
  });
  // Wait for the body, because a handler may send its status first and then go on working.
  let bytes = 0;
  try {
    for await (const chunk of response) if ((bytes += (chunk as Buffer).length) >= MAX_BODY_BYTES) break;
  } catch {
    // The status has arrived; a body that breaks off changes nothing.
  }
  return response;
}
