import { CAUSE } from '../../api/causes.ts';
import { ANNOTATION, COMPONENT, TICKET_CONFIGURATION, WEBHOOK_CONFIGURATION } from '../../api/names.ts';
import { REQUESTS } from '../../api/resources.ts';
import { isReady } from '../../domain/pod.ts';
import { hasCause, hasStatus } from '../../kube/errors.ts';
import { MUTATING_CONFIGURATIONS, type Pod, type WebhookConfiguration } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { ASK_AN_ADMIN, REINSTALL } from '../cluster/controller-state.ts';
import { explain, isDenial, isForbidden, isWebhookDown } from '../cluster/failure.ts';
import type { Session } from '../cluster/session.ts';
import { manifestOf } from '../restart/manifest.ts';
import { about, type Finding } from './finding.ts';
import { listComponent, troubleOf, type Install } from './install.ts';

export interface WebhookFacts {
  install: Install;
  /** How the dry run of a request for a missing Pod ended. Undefined if it was admitted. */
  probeError: unknown;
  pods: Pod[] | undefined;
  /** The configuration whose webhooks add tickets. */
  ticketing: WebhookConfiguration | 'forbidden' | undefined;
}

/** A webhook that works refuses a request for a missing Pod. */
const NO_POD = 'kubectl-crr-doctor-no-such-pod';

export async function checkWebhook(session: Session, install: Install): Promise<Finding[]> {
  const { client, namespace } = session;
  const probe = manifestOf({ podName: NO_POD, containers: [{ name: 'probe' }] }, namespace, undefined);
  const [probeError, pods, ticketing] = await Promise.all([
    client.create(REQUESTS, probe, { dryRun: true }).then(
      () => undefined,
      (error: unknown) => error,
    ),
    listComponent(client, 'webhook', install.namespace),
    client.get(MUTATING_CONFIGURATIONS, { name: TICKET_CONFIGURATION }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return 'forbidden' as const;
    }),
  ]);
  return judgeWebhook({ install, probeError, pods, ticketing }, session.kubectl);
}

export function judgeWebhook(
  { install, probeError, pods, ticketing }: WebhookFacts,
  kubectl: Session['kubectl'],
): Finding[] {
  const { ok, warn, fail, skip } = about('webhook');
  if (install.missingConfigurations.length > 0) {
    return [fail(`there is no ${install.missingConfigurations.join(' or ')} ${WEBHOOK_CONFIGURATION}`, REINSTALL)];
  }
  if (probeError === undefined) return [fail('it is not called: a request for a missing Pod was admitted', REINSTALL)];

  const ready = pods?.filter(isReady).length ?? 0;
  const trouble = pods?.map(troubleOf).find(Boolean);
  const replicas = pods && `${ready} of ${count(pods.length, 'Pod')} ready${trouble ? ` (${trouble})` : ''}`;
  const inspect = `see ${kubectl.in(install.namespace)`describe deploy/${COMPONENT.webhook}`}`;
  if (pods && ready === 0 && !isDenial(probeError)) return [fail(`no restart can be admitted: ${replicas}`, inspect)];
  if (isWebhookDown(probeError)) {
    const logs = kubectl.in(install.namespace)`logs deploy/${COMPONENT.webhook}`;
    return [fail(explain(probeError).message, `let the API server reach it, through any firewall; see ${logs}`)];
  }
  if (hasCause(probeError, CAUSE.callerNotVerified)) {
    const [cause, remedy] = whyNoTicket(ticketing);
    return [fail(`it turns the API server away, as objects reach it without a ticket: ${cause}`, remedy)];
  }
  if (isForbidden(probeError)) {
    return [skip('not tried, as you may not create requests here', 'choose a namespace in which you may, with -n')];
  }
  if (!hasCause(probeError, CAUSE.podNotFound)) {
    return [warn(`a trial request did not get as far: ${explain(probeError).message}`, 'remove that obstacle first')];
  }
  if (pods && ready < pods.length) return [warn(`it answers, but with ${replicas}`, inspect)];
  return [ok(ready > 0 ? `it answers; ${replicas}` : 'it answers')];
}

function whyNoTicket(ticketing: WebhookFacts['ticketing']): [cause: string, remedy: string] {
  const name = `${MUTATING_CONFIGURATIONS.kind} ${TICKET_CONFIGURATION}`;
  if (ticketing === 'forbidden') return [`${name} should add it`, ASK_AN_ADMIN];
  if (!ticketing) return [`there is no ${name}`, REINSTALL];
  if (ticketing.webhooks?.some(({ clientConfig }) => !clientConfig.caBundle || !clientConfig.service?.path)) {
    return [
      `${name} lacks its path or its caBundle`,
      'let the webhook patch it, and keep other tools from undoing that',
    ];
  }
  return [
    `the API server's call to ${name} fails or is skipped, or another webhook removes the ticket`,
    `see the API server's log, remove any selector from that configuration, and let other webhooks keep the annotation ${ANNOTATION.ticket}`,
  ];
}
