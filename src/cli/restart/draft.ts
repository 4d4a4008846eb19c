import type { RequestSpec } from '../../api/request.ts';
import { restartSpecFor, rolloutOrder } from '../../domain/rollout.ts';
import type { Pod } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { mustLookUp } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { targetText } from '../restart-object.ts';
import { actionOf, type Action } from '../view/model.ts';
import {
  chooseContainers,
  manifestOf,
  requestSpecOf,
  rolloutSpecOf,
  withAutomaticServing,
  type NewRestart,
  type SpecFlags,
} from './manifest.ts';
import type { Group } from './target.ts';

/** What is asked of one Pod. There is no spec for a Pod that a rollout would skip. */
export interface Step {
  pod: Pod;
  spec?: RequestSpec;
}

export interface Draft {
  manifest: NewRestart;
  /** In the order in which the Pods would be taken. */
  steps: Step[];
}

/** One command either restarts or reloads, so its first draft stands for all. */
export function actionOfAll(drafts: readonly Draft[]): Action {
  return actionOf(drafts[0]?.manifest.spec ?? {});
}

/** Reads the Pod, to check the containers' names and to see whether it has the gate. */
export async function draftRequest(name: string, flags: SpecFlags, session: Session): Promise<Draft> {
  const pod = await mustLookUp(session, { kind: 'Pod', name });
  const names = chooseContainers([pod], flags, `Pod ${name}`);
  const spec = requestSpecOf(pod, names, withAutomaticServing(flags, [pod], names));
  const marks = { respectBudgets: flags.respectBudgets, hasDefaultDrain: flags.drain === undefined && !flags.now };
  return { manifest: manifestOf(spec, session.namespace, flags.reason, marks), steps: [{ pod, spec }] };
}

export function draftRollout({ target, pods }: Group, flags: SpecFlags, namespace: string): Draft {
  const names = chooseContainers(pods, flags, targetText(target));
  const spec = rolloutSpecOf(target, names, withAutomaticServing(flags, pods, names));
  const isLast = ({ metadata }: Pod): boolean => spec.last !== undefined && matchesSelector(spec.last, metadata.labels);
  const steps = rolloutOrder(pods)
    .toSorted((a, b) => Number(isLast(a)) - Number(isLast(b)))
    .map((pod) => ({ pod, spec: restartSpecFor(spec, pod) }));
  return { manifest: manifestOf(spec, namespace, flags.reason), steps };
}
