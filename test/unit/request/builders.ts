import { planRequest } from '../../../src/controller/request/machine.ts';
import { fillIn } from '../../../src/webhook/request/mutation.ts';

export const START_MS = Date.parse('2030-01-01T00:00:00Z');
export const at = (seconds) => ({ wallMs: START_MS + seconds * 1000, monotonicMs: seconds * 1000 });

/** The status of instance `n` of a container. */
export function instance(n, fields = {}, name = 'app') {
  return {
    name,
    containerID: `containerd://${name}-${n}`,
    restartCount: n,
    ready: true,
    state: { running: {} },
    ...fields,
  };
}

export const exited = (n, exitCode) => instance(n, { ready: false, state: { terminated: { exitCode } } });

export function waiting(n, reason, message) {
  const lastState = { terminated: { containerID: `containerd://app-${n}`, exitCode: 1 } };
  return instance(n, { ready: false, state: { waiting: { reason, message } }, lastState });
}

export function podWith(statuses, { spec, conditions = [{ type: 'Ready', status: 'True' }], phase = 'Running' } = {}) {
  const containerStatuses = [statuses].flat();
  return {
    metadata: { name: 'web', namespace: 'default', uid: 'pod-uid' },
    spec: { nodeName: 'node', containers: containerStatuses.map(({ name }) => ({ name })), ...spec },
    status: { phase, podIPs: [{ ip: '192.0.2.1' }], conditions, containerStatuses },
  };
}

export function admitted(pod, spec = {}) {
  const metadata = {
    name: 'first',
    namespace: 'default',
    uid: 'uid',
    generation: 1,
    creationTimestamp: new Date(START_MS).toISOString(),
  };
  const draft = { metadata, spec: { podName: 'web', containers: [{ name: 'app' }], ...spec } };
  return fillIn(draft, pod, { requester: { username: 'user', groups: [] } });
}

/** One request, taken through plans. */
export class Course {
  stopwatches = {};

  constructor(pod, spec) {
    this.pod = pod;
    this.request = admitted(pod, spec);
  }

  plan(seconds, pod = this.pod, facts = {}) {
    const { request, stopwatches } = this;
    const given = {
      request,
      pod,
      stopwatches,
      forcedBehind: [],
      runningAhead: [],
      now: at(seconds),
      hasDaemon: true,
      canDrain: pod?.spec.readinessGates !== undefined,
      stallSeconds: 600,
    };
    const plan = planRequest({ ...given, ...facts });
    Object.assign(this, { pod, request: { ...request, status: plan.status }, stopwatches: plan.stopwatches });
    const verdict = plan.status.conditions?.find(({ type }) => type === 'Succeeded');
    return {
      ...plan,
      reason: verdict?.reason,
      message: verdict?.message,
      state: plan.status.containerRecreateStates?.[0],
    };
  }

  report(phase, n = 0, fields = {}) {
    const report = { name: 'app', phase, containerID: `containerd://app-${n}`, restartCount: n, ...fields };
    this.request = { ...this.request, status: { ...this.request.status, stopReports: [report] } };
    return this;
  }

  /** A course in which instance `n` was stopped at second 0. */
  static stopped(n, spec, podOptions, report) {
    const course = new Course(podWith(instance(n), podOptions), spec);
    course.plan(0);
    course.report('Stopped', n, report).plan(0);
    return course;
  }
}
