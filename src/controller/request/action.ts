// How the controller orders an action on a running container, a check or a reload, and waits for the daemon's answer.
import { LIMIT } from '../../api/limits.ts';
import type { ActionOrder, ActionReport } from '../../api/request.ts';
import { commandDigestOf, type Action, type Way } from '../../domain/declared.ts';
import { reportOn } from '../../domain/request.ts';
import { DAEMON_TIMEOUT_SECONDS, RECONNECT_SECONDS, type Failure, type StageInput } from './input.ts';

/** The order names no instance and holds no command. The daemon finds both on the node. */
export function actionOrderFor(
  { time }: StageInput,
  identity: { action: Action; name: string; id: string },
  way: Exclude<Way, { problem: string }>,
): ActionOrder {
  return { ...identity, ...('signal' in way ? way : { commandDigest: commandDigestOf(way.command) }), orderTime: time };
}

/** The daemon's final report, or the failure if it is overdue. Undefined while it is awaited. */
export function answerTo({ status, timers, pod }: StageInput, order: ActionOrder): ActionReport | Failure | undefined {
  const report = reportOn(status, order);
  if (report && report.phase !== 'Running') return report;
  const stopwatch = `action ordered ${order.orderTime}` as const;
  timers.start(stopwatch);
  const seconds = DAEMON_TIMEOUT_SECONDS + (report ? LIMIT.commandSeconds : 0);
  const hasWaited = timers.hasLasted(stopwatch, RECONNECT_SECONDS);
  if (!timers.isPast(order.orderTime, seconds) || !hasWaited) return undefined;
  return {
    reason: 'DaemonUnavailable',
    message: `the daemon on node ${pod.spec.nodeName} did not report on the ${order.action.toLowerCase()} within ${seconds} s; check its Pod and its log`,
  };
}
