import { kubectlFor } from '../../src/cli/cluster/session.ts';
import { Invocation } from '../../src/cli/invocation.ts';
import { Printer } from '../../src/cli/terminal/printer.ts';

export const NOW = Date.parse('2030-01-01T12:00:00Z');

export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();

export const kubectl = kubectlFor({ namespace: 'shop' });

function metadata(name, more = {}) {
  return { name, namespace: 'shop', uid: `uid-${name}`, resourceVersion: '1', creationTimestamp: ago(60), ...more };
}

export function pod(name = 'web-0', { containers = ['app'], sidecars = [], gate = false, ready = true, ...more } = {}) {
  const running = (container) => ({
    name: container,
    containerID: `containerd://${container}`,
    restartCount: 0,
    state: { running: { startedAt: ago(30) } },
    ...more.statuses?.[container],
  });
  return {
    metadata: metadata(name, { labels: { app: 'web' }, ...more.metadata }),
    spec: {
      nodeName: 'node-1',
      containers: containers.map((container) => ({ name: container })),
      initContainers: sidecars.map((container) => ({ name: container, restartPolicy: 'Always' })),
      readinessGates: gate ? [{ conditionType: 'KruisePodReady' }] : undefined,
      ...more.spec,
    },
    status: {
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }, ...(more.conditions ?? [])],
      containerStatuses: containers.map(running),
      initContainerStatuses: sidecars.map(running),
    },
  };
}

/** A status whose Succeeded condition has this reason. */
export function verdict(status, reason, message = '') {
  const isOver = status !== 'Unknown';
  return {
    phase: isOver ? 'Completed' : 'Recreating',
    startTime: ago(60),
    completionTime: isOver ? ago(48) : undefined,
    conditions: [{ type: 'Succeeded', status, reason, message }],
  };
}

export function request(status, { name = 'web-0-abcde', podName = 'web-0', containers = ['app'], ...more } = {}) {
  return {
    metadata: metadata(name, { ...more, labels: { 'crr.apps.kruise.io/pod-uid': `uid-${podName}`, ...more.labels } }),
    spec: { podName, containers: containers.map((container) => ({ name: container })) },
    status,
  };
}

export function rollout(status, { name = 'web', spec = {}, generation = 1 } = {}) {
  return {
    metadata: metadata(name, { generation }),
    spec: { targetRef: { kind: 'Deployment', name: 'web' }, containers: [{ name: 'app' }], ...spec },
    status: status && { observedGeneration: 1, total: 3, succeeded: 0, ...status },
  };
}

/** `conditions` maps each type to its status, reason and message. */
export function automation(conditions = {}, { name = 'web', spec = {}, status = {}, generation = 1 } = {}) {
  const listed = Object.entries(conditions).map(([type, [value, reason, message = '']]) => ({
    type,
    status: value,
    reason,
    message,
  }));
  return {
    metadata: metadata(name, { generation, uid: `uid-crra-${name}` }),
    spec: { rollout: { targetRef: { kind: 'Deployment', name: 'web' } }, onConfigChange: {}, ...spec },
    status: { observedGeneration: 1, conditions: listed, ...status },
  };
}

/** A request of the rollout that `rollout()` makes. */
export function child(podName, status, more = {}) {
  return request(status, {
    name: `web-${podName}`,
    podName,
    labels: { 'crr-operator.dev/rollout-uid': 'uid-web' },
    ...more,
  });
}

export function sink(traits = {}) {
  const target = { text: '', write: (text) => (target.text += text), ...traits };
  return target;
}

export function textOfLines(lines) {
  const target = sink();
  new Printer(target, {}).lines(lines);
  return target.text;
}

export function invocation() {
  const [stdout, stderr] = [sink(), sink()];
  return { io: new Invocation(new Printer(stdout, {}), new Printer(stderr, {})), stdout, stderr };
}
