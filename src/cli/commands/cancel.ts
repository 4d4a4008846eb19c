import { LABEL } from '../../api/names.ts';
import { hasDrainFinalizer, isClaim } from '../../domain/request.ts';
import { containerRecordsOf } from '../../domain/stage.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring, isConflict } from '../../kube/errors.ts';
import { controllerOf, type KubeObject } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import { explain } from '../cluster/failure.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { findObject, listRuns, lookUp } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import { formatReference, isBareName, kindNamed, OWN_KINDS } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { listRequestsOf } from '../progress/follow.ts';
import { resourceOf } from '../restart-object.ts';
import type { Verb } from '../verb.ts';
import { ACTIONS, type OwnObject, type RequestView, type RestartView } from '../view/model.ts';
import { requestView } from '../view/request.ts';
import { isRunning, viewOf } from '../view/view.ts';

export const cancelVerb: Verb = {
  name: 'cancel',
  usage: '(crr/NAME | crro/NAME | crra/NAME)...',
  description: 'Call restarts or reloads off: do nothing more, and put the Pods back in service',
  help: `
Examples:
  kubectl crr cancel crro/web-x7k2p
  kubectl crr cancel crr/web-0-djn4n crr/api-0-hzj2x

  # The runs that an automation has under way
  kubectl crr cancel crra/web

A stop that has begun is finished. The object is deleted, and leaves the
history with it. A restart that has ended is left alone.`,
  takes: { kinds: OWN_KINDS, isActive: true },
  run: async (words, _, connect, io) => cancel(words, await connect(), io),
};

const MAX_ATTEMPTS = 5;

/** These labels and annotations show that Helm or a GitOps tool applies the object, and would create it again. */
const MANAGERS = [
  'kustomize.toolkit.fluxcd.io/name',
  'meta.helm.sh/release-name',
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/instance',
];

async function cancel(words: string[], session: Session, io: Invocation): Promise<ExitCode> {
  // Read every name first, so that a typo cancels nothing.
  const views = await inParallel(referencesIn(words), async (reference) => viewOf(await findOnly(reference, session)));
  const restarts = new Map<string, RestartView>();
  for (const view of views) {
    const { reference } = view;
    const named = view.kind === 'Automation' ? (await listRuns(session, view)).filter(isRunning) : [view];
    for (const restart of named) restarts.set(restart.uid, restart);
    if (named.length > 0) continue;
    io.stdout.line(`${reference} has no run under way. Hold its next ones: ${session.kubectl`crr pause ${reference}`}`);
  }

  let code: ExitCode = EXIT.succeeded;
  for (const restart of restarts.values()) {
    try {
      for (const text of await cancelOne(restart, session)) io.stdout.line(text);
    } catch (error) {
      const cause = explain(error).message;
      io.stderr.line({ text: 'error: ', style: 'red' }, `${restart.reference} may still be running: ${cause}`);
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

/** Refuses a bare name that several kinds have. To take the first, as other commands do, could cancel the wrong one. */
async function findOnly(words: string[], session: Session): Promise<OwnObject> {
  const object = await findObject(words, OWN_KINDS, session);
  if (!isBareName(words)) return object;
  const { name } = object.metadata;
  const references = OWN_KINDS.map((kind) => ({ kind, name }));
  const found = await inParallel(references, (reference) => lookUp(session, reference).catch(ignoring(403)));
  const choices = references.filter((_, index) => found[index]).map(formatReference);
  if (choices.length < 2) return object;
  throw new CliError(`${quote(name)} names several objects`, `Write one of: ${choices.join(', ')}.`);
}

async function cancelOne(first: RestartView, { client, kubectl }: Session): Promise<string[]> {
  const runningRequests = async (): Promise<RequestView[]> =>
    (await listRequestsOf(client, first)).map(requestView).filter(isRunning);
  const before = isRunning(first) ? await runningRequests() : [];
  const view = await deleteIfRunning(client, first);
  const { reference, object } = view;
  if (!isRunning(view)) return [`${reference} has ${view.outcome} already, so there is nothing to cancel.`];

  const { labels = {} } = object.metadata;
  const owner = controllerOf(object)?.name;
  if (view.kind === 'Request') {
    const note = owner && labels[LABEL.rolloutUid] ? [`  Its rollout, crro/${owner}, counts the Pod as failed.`] : [];
    return [`${reference} cancelled.`, aftermathOf(view), ...note, ...reapplyWarning(object)];
  }
  // The garbage collector deletes the requests too, but when it is busy a draining Pod would be stopped meanwhile.
  const deleted = await deleteAll(client, [...before, ...(await runningRequests())]);
  const goesOn = `  ${view.subject} goes on replacing its Pods by itself. Go back: ${kubectl`rollout undo ${view.subject}`}`;
  const hold = `  crra/${owner} can start another run. Hold it: ${kubectl`crr pause crra/${owner ?? ''}`}`;
  return [
    `${reference} cancelled, with ${view.result}.`,
    ...deleted.map(aftermathOf),
    ...(view.object.status?.replacedAt === undefined ? [] : [goesOn]),
    ...(owner && labels[LABEL.automationUid] ? [hold] : []),
    ...reapplyWarning(object),
  ];
}

/** It tries every request, once, before it throws for those that are left. */
async function deleteAll(client: KubeClient, requests: readonly RequestView[]): Promise<RequestView[]> {
  const failures: string[] = [];
  const deleted = await inParallel([...new Map(requests.map((view) => [view.uid, view])).values()], (request) =>
    deleteIfRunning(client, request).catch((error: unknown) => {
      failures.push(`${request.reference} (${explain(error).message})`);
      return request;
    }),
  );
  if (failures.length > 0) throw new CliError(`it was deleted, but not ${listSome(failures)}`);
  return deleted;
}

/** Resolves to the restart as it was when it was deleted, or when it turned out to have ended. */
async function deleteIfRunning<T extends RestartView>(client: KubeClient, first: T): Promise<T> {
  const resource = resourceOf(first.object);
  let view = first;
  for (let attempt = 1; isRunning(view); attempt++) {
    const { metadata } = view.object;
    const { uid, resourceVersion } = metadata;
    try {
      // A rollout of many Pods changes all the time. Cancelling it matters more than an exact report.
      await client.delete(resource, metadata, attempt < MAX_ATTEMPTS ? { uid, resourceVersion } : { uid });
      break;
    } catch (error) {
      if (!isConflict(error)) throw error;
      const current = await client.get(resource, metadata);
      if (current?.metadata.uid !== uid) break;
      view = viewOf(current) as T;
    }
  }
  return view;
}

/** What became of the request's containers, and of its drain. */
function aftermathOf({ object: request, subject, action, lastSeen }: RequestView): string {
  if (action === ACTIONS.reload) return `  ${subject}: ${lastSeen.text}.`;
  const groups = Object.groupBy(containerRecordsOf(request), ({ state, report }) => {
    if (state.isKilled || report?.phase === 'Stopped') return 'stopped';
    // The daemon claims a stop by writing to the request, so it cannot begin one after the deletion.
    return isClaim(report) ? 'stopping' : 'spared';
  });
  const names = (group: keyof typeof groups): string | undefined =>
    groups[group]?.map(({ spec }) => spec.name).join(', ');
  const drain = groups.stopping ? 'the drain ends after that' : 'the drain ends';
  const parts = [
    groups.stopped && `${names('stopped')} had been stopped already`,
    groups.spared && `${names('spared')} will not be stopped`,
    groups.stopping && `the stop of ${names('stopping')} has begun and will be finished`,
    hasDrainFinalizer(request) && drain,
  ];
  return `  ${subject}: ${parts.filter(Boolean).join('; ')}.`;
}

export function isManaged({ metadata }: KubeObject): boolean {
  return MANAGERS.some((key) => key in { ...metadata.labels, ...metadata.annotations });
}

function reapplyWarning(object: KubeObject): string[] {
  return isManaged(object)
    ? ['  Helm or a GitOps tool applied it. If that tool makes it again, it starts from the beginning.']
    : [];
}
