// A message keeps the fields that it names apart from its words, because each reader knows a field by another name.
import type { AutomationSpec } from '../../api/automation.ts';
import { STRATEGY_ROWS } from '../../api/strategy.ts';

type Part = string | { field: string };
export type Message = Part | Part[];

export interface Naming {
  /** An automation has a rollout's fields under `spec.rollout`. */
  isAutomation?: boolean;
  /** The plugin's user wrote flags, not YAML. */
  withFlags?: boolean;
}

const AUTOMATION_FIELDS = { onConfigChange: 1, schedule: 1, window: 1, suspend: 1, historyLimit: 1, rollout: 1 };

const FLAGS = new Map([
  ...STRATEGY_ROWS.map(([name, { flag }]): [string, string] => [`spec.strategy.${name}`, flag]),
  ['spec.onConfigChange.replacePods', '--replace-pods'],
  ['spec.maxUnavailable', '--max-unavailable'],
  ['spec.nodeSelector', '--node-selector'],
  ['spec.last', '--last'],
  ['spec.pauseAfter', '--pause-after'],
  ['spec.intervalSeconds', '--interval'],
  ['spec.activeDeadlineSeconds', '--deadline'],
  ['spec.canarySeconds', '--canary'],
  ['spec.ttlSecondsAfterFinished', '--ttl'],
]);

/** Builds a message, as in say`raise ${{ field: 'spec.maxUnavailable' }}`. Give a field's path in a request or rollout. */
export function say(words: TemplateStringsArray, ...values: (Message | number)[]): Message {
  const parts = words.flatMap((text, index) => [text, values[index] ?? []].flat());
  return parts.map((part) => (typeof part === 'number' ? String(part) : part));
}

export function fieldPath(field: string, { isAutomation }: Naming): string {
  const [root, key = '', ...rest] = field.split('.');
  const isOwn = root !== 'spec' || key in (AUTOMATION_FIELDS satisfies Record<keyof AutomationSpec, number>);
  return isAutomation && !isOwn ? ['spec.rollout', key, ...rest].join('.') : field;
}

export function textOf(message: Message, naming: Naming = {}): string {
  if (typeof message === 'string') return message;
  if (Array.isArray(message)) return message.map((part) => textOf(part, naming)).join('');
  const flag = naming.withFlags && FLAGS.get(message.field);
  return fieldPath(message.field, naming) + (flag ? ` (${flag})` : '');
}

/** A Pod may have thousands of containers, so a message names only the first ones. */
const MAX_NAMES_SHOWN = 12;

export function listNames(names: Iterable<string>): string {
  const all = [...names];
  return all.slice(0, MAX_NAMES_SHOWN).join(', ') + (all.length > MAX_NAMES_SHOWN ? ', …' : '');
}

/** Keeps a set small. By default it keeps one name more than `listNames` shows, so that the list ends in "…". */
export function addUpTo(set: Set<string>, name: string, size: number = MAX_NAMES_SHOWN + 1): void {
  if (set.size < size) set.add(name);
}
