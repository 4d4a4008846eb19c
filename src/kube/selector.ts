import type { V1LabelSelector } from '@kubernetes/client-node';
import { oncePer } from './look-up.ts';
import type { Wire } from './object.ts';

export type LabelSelector = Wire<V1LabelSelector>;

export function isEmptySelector(selector: LabelSelector | undefined): boolean {
  return Object.keys(selector?.matchLabels ?? {}).length === 0 && !selector?.matchExpressions?.length;
}

// One selector is matched against many Pods.
const entriesOf = oncePer((labels: Record<string, string>) => Object.entries(labels));
const setOf = oncePer((values: string[]) => new Set(values));

/** An empty or missing selector matches everything. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Record<string, string> = {}): boolean {
  // Not `labels[key]` alone: "constructor" is a valid label name.
  const valueOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    (!selector?.matchLabels || entriesOf(selector.matchLabels).every(([key, value]) => valueOf(key) === value)) &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const value = valueOf(key);
      if (operator === 'Exists') return value !== undefined;
      if (operator === 'DoesNotExist') return value === undefined;
      return (value !== undefined && setOf(values).has(value)) === (operator === 'In');
    })
  );
}

/** The form that `kubectl -l` and the API's labelSelector parameter take. */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator === 'Exists') return key;
      if (operator === 'DoesNotExist') return `!${key}`;
      return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    }),
  ].join(',');
}
