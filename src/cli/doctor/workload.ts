import { hasGate } from '../../domain/gate.ts';
import { isReady } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { about, type Finding } from './finding.ts';

/** The Pod that stands for its workload: a running one, and of those the likeliest to be warned of. */
export function sampleOf(pods: readonly Pod[]): Pod | undefined {
  const rank = (pod: Pod): number =>
    Number(pod.status?.phase !== 'Running') * 4 + Number(isReady(pod)) * 2 + Number(hasGate(pod));
  return pods.toSorted((a, b) => rank(a) - rank(b))[0];
}

export function judgeWorkload(reference: string, pods: readonly Pod[], kubectl: Session['kubectl']): Finding {
  const { ok, warn, fail } = about(reference);
  const sample = sampleOf(pods);
  if (!sample) return fail('it has no Pods to restart', `see ${kubectl`describe ${reference}`}`);
  const unready = pods.filter((pod) => !isReady(pod)).map(({ metadata }) => metadata.name);
  const ready = `${pods.length - unready.length} of ${count(pods.length, 'Pod')} ready`;
  const text = `${ready}; the checks below are of ${sample.metadata.name}`;
  if (unready.length === 0) return ok(text);
  return warn(text, `unready Pods count against --max-unavailable, so fix these or raise it: ${listSome(unready)}`);
}
