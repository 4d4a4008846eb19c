import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../api/names.ts';
import { POLICIES, REQUESTS } from '../api/resources.ts';
import { Informer } from '../kube/informer.ts';
import { numberSetting, runProcess, setting } from '../process/process.ts';
import { createRegistry, gauge, serveStatus } from '../process/status-server.ts';
import { buildApp } from './app.ts';
import { CertificateKeeper } from './certificates/keeper.ts';
import { Daemons } from './daemons.ts';
import { Policies, trimPolicy } from './policy/policies.ts';
import { Backlog, unfinishedRequests } from './request/backlog.ts';
import { Tickets } from './tickets.ts';

/** Calls keep coming until every kube-proxy has learnt that this Pod is terminating. */
const SHUTDOWN_DELAY_MS = 5000;
/** Below the API server's timeout for us, so that the user gets our message. */
const API_TIMEOUT_MS = 8000;

runProcess('webhook', async ({ log, clock, connect, onShutdown }) => {
  const namespace = setting('POD_NAMESPACE');
  const client = connect({ timeoutMs: API_TIMEOUT_MS });
  const registry = createRegistry();
  const policyCache = new Informer(client, POLICIES, {
    trim: trimPolicy,
    onError: (err) => log.warn({ err, kind: POLICIES.kind }, 'watch failed'),
  });
  const policies = new Policies(client, policyCache, registry);
  const requestCache = unfinishedRequests(client, (err) => log.warn({ err, kind: REQUESTS.kind }, 'watch failed'));
  const backlog = new Backlog(requestCache);
  const daemons = new Daemons(client, namespace, (err) => log.warn({ err, kind: 'Pod' }, 'watch failed'));
  const tickets = new Tickets(client, clock, log, namespace);
  const controllerUser = `system:serviceaccount:${namespace}:${COMPONENT.controller}`;
  const holdPods = process.env.HOLD_PODS === 'true';
  const app = buildApp({
    context: { client, clock, policies, backlog, daemons, tickets, controllerUser, holdPods, ownNamespace: namespace },
    registry,
    log,
    tls: {},
  });

  const keeper = new CertificateKeeper({
    client,
    clock,
    log,
    secret: { namespace, name: setting('TLS_SECRET') },
    dnsName: `${COMPONENT.webhook}.${namespace}.svc`,
    validityMs: process.env.TLS_VALIDITY_SECONDS ? numberSetting('TLS_VALIDITY_SECONDS') * 1000 : undefined,
    serve: (tls) => app.server.setSecureContext({ ...tls, minVersion: 'TLSv1.2' }),
  });
  gauge(
    registry,
    'crr_certificate_expiry_timestamp_seconds',
    'When the served certificate expires.',
    () => (keeper.expiresAtMs ?? 0) / 1000,
  );

  let isListening = false;
  let isEnding = false;
  const statusServer = await serveStatus(numberSetting('STATUS_PORT'), registry, () => {
    if (isEnding) return 'shutting down';
    if (keeper.expiresAtMs === undefined) return keeper.problem;
    return isListening ? undefined : 'the policies and the path for tickets are not loaded yet';
  });
  onShutdown(async () => {
    isEnding = true;
    await sleep(SHUTDOWN_DELAY_MS);
    await app.close();
  });
  // During shutdown each answer closes its connection, which moves the API server to another replica.
  app.addHook('onSend', (_request, reply, _payload, done) => {
    if (isEnding) reply.header('connection', 'close');
    done();
  });

  keeper.start();
  // Admission does not wait for this list, whose length tenants decide.
  void requestCache.start();
  daemons.start();
  await Promise.all([policyCache.start(), tickets.start()]);
  // The status server listens on :: if the Pod has IPv6, and else on 0.0.0.0. Fastify has no such fallback.
  const { address: host } = statusServer.address() as { address: string };
  await app.listen({ port: numberSetting('WEBHOOK_PORT'), host });
  isListening = true;
});
