// A Pod's owner declares in its annotations how each container checks and reloads its configuration.
import { hash } from 'node:crypto';
import { LIMIT } from '../api/limits.ts';
import { ANNOTATION_PREFIX } from '../api/names.ts';
import type { ActionOrder, RequestedContainer, RequestSpec, Signal } from '../api/request.ts';
import { SIGNALS } from '../api/schema/action.ts';
import { parseJson } from '../kube/object.ts';
import type { Pod } from '../kube/resources.ts';
import { quote } from '../kube/text.ts';

export type Action = ActionOrder['action'];
export type Annotations = Readonly<Record<string, string>> | undefined;

/** How an action is carried out, or what is wrong with its annotation and how to fix that. */
export type Way = { signal: Signal } | { command: string[] } | { problem: string };

const EXPECTED: Record<Action, string> = {
  Check: 'a command as a JSON list, such as ["nginx", "-t"]',
  Reload: `${SIGNALS.join(', ')}, or a command as a JSON list, such as ["nginx", "-s", "reload"]`,
};

export function annotationKeyOf(action: Action, container: string): string {
  return ANNOTATION_PREFIX[action] + container;
}

/** Takes a signal as `kill` does: in any case, and with or without SIG. Undefined if it is not one that we send. */
export function parseSignal(text: string): Signal | undefined {
  const name = text.trim().toUpperCase();
  return SIGNALS.find((signal) => signal === name || signal === `SIG${name}`);
}

/** Undefined if nothing is declared. A blank value counts as nothing, since that is what a chart renders for "unset". */
export function declaredWay(annotations: Annotations, action: Action, container: string): Way | undefined {
  const key = annotationKeyOf(action, container);
  const value = annotations?.[key];
  if (!value?.trim()) return undefined;
  if (Buffer.byteLength(value) > LIMIT.commandBytes)
    return { problem: `the annotation ${key} is longer than ${LIMIT.commandBytes} bytes; let it call a script` };
  const signal = action === 'Reload' ? parseSignal(value) : undefined;
  if (signal) return { signal };
  const command = parseJson(value);
  if (Array.isArray(command) && command.every((word) => typeof word === 'string') && command[0]) return { command };
  return { problem: `the annotation ${key} is ${quote(value)}; it must be ${EXPECTED[action]}` };
}

/** A signal in the request comes before the Pod's annotation. */
export function reloadWayOf(
  annotations: Annotations,
  { name, reload }: Pick<RequestedContainer, 'name' | 'reload'>,
): Way | undefined {
  return reload?.signal ? { signal: reload.signal } : declaredWay(annotations, 'Reload', name);
}

export function undeclaredReload(container: string): string {
  return `no way to reload container ${container} is declared; name a signal, or put the annotation ${annotationKeyOf('Reload', container)} in the Pod template`;
}

/** The checks that a request runs. A forced one runs none. */
export function checksOf(
  spec: Pick<RequestSpec, 'containers' | 'strategy'>,
  pod: Pick<Pod, 'metadata'>,
): { name: string; way: Way }[] {
  return (spec.strategy?.forceRecreate ? [] : spec.containers).flatMap(({ name }) => {
    const way = declaredWay(pod.metadata.annotations, 'Check', name);
    return way ? { name, way } : [];
  });
}

export function commandDigestOf(command: readonly string[]): string {
  return hash('sha256', JSON.stringify(command), 'base64url');
}
