// The tables of the limits that src/api names. Those of single fields are in the tables of fields.
import { AUTOMATION_LIMIT, LIMIT } from '../../src/api/limits.ts';
import { count, table } from './markdown.ts';

const kiB = (bytes: number): string => `${bytes / 1024} KiB`;

const ADMISSION = [
  [
    'A new request as JSON, with the hooks that it copies from the Pod',
    kiB(LIMIT.requestBytes),
    'Shorten its labels and annotations. Move a long hook into a script',
  ],
  [
    'A new rollout, or any automation, as JSON',
    kiB(LIMIT.rolloutBytes),
    'Shorten its selector, labels and annotations',
  ],
  [
    'Unfinished requests for one Pod',
    `${LIMIT.unfinishedRequestsPerPod}, and ${LIMIT.extraForcedRequestsPerPod} more that are forced and not a rollout's`,
    'Wait, or delete some. A rollout counts that Pod as failed',
  ],
  ['Containers in a request or a rollout', count(LIMIT.containers), 'Use several'],
  ['Pods in a rollout', count(LIMIT.rolloutPods), 'Use several rollouts with selectors'],
  ["Names in a rollout's `podNames`", count(LIMIT.podNames), 'Use a selector'],
  ["A rollout's `selector` and `last`, each as JSON", `${count(LIMIT.selectorLength)} characters`, 'Shorten it'],
  ['An annotation that declares a check or a reload', kiB(LIMIT.commandBytes), 'Let it call a script'],
  ['The reason', `${count(LIMIT.reasonLength)} characters`, 'Shorten it'],
];

const AUTOMATIONS = [
  ['Sources that one automation follows', count(AUTOMATION_LIMIT.sources)],
  ['Keys that its containers name one by one', count(AUTOMATION_LIMIT.namedKeys)],
  ['Workloads that own the Pods of its selector', count(AUTOMATION_LIMIT.workloads)],
  ['Its spec as JSON', kiB(AUTOMATION_LIMIT.specLength)],
  ['Automations in one namespace', count(AUTOMATION_LIMIT.perNamespace)],
];

export function limitBlocks(): [string, string][] {
  return [
    ['limits of admission', table(['What', 'Limit', 'Remedy'], ADMISSION)],
    ['limits of automations', table(['What', 'Limit'], AUTOMATIONS)],
  ];
}
