// One automation, taken through plans. The test plays the sources, the Pods and the rollouts' controller.
import { ANNOTATION } from '../../../src/api/names.ts';
import { sourceNeedsOf } from '../../../src/controller/automation/needs.ts';
import { planAutomation } from '../../../src/controller/automation/plan.ts';
import { readingOf } from '../../../src/controller/automation/reading.ts';
import { parsePodKey } from '../../../src/controller/cache/pod-key.ts';
import { specForPodOf } from '../../../src/controller/staleness/due-containers.ts';
import { PodRecords } from '../../../src/controller/staleness/records.ts';
import { workloadKeyOf } from '../../../src/domain/automation.ts';
import { conditionOf } from '../../../src/domain/condition.ts';
import { sourceKeyOf } from '../../../src/domain/config.ts';
import { followedPodOf } from '../../../src/domain/staleness/followed-pod.ts';
import { timestamp } from '../../../src/kube/time.ts';

export const START_MS = Date.parse('2030-01-01T00:00:00Z');
export const timeAt = (seconds) => timestamp(START_MS + seconds * 1000);
const copy = (value) => JSON.parse(JSON.stringify(value));

export const variable = (name, key, optional?) => ({
  name: 'V',
  valueFrom: { configMapKeyRef: { name, key, optional } },
});
export const APP = [{ name: 'app', env: [variable('web', 'v')] }];

/** Made and started at this second. */
export function podAt(name, seconds, containers = APP, spec = {}, owner = 'web') {
  const state = { running: { startedAt: timeAt(seconds) } };
  const statusOf = (one) => ({ name: one.name, containerID: 'id-0', restartCount: 0, ready: true, state });
  return {
    metadata: {
      name,
      namespace: 'default',
      uid: `${name}-uid`,
      creationTimestamp: timeAt(seconds),
      annotations: {},
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name: owner, uid: owner, controller: true }],
    },
    spec: { nodeName: 'node', containers, ...spec },
    status: { containerStatuses: containers.map(statusOf), conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** The kubelet starts the container's next instance, after the last has exited with this code. */
export function startAgain(pod, seconds, name = 'app', exitCode = 0) {
  const status = pod.status.containerStatuses.find((one) => one.name === name);
  status.containerID = `id-${++status.restartCount}`;
  status.lastState = { terminated: { exitCode, finishedAt: timeAt(seconds) } };
  status.state = { running: { startedAt: timeAt(seconds) } };
}

/** A request finds the container's files current at this second, and restarts it. */
export function restart(pod, seconds, name = 'app') {
  const { annotations } = pod.metadata;
  const { restartCount } = pod.status.containerStatuses.find((one) => one.name === name);
  const checks = JSON.parse(annotations[ANNOTATION.configChecked] ?? '{}');
  annotations[ANNOTATION.configChecked] = JSON.stringify({
    ...checks,
    [name]: { time: timeAt(seconds), restartCount },
  });
  startAgain(pod, seconds, name);
}

export class World {
  sources = new Map();
  /** Those of the namespace that are terminating, or not the target's. */
  otherPods = [];
  rollouts = [];
  events = [];
  /** Those of the first Pod that its annotations do not reflect yet. */
  requests = [];
  version = 1;
  hmacKey = 'key';
  /** How the Pods of every workload stand to its template. */
  template = { state: 'Observed' };
  /** Of the latest plan. */
  seconds;
  /** By rollout: when it was made, and who was due then. */
  #starts = new Map();
  #requestsOf = (uid) => (uid === this.pods[0].metadata.uid ? this.requests : []);
  #records = new PodRecords(
    {
      pods: { onChange() {} },
      podsIn: () => [...this.pods, ...this.otherPods],
      requestsOfPod: (key) => this.#requestsOf(parsePodKey(key).uid),
    },
    {},
  );

  constructor(spec = {}, containers = APP, podSpec = {}) {
    this.pods = [podAt('web-0', -3600, containers, podSpec)];
    this.automation = {
      metadata: {
        name: 'web',
        namespace: 'default',
        uid: 'uid',
        generation: 1,
        creationTimestamp: timeAt(0),
        annotations: { [ANNOTATION.requestedBy]: 'user' },
      },
      spec: { rollout: { targetRef: { kind: 'StatefulSet', name: 'web' } }, onConfigChange: {}, ...spec },
      status: { observedGeneration: -1 },
    };
    this.put('ConfigMap web', { v: '1' });
  }

  /** The write is dated by the next plan. What is there before the first plan is older than the Pods. */
  put(key, data, binaryData?) {
    const metadata = { resourceVersion: String(++this.version), creationTimestamp: timeAt(-7200) };
    this.sources.set(key, { metadata, data, binaryData, unreadWrites: (this.sources.get(key)?.unreadWrites ?? 0) + 1 });
    return this.seconds === undefined ? this.written(key, -7200) : this;
  }

  /** Dates the source's last write. */
  written(key, seconds) {
    this.sources.get(key).metadata.managedFields = [{ time: timeAt(seconds), fieldsV1: { 'f:data': {} } }];
    return this;
  }

  edit(spec) {
    this.automation.metadata.generation++;
    Object.assign(this.automation.spec, spec);
    return this;
  }

  trigger(value) {
    this.automation.metadata.annotations[ANNOTATION.trigger] = value;
    return this;
  }

  /** One plan and its writes. A new rollout is not noted in the status until the next plan. */
  plan(seconds, facts = {}) {
    const { automation, rollouts } = this;
    this.seconds = seconds;
    const pods = this.pods.map(followedPodOf);
    const { needs, excess } = sourceNeedsOf(automation.spec, pods);
    const input = {
      automation,
      problem: excess && { reason: 'LimitExceeded', message: excess },
      pods,
      needs,
      readings: new Map(needs.map((need) => [sourceKeyOf(need), this.#read(need)])),
      rollouts,
      templates: new Map(),
      refusals: new Map(),
      knowledgeOf: (pod) => this.#knowledgeOf(pod),
      requestsOf: (pod) => this.#requestsOf(pod.metadata.uid),
      obstacleToRun: () => undefined,
      now: this.#now(),
      ...facts,
    };
    let plan = planAutomation(input);
    while (plan.toRead.length > 0) {
      for (const owner of plan.toRead) input.templates.set(workloadKeyOf(owner), this.template);
      plan = planAutomation(input);
    }
    automation.status = copy(plan.status);
    for (const [pod, record] of plan.records) if (record) pod.metadata.annotations[ANNOTATION.configRecord] = record;
    this.events.push(...plan.events.map(({ reason }) => reason));
    this.rollouts = [...rollouts.filter((one) => !plan.toDelete.includes(one)), ...[plan.toCreate ?? []].flat()];
    if (plan.toCreate) this.#starts.set(plan.toCreate, { seconds, stale: plan.status.staleContainers ?? [] });
    const [progressing, ready, current] = ['Progressing', 'Ready', 'Current'].map((type) => conditionOf(plan, type));
    return { ...plan, progress: progressing.reason, ready, current };
  }

  /** Plans at each of these seconds, and returns the last plan. */
  run(...seconds) {
    return seconds.map((second) => this.plan(second)).at(-1);
  }

  /** The latest run succeeds. It has restarted its containers as it began. */
  end(seconds) {
    const rollout = this.rollouts.at(-1);
    const { seconds: startSeconds, stale } = this.#starts.get(rollout);
    for (const pod of this.pods) {
      for (const { name } of rollout.spec.containers) {
        const isStale = stale.some((one) => one.pod === pod.metadata.name && one.container === name);
        if (isStale || rollout.spec.cause.scheduleTime) restart(pod, startSeconds, name);
      }
    }
    return this.complete(seconds, 'Recreated', { succeeded: 1 });
  }

  /** The latest run fails at the first Pod. It is for the test to say what became of that Pod. */
  fail(seconds, reason = 'ReplacementFailed') {
    return this.complete(seconds, reason, { failed: 1, failures: [{ pod: 'web-0', reason, message: 'the message' }] });
  }

  complete(seconds, reason, fields, rollout = this.rollouts.at(-1)) {
    const status = reason === 'Recreated' ? 'True' : 'False';
    rollout.status = {
      phase: 'Completed',
      startTime: timeAt(this.#starts.get(rollout)?.seconds ?? seconds),
      completionTime: timeAt(seconds),
      conditions: [{ type: 'Succeeded', status, reason, message: 'the message' }],
      ...fields,
    };
    return this;
  }

  /** What the latest run would restart now, as POD/CONTAINER, with these other automations in its namespace. */
  async due(...others) {
    if (this.rollouts.length === 0) return [];
    const context = {
      caches: { automationByUid: () => this.automation, automationsIn: () => [this.automation, ...others] },
      plannedAutomations: new Set([this.automation.metadata.uid]),
      clock: { now: () => this.#now() },
      records: { of: (pod) => this.#knowledgeOf(pod) },
    };
    const specFor = await specForPodOf(context, this.rollouts.at(-1));
    return this.pods.flatMap((pod) => specFor(pod).containers.map(({ name }) => `${pod.metadata.name}/${name}`));
  }

  get stale() {
    return (this.automation.status.staleContainers ?? []).map((one) => `${one.pod}/${one.container} ${one.reason}`);
  }

  get reasons() {
    return this.rollouts.map(({ metadata }) => metadata.annotations[ANNOTATION.reason]);
  }

  #now() {
    return { wallMs: START_MS + this.seconds * 1000, monotonicMs: this.seconds * 1000 };
  }

  #knowledgeOf(pod) {
    return { ...this.#records.of(pod), creationVersion: pod.metadata.creationVersion };
  }

  #read(need) {
    const source = this.sources.get(sourceKeyOf(need));
    if (source && !source.metadata.managedFields) this.written(sourceKeyOf(need), this.seconds);
    const reading = readingOf(need, 'default', source, this.hmacKey);
    const isNext = source?.unreadWrites === 1;
    if (source) source.unreadWrites = 0;
    return reading.state === 'Followed' ? { ...reading, isNext } : reading;
  }
}

/** An automation whose one key was changed at second 10. Its run is due at second 15. */
export function changed(spec?, podCount = 1) {
  const world = new World(spec);
  world.pods = Array.from({ length: podCount }, (_, index) => podAt(`web-${index}`, -3600));
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10);
  return world;
}
