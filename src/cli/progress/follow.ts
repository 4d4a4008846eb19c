import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { isCompleted } from '../../domain/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import { explain } from '../cluster/failure.ts';
import { CliError } from '../exit.ts';
import { resourceOf, type Restart } from '../restart-object.ts';
import { actionOf, type RestartView } from '../view/model.ts';
import { isRunning, viewOf } from '../view/view.ts';
import type { Display } from './display.ts';

export interface Ending {
  /** As it was last seen. */
  view: RestartView;
  cause: 'verdict' | 'deleted' | 'stopped' | 'locked out';
  error?: unknown;
}

/** An API server that is starting refuses everyone for a moment. With the informer's back-off, this is 10 to 20 s. */
export const MAX_REFUSALS = 9;

/** A rollout's requests only add detail, so a caller who may not list them goes without. */
export async function listRequestsOf(client: KubeClient, { requestsQuery }: RestartView): Promise<RecreateRequest[]> {
  return requestsQuery ? client.list(REQUESTS, requestsQuery).catch(() => []) : [];
}

/** Shows the restart's progress until it has a verdict, is deleted, or `signal` stops the waiting. */
export async function follow(
  client: KubeClient,
  first: RestartView,
  display: Omit<Display, 'close'>,
  signal: AbortSignal,
): Promise<Ending> {
  let restart: Restart = first.object;
  const requests = new Map<string, RecreateRequest>();
  const currentView = (): RestartView => viewOf(restart, [...requests.values()]);
  const show = (): void => display.show(currentView().progress);
  const ending = Promise.withResolvers<Omit<Ending, 'view'>>();
  const end = (cause: Ending['cause'], error?: unknown): void => ending.resolve({ cause, error });

  let dueShow: NodeJS.Immediate | undefined;
  const parts = new Informer(client, REQUESTS, { ...first.requestsQuery, onError: () => {} });
  parts.onChange((current, previous) => {
    if (current) requests.set(current.metadata.uid, current);
    // A completed request keeps its row when its TTL deletes it.
    else if (previous && !isCompleted(previous)) requests.delete(previous.metadata.uid);
    // Each redraw goes through all the requests, so draw once for a whole page or chunk of changes.
    dueShow ??= setImmediate(() => {
      dueShow = undefined;
      show();
    });
  });

  const whole = watchOne(client, restart, display.note, (error) => end('locked out', error));
  let hasVerdict = !isRunning(first);
  whole.onChange((current) => {
    // One chunk of the watch may hold the verdict and the start of the next run.
    if (hasVerdict) return;
    if (current?.metadata.uid !== first.uid) return end('deleted');
    restart = current;
    hasVerdict = !isRunning(viewOf(restart));
    if (hasVerdict) end('verdict');
    else show();
  });

  if (hasVerdict) end('verdict');
  else if (signal.aborted) end('stopped');
  else {
    signal.addEventListener('abort', () => end('stopped'), { once: true });
    show();
    void whole.start();
    if (first.requestsQuery) void parts.start();
  }
  const result = await ending.promise;
  whole.stop();
  parts.stop();
  clearImmediate(dueShow);

  // The two watches are not in step, and the last frame should agree with the verdict.
  if (result.cause === 'verdict') {
    for (const request of await listRequestsOf(client, first)) requests.set(request.metadata.uid, request);
  }
  show();
  return { ...result, view: currentView() };
}

/** Reads the object after each failed attempt to watch it, so that the right to get it is enough. */
function watchOne(
  client: KubeClient,
  first: Restart,
  note: Display['note'],
  onLockedOut: (error: unknown) => void,
): Informer<Restart> {
  const { namespace, name, resourceVersion } = first.metadata;
  let refusals = 0;
  let isLost = false;

  async function read(watchError: unknown): Promise<void> {
    try {
      const current = await client.get(resourceOf(first), first.metadata);
      refusals = 0;
      found();
      if (current?.metadata.uid === first.metadata.uid) informer.observe(current);
      // Report the deletion only if the watch is refused. A watch that reconnects still delivers the verdict first.
      else if (hasStatus(watchError, 403, 404, 405)) informer.remove(first.metadata);
    } catch (error) {
      const isRefusal = hasStatus(error, 401, 403) || error instanceof CliError;
      if (isRefusal && ++refusals >= MAX_REFUSALS) return onLockedOut(error);
      if (!isLost) note(`Lost sight of the ${actionOf(first.spec).name}, and trying again: ${explain(error).message}`);
      isLost = true;
    }
  }

  function found(): void {
    if (isLost) note('Connected again.');
    isLost = false;
  }

  const informer = new Informer(client, resourceOf(first), {
    namespace,
    fieldSelector: `metadata.name=${name}`,
    resourceVersion,
    onError: (error) => void read(error),
  });
  informer.put(first);
  informer.onChange(found);
  return informer;
}
