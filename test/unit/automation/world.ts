// One automation, taken through plans. The test plays the sources, the Pods and the rollouts' controller.
import { sourceNeedsOf } from '../../../src/controller/automation/needs.ts';
import { planAutomation } from '../../../src/controller/automation/plan.ts';
import { readingOf } from '../../../src/controller/automation/reading.ts';
import { conditionOf } from '../../../src/domain/condition.ts';
import { sourceKeyOf } from '../../../src/domain/config.ts';
import { timestamp } from '../../../src/kube/time.ts';

export const START_MS = Date.parse('2030-01-01T00:00:00Z');
export const timeAt = (seconds) => timestamp(START_MS + seconds * 1000);
const copy = (value) => JSON.parse(JSON.stringify(value));

export const variable = (name, key, optional?) => ({
  name: 'V',
  valueFrom: { configMapKeyRef: { name, key, optional } },
});

/** Made and started at this second. */
export function podAt(name, seconds, containers, spec = {}) {
  const state = { running: { startedAt: timeAt(seconds) } };
  return {
    metadata: {
      name,
      uid: `${name}-uid`,
      creationTimestamp: timeAt(seconds),
      ownerReferences: [{ uid: 'set', controller: true }],
    },
    spec: { nodeName: 'node', containers, ...spec },
    status: { containerStatuses: containers.map((one) => ({ name: one.name, containerID: 'id', ready: true, state })) },
  };
}

export class World {
  sources = new Map();
  rollouts = [];
  events = [];
  version = 1;
  hmacKey = 'key';

  constructor(spec = {}, containers = [{ name: 'app', env: [variable('web', 'v')] }], podSpec = {}) {
    this.pods = [podAt('web-0', -3600, containers, podSpec)];
    const annotations = { 'crr-operator.dev/requested-by': 'user' };
    this.automation = {
      metadata: {
        name: 'web',
        namespace: 'default',
        uid: 'uid',
        generation: 1,
        creationTimestamp: timeAt(0),
        annotations,
      },
      spec: { rollout: { targetRef: { kind: 'Deployment', name: 'web' } }, onConfigChange: {}, ...spec },
      status: { observedGeneration: -1 },
    };
    this.put('ConfigMap web', { v: '1' });
  }

  put(key, data, binaryData?) {
    this.sources.set(key, { metadata: { resourceVersion: String(++this.version) }, data, binaryData });
    return this;
  }

  /** A watch tells of the source's present version at this second. */
  announce(key, seconds) {
    this.sources.get(key).announcedMs = START_MS + seconds * 1000;
    return this;
  }

  edit(spec) {
    this.automation.metadata.generation++;
    Object.assign(this.automation.spec, spec);
    return this;
  }

  /** One plan, its status write and its rollout. The rollout is not noted in the status until the next plan. */
  plan(seconds, facts = {}) {
    const { automation, pods, rollouts } = this;
    const { needs } = sourceNeedsOf(automation.spec, pods);
    const read = (need) => ({
      ...readingOf(need, 'default', this.sources.get(sourceKeyOf(need)), this.hmacKey),
      announcedMs: this.sources.get(sourceKeyOf(need))?.announcedMs,
    });
    const plan = planAutomation({
      automation,
      pods,
      needs,
      readings: new Map(needs.map((need) => [sourceKeyOf(need), read(need)])),
      creationVersionOf: (pod) => pod.creationVersion,
      rollouts,
      openRequestsOf: () => [],
      live: { workload: undefined },
      whyNoRoomFor: () => undefined,
      stallSeconds: 600,
      now: { wallMs: START_MS + seconds * 1000, monotonicMs: seconds * 1000 },
      ...facts,
    });
    automation.status = copy(plan.status);
    this.events.push(...plan.events.map(({ reason }) => reason));
    this.rollouts = [
      ...rollouts.filter((one) => !plan.toDelete.includes(one)),
      ...(plan.toCreate ? [plan.toCreate] : []),
    ];
    return { ...plan, progress: conditionOf(plan, 'Progressing').reason, ready: conditionOf(plan, 'Ready') };
  }

  /** Plans at each of these seconds, and returns the last plan. */
  run(...seconds) {
    return seconds.map((second) => this.plan(second)).at(-1);
  }

  end(seconds, isSuccess = true) {
    const verdict = isSuccess
      ? { status: 'True', reason: 'Recreated' }
      : { status: 'False', reason: 'ReplacementFailed' };
    const conditions = [{ type: 'Succeeded', message: 'the message', ...verdict }];
    this.rollouts.at(-1).status = { phase: 'Completed', completionTime: timeAt(seconds), conditions };
    return this;
  }

  get reasons() {
    return this.rollouts.map(({ metadata }) => metadata.annotations['crr-operator.dev/reason']);
  }
}
