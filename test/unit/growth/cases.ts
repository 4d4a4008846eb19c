// Objects whose lists are as long as a tenant likes. Each case builds them with `n` entries, and returns the work to count.
import { LABEL, READINESS_GATE } from '../../../src/api/names.ts';
import { podCompactor } from '../../../src/controller/cache/pods.ts';
import { trimPod } from '../../../src/controller/cache/trim-pod.ts';
import { trimRequest } from '../../../src/controller/cache/trim-request.ts';
import { planGate } from '../../../src/controller/pod/gate.ts';
import { factsOf } from '../../../src/controller/rollout/pod-facts.ts';
import { Timers } from '../../../src/controller/timers.ts';
import { Coverage } from '../../../src/domain/advice/automation.ts';
import { adviseOnPod } from '../../../src/domain/advice/pod.ts';
import { isFitToServe } from '../../../src/domain/gate.ts';
import { matchesSelector } from '../../../src/kube/selector.ts';
import { mutatePod } from '../../../src/webhook/pod-gate.ts';
import { violationsOf } from '../../../src/webhook/policy/rules.ts';
import { podMismatches, restartProblems } from '../../../src/webhook/request/problems.ts';
import { reviewOf } from '../../../src/webhook/review.ts';
import { podAt, timeAt, variable, World } from '../automation/world.ts';
import { admitted, at, Course, instance, podWith } from '../request/builders.ts';

export const many = (n, make) => Array.from({ length: n }, (_, index) => make(index));
const names = (n, prefix) => many(n, (index) => `${prefix}${100_000 + index}`);
const entries = (n, value) => Object.fromEntries(names(n, 'k').map((key) => [key, value]));

/** Half of its containers are sidecars. */
function crowdedPod(n, fields = { env: [variable('web', 'v')] }) {
  const containers = names(n / 2, 'c').map((name) => ({ name, ...fields }));
  const initContainers = names(n / 2, 's').map((name) => ({ name, restartPolicy: 'Always', ...fields }));
  const pod = podAt('web', -3600, containers, { initContainers });
  pod.status.initContainerStatuses = podAt('web', -3600, initContainers).status.containerStatuses;
  return pod;
}

/** The last sidecars, which a search finds latest. Their number grows too, and reaches the limit of 64. */
const lastSidecars = (pod, n) => pod.spec.initContainers.slice(-Math.min(64, n / 32)).map(({ name }) => ({ name }));

/** Container app mounts `n` files, of keys other than the ones that container other mounts. */
function podWithKeys(n, keyCount) {
  const [kept, changed] = [names(keyCount, 'a'), names(keyCount, 'b')];
  const volume = (name, keys) => ({
    name,
    configMap: { name: 'web', items: keys.map((key, index) => ({ key, path: `p${index}` })) },
  });
  const files = many(n, (index) => kept[index % keyCount]);
  const containers = ['app', 'other'].map((name) => ({ name, volumeMounts: [{ name, mountPath: '/config' }] }));
  return { containers, volumes: [volume('app', files), volume('other', changed)], kept, changed };
}

export const CASES = {
  'an automation that sees many keys change'(n) {
    const { containers, volumes, kept, changed } = podWithKeys(n, Math.min(500, n / 4));
    const data = (value) =>
      Object.fromEntries([...kept.map((key) => [key, '']), ...changed.map((key) => [key, value])]);
    const world = new World({}, containers, { volumes }).put('ConfigMap web', data('old'));
    world.plan(0);
    world.put('ConfigMap web', data('new'));
    return () => world.run(10, 20).toCreate;
  },
  'an automation over many Pods'(n) {
    const world = new World();
    world.pods = many(n, (index) => podAt(`web-${100_000 + index}`, -3600));
    world.plan(0);
    return () => world.put('ConfigMap web', { v: '2' }).run(10, 20, 21).status.runs;
  },
  'an automation over many workloads that have all had a run'(n) {
    const world = new World({ rollout: { selector: {} } });
    world.pods = names(n / 8, 'w').map((name) => podAt(`${name}-0`, -3600, undefined, {}, name));
    world.plan(0);
    world.automation.status.workloads = world.pods.map(({ metadata }, index) => {
      const workload = metadata.ownerReferences[0];
      const labels = { [LABEL.automationRun]: String(index + 1) };
      world.rollouts.push({ metadata: { name: workload.name, labels }, spec: { cause: { workload } } });
      world.complete(1, 'Recreated');
      return { workload, rollout: workload.name };
    });
    world.automation.status.runs = world.rollouts.length;
    return () => world.put('ConfigMap web', { v: '2' }).run(100, 110, 111).toCreate;
  },
  'an automation over a Pod with many containers'(n) {
    const pod = crowdedPod(n);
    const world = new World({ rollout: { containers: lastSidecars(pod, n) } });
    world.pods = [pod];
    world.plan(0);
    world.put('ConfigMap web', { v: '2' });
    return () => world.run(10, 20).toCreate;
  },
  'the admission of such an automation'(n) {
    const [pod, coverage] = [crowdedPod(n), new Coverage({ rollout: {}, onConfigChange: {} })];
    return () => (coverage.add(pod), coverage.restarted(true)[0]);
  },
  'the admission of a request for many of many containers'(n) {
    const pod = crowdedPod(n);
    const spec = { containers: lastSidecars(pod, n) };
    const policy = { metadata: { name: 'p' }, spec: { rules: { protectedContainers: ['x*'], allowJobs: false } } };
    return () => [
      restartProblems(spec, pod),
      podMismatches(admitted(pod, spec), pod),
      [...adviseOnPod(spec, pod, 0)],
      violationsOf(policy, { spec, pod }),
    ];
  },
  // Each sidecar's order names those before it, so here the number of chosen ones stays at the limit.
  'the plan of such a request'(n) {
    const pod = crowdedPod(n, {});
    const course = new Course(pod, { containers: lastSidecars(pod, Infinity) });
    return () => course.plan(0).status.stopOrders;
  },
  'a rollout over such a Pod, and its canary'(n) {
    const pod = crowdedPod(n);
    const spec = { containers: lastSidecars(pod, n), cause: { scheduleTime: timeAt(0) } };
    return () => factsOf(() => spec, pod);
  },
  'a Pod with many readiness gates, conditions and holders of our gate'(n) {
    const types = names(n / 2, 'g');
    const holders = many(n / 2, (index) => ({ userAgent: 'ContainerRecreateRequest', key: `r${index}` }));
    const conditions = [
      { type: 'Ready', status: 'False', reason: 'ReadinessGatesNotReady' },
      ...types.map((type) => ({ type, status: 'True' })),
      { type: READINESS_GATE, status: 'False', message: JSON.stringify(holders) },
    ];
    const readinessGates = [...types, ...many(n / 2, () => READINESS_GATE)].map((conditionType) => ({ conditionType }));
    const pod = podWith(instance(0), { spec: { readinessGates }, conditions });
    return () => isFitToServe(pod) && isFitToServe(trimPod(pod)) && planGate(pod, [], new Timers(at(0)));
  },
  'long selectors, and many Pods'(n) {
    const selectors = [
      { matchLabels: entries(n, 'v') },
      { matchExpressions: [{ key: 'app', operator: 'NotIn', values: names(n, 'v') }] },
    ];
    const pods = many(n / 4, () => ({ app: 'web' }));
    return () => selectors.flatMap((selector) => pods.filter((labels) => matchesSelector(selector, labels)))[0];
  },
  'a Pod and a request with many labels, owners, finalizers, ports and variables'(n) {
    const ports = many(n, (index) => ({ containerPort: index + 1 }));
    const lifecycle = { preStop: { httpGet: { port: 1 } } };
    const containers = [{ name: 'app', ports, lifecycle, env: names(n, 'k').map((key) => variable('web', key)) }];
    const pod = podWith(instance(0), { spec: { containers } });
    const metadata = { labels: entries(n, ''), ownerReferences: many(n, () => ({})), finalizers: names(n, 'f') };
    Object.assign(pod.metadata, metadata);
    return () => {
      const request = admitted(pod);
      return [
        reviewOf({ object: pod }, mutatePod({ object: pod })),
        podCompactor()(pod),
        [...adviseOnPod(request.spec, pod, 0)],
        podMismatches(request, pod),
        trimRequest({ ...request, metadata }),
      ];
    };
  },
};
