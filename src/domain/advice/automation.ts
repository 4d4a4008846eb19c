import type { AutomationSpec } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import { named } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';
import { followedUsesOf } from '../automation.ts';
import { sourceKeyOf } from '../config.ts';
import { alwaysComesBack, isLive, restartableContainers } from '../pod.ts';
import { advise, type Advice } from './advice.ts';
import { addUpTo, listNames, say } from './message.ts';

/** Learns, from one look at each Pod, which containers an automation would restart. What it keeps is bounded. */
export class Coverage {
  readonly #spec: AutomationSpec;
  readonly #following = new Set<string>();
  readonly #mayNotComeBack = new Set<string>();
  readonly #readByInitContainers = new Set<string>();
  #skippedPod: string | undefined;
  podCount = 0;

  constructor(spec: AutomationSpec) {
    this.#spec = spec;
  }

  /** The containers that some run could restart. */
  get containers(): { name: string }[] {
    return this.#spec.rollout.containers ?? [...this.#following].map((name) => ({ name }));
  }

  add(pod: Pod): void {
    if (!isLive(pod)) return;
    this.podCount++;
    for (const use of followedUsesOf(this.#spec, pod)) {
      if (use.obstacle === 'InitContainer') addUpTo(this.#readByInitContainers, sourceKeyOf(use));
      else if (use.obstacle) addUpTo(this.#mayNotComeBack, use.container);
      else addUpTo(this.#following, use.container, LIMIT.containers);
    }
    for (const container of restartableContainers(pod)) {
      const isNamed = named(this.#spec.rollout.containers, container.name);
      if (isNamed && !alwaysComesBack(pod, container)) addUpTo(this.#mayNotComeBack, container.name);
    }
    if (this.#mayNotComeBack.size > 0) this.#skippedPod ??= pod.metadata.name;
  }

  *advice(): Generator<Advice> {
    const { onConfigChange, rollout } = this.#spec;
    if (onConfigChange && !onConfigChange.also?.length && this.podCount > 0 && this.#following.size === 0) {
      const which = rollout.containers ? 'none of the named containers' : 'no container that can be restarted';
      const message = `no change will restart anything yet, as ${which} uses a ConfigMap or Secret that is not ignored`;
      const remedy = say`for one that is read through the API, set ${{ field: 'spec.onConfigChange.also' }}`;
      yield advise('FollowsNothing', message, remedy);
    }
    if (this.#mayNotComeBack.size > 0) {
      const message = `${listNames(this.#mayNotComeBack)} will never be restarted in Pods such as ${this.#skippedPod}, where the kubelet might not start it again`;
      yield advise('SkipsContainer', message, 'replace those Pods instead');
    }
    if (this.#readByInitContainers.size > 0) {
      const message = `a restart in place does not run init containers again, so they will miss changes to ${listNames(this.#readByInitContainers)}`;
      yield advise('NeedsNewPod', message, 'replace the Pods for those');
    }
  }
}
