import type { IncomingMessage } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { ApiError, type FailureStatus } from './errors.ts';
import { clip } from './text.ts';

export async function errorOf(response: IncomingMessage): Promise<ApiError> {
  const body = await readText(response);
  let status: FailureStatus;
  try {
    status = Object(JSON.parse(body)) as FailureStatus;
  } catch {
    status = { message: clip(body.trim(), 200) };
  }
  const retryAfter = Number(response.headers['retry-after']);
  return new ApiError(response.statusCode ?? 0, status, Number.isFinite(retryAfter) ? retryAfter : undefined);
}

export function warningsOf(response: IncomingMessage): string[] {
  // Node reads headers as Latin-1; the API server writes UTF-8.
  const header = Buffer.from(response.headersDistinct.warning?.join(',') ?? '', 'latin1').toString();
  return [...header.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) => text.replace(/\\(.)/g, '$1'));
}
