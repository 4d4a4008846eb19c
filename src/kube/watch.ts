import { pathOf, withQuery, type KubeClient, type Query } from './client.ts';
import { ApiError, type FailureStatus } from './errors.ts';
import type { KubeObject } from './object.ts';
import { LineParser } from './parsers.ts';
import type { Resource } from './resources.ts';

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export interface WatchOptions<T> extends Query {
  resourceVersion: string;
  /** A connection that carries nothing for this long may be dead, and is given up. */
  silenceMs?: number;
  accept?: string;
  signal: AbortSignal;
  onOpen(): void;
  onEvent(event: WatchEvent<T>): void;
}

/** Most API servers send a bookmark about once a minute. */
const SILENCE_MS = 90_000;

/** Follows one watch until the server ends it or it falls silent. Throws if it fails or never opens. */
export async function watch<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  options: WatchOptions<T>,
): Promise<void> {
  const { namespace, labelSelector, fieldSelector, resourceVersion, silenceMs = SILENCE_MS, accept } = options;
  const path = withQuery(pathOf(resource, { namespace }), {
    watch: true,
    allowWatchBookmarks: true,
    // Spread out, so that thousands of daemons do not reconnect together.
    timeoutSeconds: 300 + Math.floor(Math.random() * 300),
    resourceVersion,
    labelSelector,
    fieldSelector,
  });
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), silenceMs);
  let isOpen = false;
  try {
    const response = await client.transport.stream({ path, accept }, AbortSignal.any([options.signal, silence.signal]));
    isOpen = true;
    options.onOpen();
    const lines = new LineParser();
    for await (const chunk of response) {
      timer.refresh();
      for (const line of lines.push(chunk as Buffer)) if (line) options.onEvent(parseEvent(line));
    }
  } catch (error) {
    if (!silence.signal.aborted) throw error;
    // Silence on an open watch is no fault: where etcd reports no progress, a quiet kind gets no bookmarks.
    if (!isOpen) throw new Error(`the API server did not open the watch within ${silenceMs / 1000} s`);
  } finally {
    clearTimeout(timer);
  }
}

function parseEvent<T>(line: string): WatchEvent<T> {
  const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: FailureStatus };
  if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object);
  return event;
}
