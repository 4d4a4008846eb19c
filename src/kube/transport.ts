import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from './connection.ts';
import { hasStatus } from './errors.ts';
import { FairSemaphore, type Release, type Tenant } from './fair-queue.ts';
import { TextParser, type Parser } from './parsers.ts';
import { errorOf, warningsOf } from './response.ts';
import { verificationOptions } from './tls.ts';

export interface Call {
  method?: string;
  /** With its query. */
  path: string;
  body?: unknown;
  contentType?: string;
  accept?: string;
  timeoutMs?: number;
  onWarning?: (text: string) => void;
}

export interface TransportOptions {
  /** Also the field manager of every write. */
  userAgent: string;
  timeoutMs?: number;
  /** Gets each response's Date header, with the monotonic times between which it was made. */
  onServerDate?: (date: string, sentMs: number, receivedMs: number) => void;
  /** Throws to forbid a write. */
  beforeWrite?: () => void;
}

const DEFAULT_TIMEOUT_MS = 15_000;
const MAX_CONNECTIONS = 16;
/** Only a few objects over this size are read at a time. The others wait in their sockets, where they cost no heap. */
const LARGE_BYTES = 256 * 1024;
const MAX_LARGE_READS = 3;
const MAX_ATTEMPTS = 5;
/** Below the API server's 90 s, so that no write is sent on a connection that it is just closing. */
const MAX_IDLE_MS = 80_000;

/** JSON over HTTP with kept-alive connections and a deadline on every call. */
export class Transport {
  readonly #connection: Connection;
  readonly #options: TransportOptions;
  readonly #server: URL;
  readonly #protocol: typeof http | typeof https;
  readonly #pool: http.Agent;
  /** Watches last for minutes, so they must not take the pool's places. */
  readonly #streams: http.Agent;
  readonly #calls = new FairSemaphore({ concurrency: MAX_CONNECTIONS });
  readonly #largeReads = new FairSemaphore({ concurrency: MAX_LARGE_READS });
  #closings = 0;

  constructor(connection: Connection, options: TransportOptions) {
    this.#connection = connection;
    this.#options = options;
    this.#server = new URL(connection.server);
    this.#protocol = this.#server.protocol === 'http:' ? http : https;
    const shared = { keepAlive: true, ...verificationOptions() };
    this.#pool = new this.#protocol.Agent({ ...shared, maxSockets: MAX_CONNECTIONS, timeout: MAX_IDLE_MS });
    this.#streams = new this.#protocol.Agent({ ...shared, keepAliveMsecs: 5000, maxFreeSockets: 1 });
  }

  async json<T>(call: Call): Promise<T> {
    return JSON.parse(await this.text(call)) as T;
  }

  async text(call: Call): Promise<string> {
    let body = '';
    for await (const text of this.read(call, () => new TextParser())) body = text;
    return body;
  }

  /**
   * Gives the values of an answer as they arrive. Each value starts the deadline afresh.
   * It repeats a call only if that can neither make a write twice nor give a value twice.
   */
  async *read<T>(call: Call, createParser: () => Parser<T>): AsyncGenerator<T> {
    const timeoutMs = call.timeoutMs ?? this.#options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const endMs = performance.now() + timeoutMs;
    const closings = this.#closings;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), timeoutMs);
    let hasYielded = false;
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          for await (const value of this.#readOnce(call, createParser(), deadline.signal)) {
            hasYielded = true;
            timer.refresh();
            yield value;
          }
          return;
        } catch (error) {
          if (deadline.signal.aborted || isDisconnection(error)) this.#dropIdleConnections();
          if (deadline.signal.aborted) throw timeoutError(timeoutMs);
          const waitMs = hasYielded ? undefined : retryDelayMs(call, error, attempt);
          if (waitMs === undefined || performance.now() + waitMs >= endMs) throw error;
          await sleep(waitMs);
          if (closings !== this.#closings) throw error;
        }
      }
    } finally {
      clearTimeout(timer);
    }
  }

  async *#readOnce<T>(call: Call, parser: Parser<T>, signal: AbortSignal): AsyncGenerator<T> {
    const tenant = tenantOf(call);
    const closings = this.#closings;
    const releaseCall = await this.#calls.acquire(tenant, signal);
    let releaseLargeRead: Release | undefined;
    try {
      if (closings !== this.#closings) throw new Error('the connection to the API server was closed');
      for await (const chunk of await this.#send(call, this.#pool, signal)) {
        const values = parser.push(chunk as Buffer);
        if (parser.heldBytes > LARGE_BYTES) {
          releaseLargeRead ??= await this.#largeReads.acquire(tenant, signal);
        } else {
          releaseLargeRead?.();
          releaseLargeRead = undefined;
        }
        yield* values;
      }
    } finally {
      releaseLargeRead?.();
      releaseCall();
    }
    yield* parser.end();
  }

  /** Opens a long response. The caller ends it through the signal. */
  stream(call: Call, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#send(call, this.#streams, signal);
  }

  /** Ends every connection. Calls under way fail. */
  close(): void {
    this.#closings++;
    this.#pool.destroy();
    this.#streams.destroy();
  }

  /** When one connection has died, the idle ones are probably dead too, and each would make another call fail. */
  #dropIdleConnections(): void {
    for (const socket of Object.values(this.#pool.freeSockets).flat()) socket?.destroy();
  }

  async #send(call: Call, agent: http.Agent, signal: AbortSignal): Promise<IncomingMessage> {
    const { method = 'GET' } = call;
    const credentials = await this.#connection.credentials();
    signal.throwIfAborted();
    if (method !== 'GET') this.#options.beforeWrite?.();
    const body = call.body === undefined ? undefined : Buffer.from(JSON.stringify(call.body));
    const headers = {
      ...(credentials.headers as http.OutgoingHttpHeaders | undefined),
      accept: call.accept ?? 'application/json, */*',
      'user-agent': this.#options.userAgent,
      ...(body && { 'content-type': call.contentType ?? 'application/json', 'content-length': body.length }),
    };
    const path = this.#server.pathname.replace(/\/$/, '') + call.path;
    const viaProxy = credentials.agent ? verificationOptions(credentials.servername || this.#server.hostname) : {};
    const options = { ...credentials, ...viaProxy, agent: credentials.agent ?? agent, method, path, headers, signal };

    const sentMs = performance.now();
    const answer = Promise.withResolvers<IncomingMessage>();
    // Node reports an abort only once the call has a connection, and all of them may be busy.
    const giveUp = (): void => answer.reject(signal.reason);
    this.#protocol.request(this.#server, options, answer.resolve).on('error', answer.reject).end(body);
    signal.addEventListener('abort', giveUp);
    const response = await answer.promise.finally(() => signal.removeEventListener('abort', giveUp));
    if (response.headers.date) this.#options.onServerDate?.(response.headers.date, sentMs, performance.now());
    if (call.onWarning) warningsOf(response).forEach((warning) => call.onWarning?.(warning));
    if ((response.statusCode ?? 0) < 300) return response;
    if (response.statusCode === 401) this.#connection.forgetCredentials?.();
    throw await errorOf(response);
  }
}

/** A namespace can slow its own calls down, with a webhook or with large objects, so connections are shared by it. */
function tenantOf({ path }: Call): Tenant {
  return /\/namespaces\/([^/?]+)/.exec(path)?.[1];
}

function retryDelayMs({ method = 'GET' }: Call, error: unknown, attempt: number): number | undefined {
  if (attempt >= MAX_ATTEMPTS) return undefined;
  if (hasStatus(error, 429)) return error.retryAfterMs ?? 1000;
  if (hasStatus(error, 401)) return attempt === 1 ? 0 : undefined;
  // A kept-alive connection may have been closed at the other end.
  return method === 'GET' && isDisconnection(error) ? 0 : undefined;
}

function isDisconnection(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ECONNRESET' || code === 'EPIPE';
}

function timeoutError(timeoutMs: number): Error {
  return Object.assign(new Error(`the API server did not answer within ${timeoutMs / 1000} s`), { code: 'ETIMEDOUT' });
}
