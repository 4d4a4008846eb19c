import { expect, test } from '@jest/globals';
import { adviseOnStandby } from '../../../src/domain/advice/pod.ts';
import { RunForecast } from '../../../src/domain/advice/run.ts';
import { adviseOnTraffic } from '../../../src/domain/advice/traffic.ts';
import { requestSpecFor } from '../../../src/domain/rollout.ts';
import { settleDrain } from '../../../src/webhook/request/drain.ts';
import { ago, NOW, pod } from '../../support/cli-fixtures.ts';

const readinessProbe = { tcpSocket: { port: 80 } };
const proxy = { name: 'proxy', ports: [{ name: 'http', containerPort: 80 }] };
const probed = { ...proxy, readinessProbe };
const app = { name: 'app' };
const hooked = (preStop) => ({ ...probed, lifecycle: { preStop } });
const service = (annotations = {}, name = 'web') => ({
  metadata: { name, annotations },
  spec: { selector: { app: 'web' }, ports: [{ targetPort: 'http' }] },
});
const neg = (port) => service({ 'cloud.google.com/neg-status': `{"network_endpoint_groups":{"${port}":"k8s1"}}` });
const nlb = (type) => service({ 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': type });
const keepsUnready = (clusterIP) => ({ ...service(), spec: { clusterIP, publishNotReadyAddresses: true } });
const AWS_GATE = 'target-health.elbv2.k8s.aws/k8s-shop-web';
const [AWS, GKE, NO_PROBE] = [/^an AWS load balancer/, /^a GKE load balancer/, /^no probe/];

test.each([
  ['a probed server', {}, []],
  ['a server without a probe', { containers: [proxy, { ...app, readinessProbe: { exec: {} } }] }, [NO_PROBE]],
  ["a server that its neighbour's probe goes through", { containers: [proxy, { ...app, readinessProbe }] }, []],
  ['a sidecar that serves nothing', { restarts: 'app', services: [neg(80)] }, []],
  ['a worker without a probe', { containers: [proxy], services: [] }, []],
  ['that worker, under an automation', { containers: [proxy], services: [], isUnattended: true }, [NO_PROBE]],
  ['a Service that keeps unready Pods', { services: [keepsUnready('192.0.2.1')] }, [/publishNotReadyAddresses/]],
  ['such a Service that is headless', { services: [keepsUnready('None')] }, []],
  ["AWS's gate", { gate: AWS_GATE }, [AWS]],
  ["AWS's gate, with a longer drain", { gate: AWS_GATE, drain: 30 }, []],
  ['an NLB that targets Pods', { services: [nlb('ip')] }, [AWS]],
  ['an NLB that targets nodes', { services: [nlb('instance')] }, []],
  ["GKE's gate", { gate: 'cloud.google.com/load-balancer-neg-ready', drain: 30 }, [GKE]],
  ['a group of Pods', { services: [neg(80)] }, [GKE]],
  ['a group of nodes', { services: [neg(0)] }, []],
  ['the annotation that GKE gives every Service', { services: [service({ 'cloud.google.com/neg': '{}' })] }, []],
  ['a sleep hook', { services: [neg(80)], containers: [hooked({ sleep: { seconds: 9 } })] }, [GKE]],
  [
    'a hook that runs sleep',
    { services: [neg(80)], containers: [hooked({ exec: { command: ['sh', '-c', 'sleep 9'] } })] },
    [GKE],
  ],
  [
    'a hook that does more',
    { services: [neg(80)], containers: [hooked({ exec: { command: ['sh', '-c', 'rm /ok; sleep 9'] } })] },
    [],
  ],
])('the advice on %s', (_, facts, expected) => {
  const { containers = [probed, app], restarts = 'proxy', services = [service()], gate, drain, isUnattended } = facts;
  const target = pod('a', { spec: { containers, readinessGates: gate && [{ conditionType: gate }] } });
  const spec = { containers: [{ name: restarts }], strategy: { unreadyGracePeriodSeconds: drain } };
  const messages = [...adviseOnTraffic(spec, target, services, isUnattended)].map(({ message }) => message);
  expect(messages).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  ['has never been ready', { started: 30, unready: 32 }, true],
  ['has not been probed yet', { started: 5, unready: 7 }, false],
  ['was ready once', { started: 300, unready: 20 }, false],
  ['crashes', { unready: 300 }, false],
])('a container that %s', (_, { started, unready }, isStandby) => {
  const state = started ? { running: { startedAt: ago(started) } } : { waiting: {} };
  const target = pod('a', { containers: ['proxy'], statuses: { proxy: { ready: false, state } } });
  target.status.conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: ago(unready) }];
  expect(adviseOnStandby([probed], target, NOW).map(({ code }) => code)).toEqual(isStandby ? ['UnreadyByDesign'] : []);
});

test('--now on a workload drains no Pod, and --drain 0 takes each out without a wait', () => {
  const now = { forceRecreate: true, terminationGracePeriodSeconds: 0 };
  for (const gate of [true, false]) {
    const strategyOf = (strategy) => requestSpecFor({ containers: [app], strategy }, pod('a', { gate })).strategy;
    expect(strategyOf({ ...now, unreadyGracePeriodSeconds: 0 })).toStrictEqual(now);
    expect(strategyOf({ unreadyGracePeriodSeconds: 0 })).toEqual({ unreadyGracePeriodSeconds: 0 });
  }
});

test.each([
  ['may be held', { canHold: true }, []],
  ['has the gate', { gate: true }, []],
  ['has neither', {}, ['CannotDrain']],
  ['has neither, and no Service', { services: [] }, []],
  ['has neither, and no Service, but a drain was asked for', { services: [], drain: 3 }, ['CannotDrain']],
])('a run whose Pod %s', (_, { canHold = false, gate, services = [service()], drain }, codes) => {
  const spec = { selector: {}, containers: [proxy], strategy: { unreadyGracePeriodSeconds: drain } };
  const forecast = new RunForecast(spec, { budgets: [], services }, canHold);
  forecast.add(pod('a', { gate, containers: ['proxy'], spec: { containers: [probed] } }), true, NOW, false);
  expect([...forecast.advice(1)].map(({ code }) => code)).toEqual(codes);
});

function settle(pages, holdPods = true) {
  const request = { metadata: { annotations: { 'crr-operator.dev/default-drain': 'true' } }, spec: {} };
  const context = { client: { pages }, holdPods, ownNamespace: 'crr-system' };
  return settleDrain(request, { pod: pod(), policies: [], waitsForOthers: async () => false }, context);
}

test('a Pod whose Services cannot be read is drained', async () => {
  const fail = () => {
    throw new Error('forbidden');
  };
  expect(await settle(fail)).toEqual({ seconds: 5, advice: [] });
  expect(await settle(fail, false)).toMatchObject({ seconds: undefined, advice: [{ code: 'CannotDrain' }] });
});

test('of very many Services that select the Pod only a few are read, and the Pod is drained', async () => {
  let read = 0;
  async function* pages() {
    while (++read < 100_000) yield { items: [service({}, `web-${read}`)] };
  }
  expect((await settle(pages)).seconds).toBe(5);
  expect(read).toBeLessThan(20);
});
