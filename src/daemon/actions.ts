// Checks and reloads. An order never holds a command: that comes from the annotations that the Pod was created with.
import { LIMIT } from '../api/limits.ts';
import type { ActionOrder, ActionReport } from '../api/request.ts';
import { SIGNALS } from '../api/schema/action.ts';
import { annotationKeyOf, commandDigestOf, declaredWay } from '../domain/declared.ts';
import { isCompletedOrDeleted, reportOn } from '../domain/request.ts';
import { quote } from '../kube/text.ts';
import type { Logger } from '../process/log.ts';
import type { NodeContext, Work } from './job.ts';
import type { CachedRequest } from './orders.ts';
import {
  execProblemOf,
  exitWithin,
  instancesOf,
  RETRY_MS,
  RuntimeUnreachable,
  SignalUnsupported,
  type Runtime,
} from './runtime.ts';
import { sleep } from './sleep.ts';

type Outcome = Omit<ActionReport, 'name' | 'action' | 'id'>;

/** The first claim, and one more after a crash or a lost answer. */
const MAX_ATTEMPTS = 2;
/** The kubelet reports an exit late. Without this look, a reload with no minStartedSeconds would miss that it was fatal. */
const EXIT_WATCH_MS = 1000;

const failed = (message: string): Outcome => ({ phase: 'Failed', message });

export function actionsOf(context: NodeContext, request: CachedRequest): Work[] {
  return (request.status?.actionOrders ?? [])
    .filter((order) => isOpen(request, order))
    .map((order) => ({ key: `${order.action} ${order.name}`, run: (log) => perform(context, request, order, log) }));
}

function isOpen(request: CachedRequest | undefined, order: ActionOrder): boolean {
  if (!request || isCompletedOrDeleted(request)) return false;
  const { name, action, id } = order;
  const isListed = request.status?.actionOrders?.some(
    (one) => one.name === name && one.action === action && one.id === id,
  );
  return isListed === true && (reportOn(request.status, order)?.phase ?? 'Running') === 'Running';
}

async function perform(context: NodeContext, request: CachedRequest, order: ActionOrder, log: Logger): Promise<void> {
  const { name, action, id } = order;
  let claim: Outcome | undefined;
  /** The write is conditional on the request's version, so a withdrawn order is never claimed. */
  const report = (outcome: Outcome): Promise<boolean> =>
    context.reporter.update(request, log, (latest) => {
      const others = latest.status?.actionReports?.filter((one) => one.name !== name || one.action !== action) ?? [];
      const own = { ...claim, ...outcome, name, action, id };
      return isOpen(latest, order) ? { actionReports: [...others, own] } : undefined;
    });
  try {
    const outcome = await attempt(context.runtime, request, order, (running) => report((claim = running))).catch(
      refused,
    );
    if (outcome && (await report(outcome)))
      log.info({ container: name, action, outcome: outcome.phase }, 'action ended');
  } catch {
    // The order is still open, so the dispatcher starts it again.
    await sleep(RETRY_MS);
  }
}

/** The runtime's error message is not shown, because it may quote the command's output. */
function refused(error: unknown): Outcome {
  if (error instanceof RuntimeUnreachable) throw error;
  if (error instanceof SignalUnsupported) return { phase: 'Unsupported', message: error.message };
  return failed('the runtime could not carry it out; if it is a command, see whether the container may execute it');
}

async function attempt(
  runtime: Runtime,
  request: CachedRequest,
  order: ActionOrder,
  claim: (running: Outcome) => Promise<boolean>,
): Promise<Outcome | undefined> {
  const earlier = reportOn(request.status, order);
  const instance = (await instancesOf(runtime, request, order.name)).find(({ state }) => state === 'running');
  if (earlier && order.action === 'Reload' && earlier.containerID !== instance?.id)
    return { ...earlier, ...failed('it exited during the reload') };
  if (!instance) return { phase: 'NotRunning' };
  const attempts = (earlier?.attempts ?? 0) + 1;
  if (attempts > MAX_ATTEMPTS)
    return { ...earlier, ...failed('the daemon or the runtime was interrupted twice, so the outcome is unknown') };

  const act = await prepare(runtime, order, instance.id);
  if (typeof act !== 'function') return act;
  const { id: containerID, restartCount } = instance;
  if (!(await claim({ phase: 'Running', containerID, restartCount, attempts }))) return undefined;
  const outcome = await act().catch(refused);
  if (outcome.phase === 'Unsupported' || (order.action === 'Check' && outcome.phase === 'Succeeded')) return outcome;
  const exited =
    (await exitWithin(runtime, containerID, EXIT_WATCH_MS)) ??
    (await runtime.inspect(containerID, { isExact: true }).catch(() => undefined));
  if (exited?.state !== 'exited') return outcome;
  // A check that was cut short by its container's exit says nothing about the configuration.
  if (order.action === 'Check') return { phase: 'NotRunning' };
  return failed(`it exited with code ${exited.exitCode ?? 'unknown'} after ${order.signal ?? 'the reload command'}`);
}

/** What the order allows to be done to the instance, or why it allows nothing. */
async function prepare(
  runtime: Runtime,
  { action, name, signal, commandDigest }: ActionOrder,
  containerID: string,
): Promise<(() => Promise<Outcome>) | Outcome> {
  if (signal) {
    if (!SIGNALS.includes(signal)) return failed(`${quote(signal)} is not a signal that reloads`);
    return () => runtime.signal(containerID, signal).then(() => ({ phase: 'Succeeded' }));
  }
  const way = declaredWay(await runtime.podAnnotations(containerID), action, name);
  if (way && 'command' in way && commandDigestOf(way.command) === commandDigest)
    return () => run(runtime, containerID, way.command);
  return failed(
    `the command in the annotation ${annotationKeyOf(action, name)} was not run, because the Pod was not created with it; set it in the Pod template, which replaces the Pod`,
  );
}

async function run(runtime: Runtime, containerID: string, command: string[]): Promise<Outcome> {
  const subject = `the command ${quote(command[0] ?? '')}`;
  // The runtime kills a command whose caller has gone.
  const [over, timeout] = [new AbortController(), new AbortController()];
  void sleep(LIMIT.commandSeconds * 1000, over.signal).then(() => timeout.abort());
  try {
    const exitCode = await runtime.exec(containerID, command, timeout.signal, LIMIT.commandSeconds + 1);
    return exitCode === 0 ? { phase: 'Succeeded' } : failed(`${subject} exited with code ${exitCode}`);
  } catch (error) {
    if (timeout.signal.aborted)
      return failed(`${subject} was killed after ${LIMIT.commandSeconds} s: it hangs, or prints without end`);
    const problem = execProblemOf(error, command);
    if (problem) return failed(problem);
    throw error;
  } finally {
    over.abort();
  }
}
