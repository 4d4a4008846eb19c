// A Pod under test. It remembers which instances have been accounted for, so that no stop can fall between two rounds.
import { LABEL, RESIZE_CONDITION } from '../../../src/api/names.ts';
import { conditionOf, succeededConditionOf } from '../../../src/domain/condition.ts';
import { containerStatusOf, isReady, podConditionOf, restartableContainers } from '../../../src/domain/pod.ts';
import { hasReleasedPod } from '../../../src/domain/request.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { until } from '../../support/cluster.ts';
import { gateOf, instancesOf } from '../../support/faults-witness.ts';
import { isReleased } from '../../support/holds.ts';
import { container } from '../../support/pods.ts';
import { uptime } from '../../support/sandbox.ts';
import { isDue } from './checks.ts';
import { IN_TIME, LATE_WORDS, persist } from './soak.ts';

const TTL_SECONDS = 120;
const identityOf = ({ metadata, status }) => `${metadata.uid} ${status.podIP}`;
const sizeOf = (pod) => JSON.stringify(restartableContainers(pod).map(({ resources }) => resources));
const isLeftAlone = (pod) => isReleased(pod) && gateOf(pod) !== 'False' && !podConditionOf(pod, RESIZE_CONDITION);

/** A handler's command, as an annotation declares it. */
export const commandOf = ({ exec }) => JSON.stringify(exec.command);

/** Says "ready" 2 s after its start, and only then passes its probe. A TCP probe costs the machine least. */
export function slowStarter(name, options?, first = ':') {
  const readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 };
  return container(name, { onStart: `${first}; sleep 2; say ready; httpd -p 8080`, readinessProbe, ...options });
}

export class Subject {
  /**
   * `traits` describes containers by name, in the words of checks.ts. A Pod that `isEvictable` is judged only as long
   * as it lives, because the kubelet then stops its containers too.
   */
  constructor(soak, box, name, { traits = {}, isEvictable = false } = {}) {
    Object.assign(this, { soak, box, name, traits, isEvictable });
  }

  static async start(soak, box, manifest, options?) {
    await box.start(manifest);
    return new Subject(soak, box, manifest.metadata.name, options).reset();
  }

  /** Takes the present instances as the starting point. */
  async reset() {
    const pod = await this.#inService();
    this.containers = restartableContainers(pod ?? { spec: { containers: [] } });
    for (const { name } of this.containers) await this.box.saw(name, 'start', { pod: this.name });
    this.#mark(pod);
    return this;
  }

  #mark(pod, instances = this.#instances()) {
    this.before = pod;
    this.since = uptime();
    this.counts = new Map([...instances].map(([name, { length }]) => [name, length]));
  }

  #instances() {
    return new Map(this.containers.map(({ name }) => [name, instancesOf(this.box, this.name, name)]));
  }

  /** The instance that ran when the round began, and those after it. */
  instances(name = 'app') {
    return instancesOf(this.box, this.name, name).slice(this.counts.get(name) - 1);
  }

  get cached() {
    return this.soak.pods.get({ namespace: this.box.namespace, name: this.name });
  }

  async #read() {
    const pod = await persist(`Pod ${this.name}`, () => this.box.get(PODS, this.name));
    return this.isEvictable && pod?.metadata.deletionTimestamp ? undefined : pod;
  }

  /** Resolves to the Pod once it is Ready, or as it is when the time is up. An evicted Pod gives undefined. */
  async #inService() {
    let pod;
    const isDone = async () => !(pod = await this.#read()) || (isReady(pod) && isLeftAlone(pod));
    await until(`${this.name} to be in service`, isDone, { ...IN_TIME, everyMs: 400 }).catch((error) =>
      this.soak.tally.fail(error.message, { namespace: this.box.namespace, status: pod?.status }),
    );
    return pod;
  }

  ask(name, containers, strategy, spec?) {
    const options = {
      name,
      strategy: { skipBackOff: true, ...strategy },
      ttlSecondsAfterFinished: TTL_SECONDS,
      ...spec,
    };
    return persist(`request ${name} to be admitted`, () => this.box.request(this.name, containers, options));
  }

  peek(name) {
    return this.soak.requests.get({ namespace: this.box.namespace, name });
  }

  /** Resolves to the request once it has let go of the Pod, and judges its verdict. */
  async ended(name, due = ['Recreated']) {
    const isOver = (request) => request && hasReleasedPod(request) && !request.metadata.labels[LABEL.active] && request;
    const request = await until(name, () => isOver(this.peek(name)), IN_TIME).catch(() => this.peek(name));
    const verdict = request && succeededConditionOf(request);
    const faults = this.soak.faultsSince(this.since);
    const where = `${this.box.namespace}/${name}`;
    this.soak.tally.judge('request', { where, verdict, due, faults, status: request?.status });
    if (!isOver(request)) throw new Error(`request ${name} did not end`);
    if (!isDue({ verdict, due, faults })) throw new Error(`request ${name} ended ${verdict.reason}`);
    return request;
  }

  async restart(name, containers, strategy, facts?) {
    await this.ask(name, containers, strategy);
    await this.judge(await this.ended(name), facts);
  }

  /** Ends a round. The containers of `request` must have been restarted, and no others. `facts` go into the records. */
  async judge(request?, facts = {}) {
    const { soak } = this;
    const states = request?.status.containerRecreateStates ?? [];
    let pod = await this.#inService();
    for (const { name } of pod ? states : []) {
      const hasSpoken = () => {
        const [, ...later] = this.instances(name);
        return later.length > 0 && (facts.wanted === undefined || later.at(-1).read !== undefined);
      };
      // One that stays silent fails the checks below.
      await until('the replacement to speak', hasSpoken, LATE_WORDS).catch(() => {});
    }
    const instances = this.#instances();
    if (this.isEvictable && !(await this.#read())) pod = undefined;
    if (!pod && !this.isEvictable) throw new Error(`Pod ${this.name} is gone`);
    if (!pod) return;

    const where = `${this.box.namespace}/${this.name} ${request?.metadata.name ?? ''}`;
    const times = soak.timesOf(pod);
    const [wasClosed, wasHeld, wasResized] = [times.closed, times.held, times.resized].map((at) => at >= this.since);
    for (const { name, lifecycle } of this.containers) {
      const [old, ...later] = instances.get(name).slice(this.counts.get(name) - 1);
      const [before, after] = [this.before, pod].map((found) => containerStatusOf(found, name).containerID);
      const faults = soak.faultsSince(this.since, pod.spec.nodeName);
      const record = { where, name, old, later, before, after, faults, ...facts };
      const state = states.find((found) => found.name === name);
      if (!state) {
        soak.tally.judge('spared', record);
        continue;
      }
      soak.tally.judge('restart', {
        askedAt: this.since,
        ...record,
        ...this.traits[name],
        state,
        hasHook: Boolean(lifecycle?.preStop),
        verdictAt: soak.verdictTimes.get(request.metadata.uid),
        backAt: wasHeld && times.back > times.held ? times.back : undefined,
        isClockOff: soak.skewedRequests.has(request.metadata.uid),
        configCurrent: conditionOf(request, 'ConfigCurrent')?.status,
      });
      soak.restarts++;
      soak.repeatedHooks += Math.max(0, old.hook.length - 1);
    }
    soak.tally.judge('pod', {
      where,
      before: identityOf(this.before),
      after: identityOf(pod),
      gate: gateOf(pod),
      isBack: isReady(pod) && isReleased(pod),
      sizes: [this.before, pod].map(sizeOf),
      wasClosed,
      wasHeld,
      wasResized,
      isRestarted: states.length > 0,
    });
    this.#mark(pod, instances);
  }
}

/** An actor for one Pod. Its last judgement shows that nothing was stopped after its request had ended. */
export const actorFor = (subject, round) => ({
  box: subject.box,
  round,
  recover: () => subject.reset(),
  finish: () => subject.judge(),
});
