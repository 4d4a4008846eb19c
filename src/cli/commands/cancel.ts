import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/rollout.ts';
import { hasDrainFinalizer, isClaim } from '../../domain/request.ts';
import { containerRecordsOf } from '../../domain/stage.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring, isConflict } from '../../kube/errors.ts';
import { controllerOf, type KubeObject } from '../../kube/object.ts';
import type { Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { explain } from '../cluster/failure.ts';
import { findObject, listRuns } from '../cluster/find.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { lookUp } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import { formatReference, isBareName, kindNamed } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { isAutomation, type Listed } from '../list/active.ts';
import { automationReference } from '../progress/automation.ts';
import { listRequestsOf } from '../progress/follow.ts';
import { tally } from '../progress/rollout.ts';
import { isRequest, outcomeOf, referenceTo, type Restart } from '../restart-object.ts';
import type { Verb } from '../verb.ts';

export const cancelVerb: Verb = {
  name: 'cancel',
  usage: '(crr/NAME | crro/NAME | crra/NAME)...',
  description: 'Call restarts off: stop nothing more, and put the Pods back in service',
  help: `
Examples:
  kubectl crr cancel crro/web-x7k2p
  kubectl crr cancel crr/web-0-djn4n crr/api-0-hzj2x

  # The run that an automation has under way
  kubectl crr cancel crra/web

A stop that has begun is finished. The object is deleted, and leaves the
history with it. A restart that has ended is left alone.`,
  takes: { kinds: ['Request', 'Rollout', 'Automation'], isActive: true },
  run: async (words, _, connect, io) => cancel(words, await connect(), io),
};

const OWN_KINDS = ['Request', 'Rollout', 'Automation'] as const;
const MAX_ATTEMPTS = 5;

/** These show that a tool applies the object, and would make it again. */
const MANAGERS = [
  'kustomize.toolkit.fluxcd.io/name',
  'meta.helm.sh/release-name',
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/instance',
];

async function cancel(words: string[], session: Session, io: Invocation): Promise<ExitCode> {
  // Read every name first, so that a typo cancels nothing.
  const objects = await inParallel(referencesIn(words), (reference) => findOnly(reference, session));
  const restarts = new Map<string, Restart>();
  for (const object of objects) {
    const named = isAutomation(object) ? (await listRuns(session, object)).filter(isRunning) : [object];
    for (const restart of named) restarts.set(restart.metadata.uid, restart);
    if (isAutomation(object) && named.length === 0) {
      const reference = automationReference(object);
      io.stdout.line(
        `${reference} has no run under way. Hold its next ones: ${session.kubectl`crr pause ${reference}`}`,
      );
    }
  }

  let code: ExitCode = EXIT.succeeded;
  for (const restart of restarts.values()) {
    try {
      const lines = await (isRequest(restart) ? cancelRequest(restart, session) : cancelRollout(restart, session));
      io.stdout.lines(lines.map((text) => [text]));
    } catch (error) {
      const cause = explain(error).message;
      io.stderr.line({ text: 'error: ', style: 'red' }, `${referenceTo(restart)} may still be running: ${cause}`);
      code = EXIT.failed;
    }
  }
  return code;
}

/** As in kubectl, `crro a b` names two rollouts. */
function referencesIn(words: readonly string[]): string[][] {
  const [first = '', ...rest] = words;
  if (words.length === 0) return [[]];
  return rest.length > 0 && kindNamed(first) ? rest.map((name) => [first, name]) : words.map((word) => [word]);
}

/** Other commands take the first kind that has a bare name. Here that could delete one restart and leave the meant one running. */
async function findOnly(words: string[], session: Session): Promise<Listed> {
  const object = await findObject(words, OWN_KINDS, session);
  if (!isBareName(words)) return object;
  const { name } = object.metadata;
  const references = OWN_KINDS.map((kind) => ({ kind, name }));
  const found = await inParallel(references, (reference) => lookUp(session, reference).catch(ignoring(403)));
  const choices = references.filter((_, index) => found[index]).map(formatReference);
  if (choices.length < 2) return object;
  throw new CliError(`${quote(name)} names several objects`, `Write one of: ${choices.join(', ')}.`);
}

async function cancelRequest(first: RecreateRequest, { client }: Session): Promise<string[]> {
  const request = await deleteIfRunning(client, REQUESTS, first);
  if (!isRunning(request)) return [endedText(request)];
  const owner = request.metadata.labels?.[LABEL.rolloutUid] && controllerOf(request);
  return [
    `${referenceTo(request)} cancelled.`,
    `  ${aftermathOf(request)}`,
    ...(owner ? [`  Its rollout, crro/${owner.name}, counts the Pod as failed.`] : []),
    ...reapplyWarning(request),
  ];
}

async function cancelRollout(first: Rollout, session: Session): Promise<string[]> {
  const { client, kubectl } = session;
  const requests = isRunning(first) ? (await listRequestsOf(client, first)).filter(isRunning) : [];
  const rollout = await deleteIfRunning(client, ROLLOUTS, first);
  if (!isRunning(rollout)) return [endedText(rollout)];

  // The garbage collector deletes the requests too, but when it is busy a draining Pod would be stopped meanwhile.
  const later = (await listRequestsOf(client, rollout)).filter(isRunning);
  const underWay = new Map([...requests, ...later].map((request) => [request.metadata.uid, request]));
  const failures: string[] = [];
  const deleted = await inParallel([...underWay.values()], (request) =>
    deleteIfRunning(client, REQUESTS, request).catch((error: unknown) => {
      failures.push(`${referenceTo(request)} (${explain(error).message})`);
      return request;
    }),
  );
  if (failures.length > 0) throw new CliError(`it was deleted, but not ${listSome(failures)}`);
  const owner = rollout.metadata.labels?.[LABEL.automationUid] && controllerOf(rollout);
  return [
    `${referenceTo(rollout)} cancelled, with ${tally(rollout)}.`,
    ...deleted.map((request) => `  ${aftermathOf(request)}`),
    ...(owner ? [`  crra/${owner.name} can start another run. Hold it: ${kubectl`crr pause crra/${owner.name}`}`] : []),
    ...reapplyWarning(rollout),
  ];
}

/** Resolves to the restart as it was when it was deleted, or when it turned out to have ended. */
async function deleteIfRunning<T extends Restart>(client: KubeClient, resource: Resource<T>, first: T): Promise<T> {
  let restart = first;
  for (let attempt = 1; isRunning(restart); attempt++) {
    const { uid, resourceVersion } = restart.metadata;
    try {
      // A rollout of many Pods changes all the time. Cancelling it matters more than an exact report.
      await client.delete(resource, restart.metadata, attempt < MAX_ATTEMPTS ? { uid, resourceVersion } : { uid });
      break;
    } catch (error) {
      if (!isConflict(error)) throw error;
      const current = await client.get(resource, restart.metadata);
      if (current?.metadata.uid !== uid) break;
      restart = current;
    }
  }
  return restart;
}

/** What became of the request's containers, and of its Pod's gate. */
function aftermathOf(request: RecreateRequest): string {
  const groups = Object.groupBy(containerRecordsOf(request), ({ state, report }) => {
    if (state.isKilled || report?.phase === 'Stopped') return 'stopped';
    // The daemon claims a stop by writing to the request, so it cannot begin one after the deletion.
    return isClaim(report) ? 'stopping' : 'spared';
  });
  const names = (group: keyof typeof groups): string | undefined =>
    groups[group]?.map(({ spec }) => spec.name).join(', ');
  const gate = groups.stopping ? 'the gate opens after that' : 'the gate opens';
  const parts = [
    groups.stopped && `${names('stopped')} had been stopped already`,
    groups.spared && `${names('spared')} will not be stopped`,
    groups.stopping && `the stop of ${names('stopping')} has begun and will be finished`,
    hasDrainFinalizer(request) && gate,
  ];
  return `pod/${request.spec.podName}: ${parts.filter(Boolean).join('; ')}.`;
}

function isRunning(restart: Restart): boolean {
  return outcomeOf(restart) === 'running';
}

function endedText(restart: Restart): string {
  return `${referenceTo(restart)} has ${outcomeOf(restart)} already, so there is nothing to cancel.`;
}

function reapplyWarning({ metadata }: KubeObject): string[] {
  const isManaged = MANAGERS.some((key) => key in { ...metadata.labels, ...metadata.annotations });
  return isManaged
    ? ['  Helm or a GitOps tool applied it. If that tool makes it again, it starts from the beginning.']
    : [];
}
