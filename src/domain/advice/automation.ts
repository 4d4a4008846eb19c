import type { AutomationSpec } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { named } from '../../kube/object.ts';
import { workloadOf } from '../../kube/owners.ts';
import type { Pod, Service, Workload } from '../../kube/resources.ts';
import { sendsTrafficTo } from '../../kube/services.ts';
import { canBeJudged, followedReadersOf, followedUsesOf, readersOf, type FollowedUse } from '../automation.ts';
import { sourceKeyOf } from '../config.ts';
import { declaredWay, reloadWayOf } from '../declared.ts';
import { alwaysComesBack, containerStatusOf, isLive, restartableContainers } from '../pod.ts';
import { canBeSignalled, isReload } from '../reload.ts';
import { canSpareOnlyReplica, isReplaceable, mayReplace, NOT_REPLACEABLE, obstacleToReplacing } from '../replace.ts';
import { advise, type Advice } from './advice.ts';
import { addUpTo, listNames, say } from './message.ts';

const SET_IF_NEEDED = say`set ${{ field: 'spec.onConfigChange.replacePods' }} to IfNeeded`;
const NO_PRE_STOP = advise(
  'NoPreStop',
  'a Pod that is replaced gets SIGTERM while its Service still sends it requests',
  'unless the program serves on for a moment, give it a preStop sleep of 5 s',
);
const IGNORES_BUDGETS = advise(
  'IgnoresBudgets',
  'a PodDisruptionBudget has no room now, but a run that replaces Pods does not wait for that',
  "the workload's update strategy sets how many may be down",
);

/** Whether a change to what the container reads in this way would reload it, if no policy forbids that. */
export function reloadOutlookOf(
  { rollout }: AutomationSpec,
  pod: Pod,
  { container: name, isInFolder }: FollowedUse,
): { reloads: boolean; lacksSignals: boolean } {
  const way = reloadWayOf(pod.metadata.annotations, named(rollout.containers, name) ?? { name });
  const lacksSignals = way !== undefined && 'signal' in way && !canBeSignalled(containerStatusOf(pod, name));
  return { reloads: way !== undefined && isInFolder === true && !lacksSignals, lacksSignals };
}

/** Learns, from one look at each Pod, which containers an automation would restart or reload. What it keeps is bounded. */
export class Coverage {
  readonly #spec: AutomationSpec;
  readonly #following = new Set<string>();
  readonly #reloading = new Set<string>();
  readonly #restarting = new Set<string>();
  readonly #lackingSignals = new Set<string>();
  readonly #mayNotComeBack = new Set<string>();
  readonly #readByInitContainers = new Set<string>();
  readonly #checkedWithSubPath = new Set<string>();
  readonly #services: readonly Service[];
  readonly #canSpareOnlyReplica: boolean;
  /** Why some Pods could not be replaced. */
  #obstacle: string | undefined;
  #hasPreStop = false;
  /** Whether a change would replace a Pod that a Service sends requests to, however many replicas there are. */
  #replacesServingPod = false;
  #skippedPod: string | undefined;
  podCount = 0;

  constructor(spec: AutomationSpec, workload?: Workload, services: readonly Service[] = []) {
    this.#services = services;
    this.#spec = spec;
    this.#canSpareOnlyReplica = workload !== undefined && canSpareOnlyReplica(workload);
    this.#obstacle = workload && obstacleToReplacing(workload);
  }

  /** The containers that some run would reload. */
  get reloaded(): RolloutSpec['containers'] {
    const { containers = [] } = this.#spec.rollout;
    return isReload({ containers }) ? containers : [...this.#reloading].map((name) => ({ name, reload: {} }));
  }

  /** The containers that some run would restart, although they are running. Without reloads, that is all of them. */
  restarted(mayReload: boolean): RolloutSpec['containers'] {
    const { rollout, schedule, onConfigChange } = this.#spec;
    const isForAll = !mayReload || onConfigChange?.also?.length || (schedule && !isReload(rollout));
    const { reloaded } = this;
    const names = rollout.containers?.map(({ name }) => name) ?? [...this.#following];
    return names
      .filter((name) => isForAll || this.#restarting.has(name) || !named(reloaded, name))
      .map((name) => ({ name }));
  }

  add(pod: Pod): void {
    if (!isLive(pod)) return;
    this.podCount++;
    this.#hasPreStop ||= pod.spec.containers.some(({ lifecycle }) => lifecycle?.preStop);
    const uses = followedUsesOf(this.#spec, pod);
    const isRendered = uses.some((use) => use.obstacle === 'InitContainer' && canBeJudged(use));
    if (this.#spec.onConfigChange?.replacePods === 'Always' || (isRendered && mayReplace(this.#spec)))
      this.#replacesServingPod ||= this.#services.some((service) => sendsTrafficTo(service, pod));
    for (const use of uses) {
      if (use.obstacle === 'InitContainer') addUpTo(this.#readByInitContainers, sourceKeyOf(use));
      else if (use.obstacle) addUpTo(this.#mayNotComeBack, use.container);
      else this.#follow(pod, use);
    }
    if (!isReplaceable(this.#spec.rollout.targetRef ?? workloadOf(pod))) this.#obstacle = NOT_REPLACEABLE;
    else if (mayReplace(this.#spec) && this.#readByInitContainers.size > 0) {
      for (const { container, obstacle, sharedVolumes } of followedReadersOf(this.#spec, readersOf(pod)))
        if (!obstacle && sharedVolumes.length > 0) addUpTo(this.#following, container, LIMIT.containers);
    }
    for (const container of restartableContainers(pod)) {
      const isNamed = named(this.#spec.rollout.containers, container.name);
      if (isNamed && !alwaysComesBack(pod, container)) addUpTo(this.#mayNotComeBack, container.name);
    }
    if (this.#mayNotComeBack.size > 0) this.#skippedPod ??= pod.metadata.name;
  }

  #follow(pod: Pod, use: FollowedUse): void {
    const name = use.container;
    const { reloads, lacksSignals } = reloadOutlookOf(this.#spec, pod, use);
    if (lacksSignals) addUpTo(this.#lackingSignals, name);
    if (use.volume && !use.isInFolder && declaredWay(pod.metadata.annotations, 'Check', name))
      addUpTo(this.#checkedWithSubPath, name);
    addUpTo(this.#following, name, LIMIT.containers);
    addUpTo(reloads ? this.#reloading : this.#restarting, name, LIMIT.containers);
  }

  /** What holds for the automation, of a warning about its runs. */
  revise(
    warning: Pick<Advice, 'message' | 'remedy'> & Partial<Advice>,
  ): Pick<Advice, 'message' | 'remedy'> | undefined {
    const isAlways = this.#spec.onConfigChange?.replacePods === 'Always';
    const replaces = mayReplace(this.#spec) && !this.#obstacle && (isAlways || this.#canSpareOnlyReplica);
    if (warning.code === 'WaitsForBudget' && replaces && !this.#spec.schedule)
      return this.#canSpareOnlyReplica ? undefined : IGNORES_BUDGETS;
    if (warning.code !== 'LastReadyPod' || !this.#canSpareOnlyReplica || this.#spec.schedule) return warning;
    if (!mayReplace(this.#spec)) return { ...warning, remedy: say`to avoid that, ${SET_IF_NEEDED}, or add a replica` };
    return this.#hasPreStop || this.#replacesServingPod ? undefined : NO_PRE_STOP;
  }

  *advice(): Generator<Advice> {
    const { onConfigChange, rollout } = this.#spec;
    if (onConfigChange && !onConfigChange.also?.length && this.podCount > 0 && this.#following.size === 0) {
      const which = rollout.containers ? 'none of the named containers' : 'no container that can be restarted';
      const message = `no change will restart anything yet, as ${which} uses a ConfigMap or Secret that is not ignored`;
      const remedy = say`for one that is read through the API, set ${{ field: 'spec.onConfigChange.also' }}`;
      yield advise('FollowsNothing', message, remedy);
    }
    if (this.#lackingSignals.size > 0) {
      const message = `a change will restart ${listNames(this.#lackingSignals)}, because the node's runtime cannot send a signal`;
      yield advise('CannotSignal', message, 'declare a reload command instead');
    }
    if (this.#checkedWithSubPath.size > 0) {
      const message = `the check of ${listNames(this.#checkedWithSubPath)} cannot see a change to a file that is mounted with subPath, so a bad one would pass`;
      yield advise('CheckCannotSee', message, 'mount the folder instead');
    }
    if (this.#replacesServingPod && !this.#hasPreStop && !this.#obstacle) yield NO_PRE_STOP;
    if (this.#mayNotComeBack.size > 0) {
      const message = `${listNames(this.#mayNotComeBack)} will never be restarted in Pods such as ${this.#skippedPod}, where the kubelet might not start it again`;
      yield advise('SkipsContainer', message, 'replace those Pods instead');
    }
    if (mayReplace(this.#spec) && this.#obstacle)
      yield advise('CannotReplace', `containers are restarted in place, where that serves, because ${this.#obstacle}`);
    if (this.#readByInitContainers.size > 0 && (!mayReplace(this.#spec) || this.#obstacle)) {
      const message = `a restart in place does not run init containers again, so they will miss changes to ${listNames(this.#readByInitContainers)}`;
      yield advise(
        'NeedsNewPod',
        message,
        this.#obstacle ? 'replace the Pods for those' : say`to replace the Pods for those, ${SET_IF_NEEDED}`,
      );
    }
  }
}
