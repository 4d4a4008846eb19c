// Start here. The commands print views, and only this folder knows how each kind says what it is doing.
import type { Automation } from '../../api/automation.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { Rollout } from '../../api/rollout.ts';
import type { Restart } from '../restart-object.ts';
import { automationView } from './automation.ts';
import type { OwnObject, RestartView, View } from './model.ts';
import { requestView } from './request.ts';
import { rolloutView } from './rollout.ts';

/** A rollout's `requests` add a row for each Pod, and their warnings. Those of other runs are ignored. */
export function viewOf(object: Restart, requests?: readonly RecreateRequest[]): RestartView;
export function viewOf(object: OwnObject): View;
export function viewOf(object: OwnObject, requests: readonly RecreateRequest[] = []): View {
  if ('rollout' in object.spec) return automationView(object as Automation);
  return 'podName' in object.spec ? requestView(object as RecreateRequest) : rolloutView(object as Rollout, requests);
}

export function isRunning({ outcome }: View): boolean {
  return outcome === 'running';
}

export function latestFirst(a: View, b: View): number {
  return b.startMs - a.startMs;
}
