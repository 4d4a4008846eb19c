import type { Server } from 'node:https';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { Histogram, type Registry } from 'prom-client';
import { CAUSE } from '../api/causes.ts';
import { ANNOTATION, TICKET_CONFIGURATION } from '../api/names.ts';
import { keyOf, type Metadata } from '../kube/object.ts';
import { clip, messageOf } from '../kube/text.ts';
import type { Logger } from '../process/log.ts';
import { mutateAutomation, validateAutomation } from './automation/admission.ts';
import type { WebhookContext } from './context.ts';
import { FlowControl, MAX_REVIEWS_PER_NAMESPACE, peekAtReview, type Lane } from './flow-control.ts';
import { mutatePod } from './pod-gate.ts';
import { keepHold } from './pod-hold.ts';
import { mutateRequest, validateRequest } from './request/admission.ts';
import { refuse, reviewOf, type Admission, type Decision } from './review.ts';
import { mutateRollout, validateRollout } from './rollout/admission.ts';
import { keepSpareConnections } from './spare-connections.ts';
import { addTicket, HOLD_ROUTE, TICKET_ROUTE } from './tickets.ts';

export interface AppOptions {
  context: WebhookContext;
  registry: Registry;
  log: Logger;
  tls: { key?: string; cert?: string };
}

interface RouteOptions {
  lane?: Lane;
  /** How the caller proves that it is the API server. Use 'none' only for a route that reads nothing from the cluster. */
  proof?: 'ticket' | 'path' | 'none';
  /** Pods are let through unchanged when we cannot review them, as they are when the webhook is down. */
  failsOpen?: boolean;
}

/** A review from its arrival until it is answered. `release` gives its slot in the flow control back. */
interface PendingReview {
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  release?: () => void;
  isBeingAnswered: boolean;
}

/** A review holds an object and its old version, of up to 3 MiB each. */
const BODY_LIMIT_BYTES = 7 * 1024 * 1024;
/** For the handshake, and for the headers. */
const RECEIVE_MS = 5000;
/** A large body is not read until its review has a slot. No API server waits longer than this for a webhook. */
const RECEIVE_BODY_MS = 30_000;
const CALLER_GONE = new Error('the API server stopped waiting for the answer');
/** A real API server gets this if its call for the ticket has failed, so clients are asked to try again. */
const NOT_VERIFIED = refuse(503, [
  {
    reason: CAUSE.callerNotVerified,
    message: `crr-operator answers only the API server, and the object lacks the ticket that the webhook ${TICKET_CONFIGURATION} adds to prove it; try again, and run \`kubectl crr doctor\` if this lasts`,
  },
]);

/** Only the envelope: a schema for the object would coerce its values. */
const REVIEW_SCHEMA = {
  type: 'object',
  required: ['request'],
  properties: {
    request: {
      type: 'object',
      required: ['uid', 'namespace', 'userInfo', 'object'],
      properties: {
        uid: { type: 'string' },
        namespace: { type: 'string', pattern: '^[a-z0-9][-a-z0-9]{0,62}$' },
        userInfo: { type: 'object', required: ['username'] },
        object: { type: 'object', required: ['metadata'], properties: { metadata: { type: 'object' } } },
      },
    },
  },
};

export function buildApp({ context, registry, log, tls }: AppOptions): FastifyInstance<Server> {
  const app = Fastify({
    https: {
      ...tls,
      minVersion: 'TLSv1.2',
      handshakeTimeout: RECEIVE_MS,
      headersTimeout: RECEIVE_MS,
      connectionsCheckingInterval: 1000,
    },
    bodyLimit: BODY_LIMIT_BYTES,
    requestTimeout: RECEIVE_BODY_MS,
    // Longer than the API server keeps an idle connection, so that it never sends on one that we are closing.
    keepAliveTimeout: 120_000,
    // A key named __proto__ or constructor is no reason to refuse a Pod.
    onProtoPoisoning: 'remove',
    onConstructorPoisoning: 'remove',
  });
  keepSpareConnections(app);
  const durations = new Histogram({
    name: 'crr_admission_duration_seconds',
    help: 'Time to answer an admission review.',
    labelNames: ['route', 'outcome'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5],
    registers: [registry],
  });

  const { tickets } = context;
  // Reviews without a valid ticket in their first bytes have their own queue, so they cannot use up a namespace's slots.
  const proven = new FlowControl({ largeReviews: 3 });
  const unproven = new FlowControl({ largeReviews: 2 });
  const pendingReviews = new WeakMap<FastifyRequest, PendingReview>();

  function route<T extends { metadata: Partial<Metadata> }, Old extends object>(
    path: string,
    admit: (
      admission: Admission<T, Old>,
      context: WebhookContext,
      signal?: AbortSignal,
    ) => Promise<Decision> | Decision,
    { lane, proof = 'ticket', failsOpen }: RouteOptions = {},
  ): void {
    async function onRequest(request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
      if (proof === 'path' && !tickets.isSecretPath(request.url)) return reply.code(404).send();
      const bytes = Number(request.headers['content-length'] ?? BODY_LIMIT_BYTES);
      // Fastify refuses these without reading them.
      if (bytes === 0 || bytes > BODY_LIMIT_BYTES) return undefined;
      const closed = new AbortController();
      const pending: PendingReview = { signal: closed.signal, isBeingAnswered: false };
      pendingReviews.set(request, pending);
      reply.raw.once('close', () => {
        closed.abort(CALLER_GONE);
        // A handler holds the review in memory until it returns, even if its caller has gone.
        if (!pending.isBeingAnswered) pending.release?.();
      });
      const { uid, namespace, ticket } = await peekAtReview(request.raw, pending.signal);
      const isProven = proof === 'path' || (proof === 'ticket' && tickets.accepts(namespace, ticket));
      pending.release = await (isProven ? proven : unproven).enter(namespace, lane, bytes, pending.signal);
      if (pending.signal.aborted) pending.release?.();
      if (pending.release) return undefined;
      durations.observe({ route: path, outcome: isProven ? 'error' : 'unverified' }, 0);
      request.raw.resume();
      return reply.send(reviewOf({ uid, object: {} }, failsOpen ? {} : refuseAsBusy(namespace)));
    }

    async function answer(admission: Admission<T, Old>, signal?: AbortSignal): Promise<object> {
      const { name, generateName, annotations } = admission.object.metadata;
      const object = clip(keyOf({ namespace: admission.namespace, name: name ?? generateName ?? '' }), 320);
      const stopTimer = durations.startTimer({ route: path });
      try {
        if (proof === 'ticket' && !tickets.accepts(admission.namespace, annotations?.[ANNOTATION.ticket])) {
          stopTimer({ outcome: 'unverified' });
          return reviewOf(admission, NOT_VERIFIED);
        }
        const review = reviewOf(admission, await admit(admission, context, signal));
        const detail = review.response.status?.message;
        stopTimer({ outcome: detail ? 'refused' : 'allowed' });
        if (detail) log.info({ route: path, object, user: admission.userInfo.username, detail }, 'refused');
        return review;
      } catch (err) {
        stopTimer({ outcome: 'error' });
        log.error({ route: path, object, err }, 'admission failed');
        return reviewOf(admission, failsOpen ? {} : refuseAsIncomplete(err));
      }
    }

    const options = { schema: { body: REVIEW_SCHEMA }, onRequest };
    app.post<{ Body: { request: Admission<T, Old> } }>(proof === 'path' ? `${path}/*` : path, options, (request) => {
      const pending = pendingReviews.get(request);
      if (pending) pending.isBeingAnswered = true;
      return answer(request.body.request, pending?.signal).finally(pending?.release);
    });
  }
  route(TICKET_ROUTE, addTicket, { proof: 'path' });
  route('/requests/mutate', mutateRequest, { lane: 'requests' });
  // Reloads have a path that an earlier webhook does not serve, because that one would admit them as restarts.
  route('/reloads/mutate', mutateRequest, { lane: 'requests' });
  route('/requests/validate', validateRequest, { lane: 'requests' });
  route('/rollouts/mutate', mutateRollout);
  route('/rollouts/validate', validateRollout, { lane: 'rollouts' });
  route('/automations/mutate', mutateAutomation);
  route('/automations/validate', validateAutomation, { lane: 'rollouts' });
  route('/pods/mutate', mutatePod, { proof: 'none', failsOpen: true });
  route(HOLD_ROUTE, keepHold, { proof: 'path', failsOpen: true });
  return app;
}

function refuseAsIncomplete(error: unknown): Decision {
  const message = `crr-operator could not finish its checks (${clip(messageOf(error), 500)}); try again`;
  return refuse(503, [{ reason: CAUSE.checksIncomplete, message }]);
}

function refuseAsBusy(namespace: string): Decision {
  const message = `namespace ${namespace} has ${MAX_REVIEWS_PER_NAMESPACE} objects waiting for admission, which is the limit; try again, with fewer at once`;
  return refuse(429, [{ reason: CAUSE.namespaceBusy, message }]);
}
