// The dashboard's queries and the chart's alerts, in a real Prometheus.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { createAutomation } from '../support/automations.ts';
import { OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
import { createMap, editMap, follow, idleAfter, OF_SET, QUICK, reader, untilReason } from '../support/followed.ts';
import { podsOf } from '../support/operator.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { installPrometheus, testRules, withPrometheus } from '../support/prometheus.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox, scenario } from '../support/scenario.ts';
import { createRollout, finished, startWorkload } from '../support/workloads.ts';

const dashboard = JSON.parse(readFileSync('charts/crr-operator/dashboards/crr-operator.json', 'utf8'));
const POLL = { everyMs: 1000 };

beforeAll(installPrometheus);

/** A panel's series since `start`, each as its labels and the numbers in it. It fills in variables as Grafana does. */
async function seriesOf(api, { targets: [{ expr, instant }] }, start, namespace) {
  const query = expr
    .replaceAll('$__rate_interval', '2m')
    .replaceAll('$__range', '10m')
    .replaceAll('$namespace', namespace);
  const { result } = await (instant
    ? api('query', { query })
    : api('query_range', { query, start, end: Date.now() / 1000, step: 1 }));
  return result.map(({ metric, value, values = [value] }) => ({
    labels: metric,
    numbers: values.map(([, text]) => Number(text)).filter(Number.isFinite),
  }));
}

async function checkDashboard(api, start, namespace) {
  const shown = {};
  for (const panel of dashboard.panels) {
    // Many series exist at 0 from the start, which would prove little. Only the queue may never be caught above it.
    const isData = (number) => number > 0 || panel.title === 'Work queue';
    const probe = async () => {
      const series = await seriesOf(api, panel, start, namespace);
      return series.some(({ numbers }) => numbers.some(isData)) && series;
    };
    shown[panel.title] = (await until(`data in "${panel.title}"`, probe, POLL)).map(({ labels }) => labels);
    const legend = /\{\{(\w+)\}\}/.exec(panel.targets[0].legendFormat ?? '')?.[1];
    expect(shown[panel.title].filter((labels) => legend && !labels[legend])).toEqual([]);
  }
  return shown;
}

/** An automation's change waits until Prometheus has seen it, and then runs. */
async function followChange(api, box) {
  await box.kubectl(['create', 'configmap', 'auto', '--from-literal=setting=old']);
  await startWorkload(
    box,
    'Deployment',
    pod('auto', [container('reader', { envFrom: [{ configMapRef: { name: 'auto' } }] })]),
    1,
  );
  const rollout = { targetRef: { kind: 'Deployment', name: 'auto' } };
  await createAutomation(box, { rollout, onConfigChange: { settleSeconds: 3600 } });
  await box.until(AUTOMATIONS, 'web', 'its source', ({ status }) => status.sources?.length > 0);
  await box.kubectl(['patch', 'configmap', 'auto', '-p', '{"data": {"setting": "new"}}']);
  const query = 'crr_automation_oldest_pending_seconds > 0';
  await until('a scrape of the waiting change', async () => (await api('query', { query })).result[0], POLL);
  await box.patch(AUTOMATIONS, 'web', { spec: { onConfigChange: { settleSeconds: 0 } } });
  await box.saw('reader', 'term');
}

/** `shop` has a rollout that succeeds. `bank` has a request and a rollout that fail. */
async function restartAndFail(api, shop, bank) {
  const lifecycle = execHook(`${awaitSignal('go')}; exit 1`);
  const template = pod('web', [container('app', { lifecycle })], { terminationGracePeriodSeconds: 200 });
  await Promise.all([
    startWorkload(shop, 'Deployment', template, 1),
    startWorkload(bank, 'Deployment', pod('web', [container('app')]), 1),
    bank.start(pod('single', [container('app')])),
  ]);
  const scraped = async (query) => (await api('query', { query })).result;
  const isUp = async () => {
    const { activeTargets } = await api('targets');
    return activeTargets.length > 1 && activeTargets.every(({ health }) => health === 'up');
  };
  await until('a scrape of every Pod', isUp, POLL);

  await createRollout(shop);
  await shop.saw('app', 'hook');
  const stopping = 'sum(crr_daemon_jobs) > 0 and sum(crr_active_requests) > 0';
  await until('a scrape during the stop', async () => (await scraped(stopping))[0], POLL);
  shop.signal('go');

  await bank.restart('single', ['app']);
  const tooSlow = { activeDeadlineSeconds: 3, strategy: { minStartedSeconds: 3 } };
  await createRollout(bank, tooSlow);
  expect((await bank.restart('single', ['app'], tooSlow)).verdict.reason).toBe('DeadlineExceeded');
  expect((await finished(bank)).verdict.reason).toBe('DeadlineExceeded');
  expect((await finished(shop)).verdict.reason).toBe('Recreated');
  await bank.event('web', 'ContainerRolloutFailed');
  expect(await bank.kubectl(['describe', 'deployment', 'web'])).toMatch(/crro\/roll ended with DeadlineExceeded/);
  await createAutomation(bank, { name: 'lost', rollout: { targetRef: { kind: 'Deployment', name: 'lost' } } });
}

async function checkMonitoring(api, shop, bank) {
  const start = Date.now() / 1000;
  await Promise.all([restartAndFail(api, shop, bank), followChange(api, shop)]);

  // Other tests fail requests too, so only alerts with our namespaces are exact.
  const alertsOf = async () => (await api('alerts')).alerts;
  for (const alertname of ['CrrRequestFailed', 'CrrRolloutFailed']) {
    const isOurs = ({ labels }) => labels.alertname === alertname && labels.namespace === bank.namespace;
    const alert = await until(alertname, async () => (await alertsOf()).find(isOurs), POLL);
    expect(alert).toMatchObject({
      state: 'firing',
      annotations: { summary: expect.stringContaining('DeadlineExceeded') },
    });
    expect(alert.labels).toEqual({
      alertname,
      namespace: bank.namespace,
      result: 'DeadlineExceeded',
      severity: 'warning',
    });
  }
  const isClusterWide = ({ labels, state }) => labels.alertname === 'CrrRestartsFailing' && state === 'firing';
  await until('CrrRestartsFailing', async () => (await alertsOf()).some(isClusterWide), POLL);
  const isFalse = ({ labels }) =>
    [shop.namespace, OPERATOR_NAMESPACE].includes(labels.namespace) ||
    ['CrrNoLeader', 'CrrCertificateExpiring'].includes(labels.alertname);
  expect((await alertsOf()).filter(isFalse)).toEqual([]);
  const [{ rules }] = (await api('rules')).groups;
  expect(new Set(rules.map(({ health }) => health))).toEqual(new Set(['ok']));

  const shown = await checkDashboard(api, start, bank.namespace);
  for (const title of ['Last failures', 'Last restarts', 'Automations that are behind or not ready']) {
    expect(new Set(shown[title].map((labels) => labels.workload_namespace))).toEqual(new Set([bank.namespace]));
  }
  for (const title of ['Memory', 'CPU']) {
    expect(new Set(shown[title].map(({ job }) => job))).toEqual(new Set(['crr-operator-metrics']));
  }
  const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(dashboard.templating.list[1].query);
  const choices = await api(`label/${label}/values`, { 'match[]': selector });
  expect(choices).toEqual(expect.arrayContaining([shop.namespace, bank.namespace]));
}

/**
 * Waits until the namespace's only alert about automations is this one and fires, and has `fix` end the fault. Other
 * labels, such as the scraped Pod's, would make a new leader's alert a new one.
 */
async function firesUntilFixed(api, box, alertname, fix) {
  const ours = async () =>
    (await api('alerts')).alerts.filter(({ labels }) => labels.namespace === box.namespace && labels.automation);
  await until(`${alertname} to fire`, async () => (await ours()).some(({ state }) => state === 'firing'), POLL);
  const [{ labels, annotations }, ...others] = await ours();
  expect(labels).toEqual({ alertname, namespace: box.namespace, automation: 'web', severity: 'warning' });
  expect(annotations.summary).toContain(`kubectl crr status crra/web -n ${box.namespace}`);
  expect(others).toEqual([]);
  await fix();
  await until(`${alertname} to resolve`, async () => (await ours()).length === 0, POLL);
}

const CONFIG = {
  volumes: [{ name: 'config', configMap: { name: 'web' } }],
  mount: { name: 'config', mountPath: '/config' },
};

async function rejectedConfig(api, box) {
  await createMap(box, 'web', { v: 'good' });
  const app = container('app', {
    onStart: `trap 'say read $(cat /config/v)' HUP; say trapped`,
    volumeMounts: [CONFIG.mount],
  });
  const annotations = {
    'check.crr-operator.dev/app': '["grep", "-qv", "bad", "/config/v"]',
    'reload.crr-operator.dev/app': 'SIGHUP',
  };
  await startWorkload(box, 'Deployment', pod('web', [app], { volumes: CONFIG.volumes, annotations }), 1);
  await box.saw('app', 'trapped');
  await follow(box);
  await editMap(box, 'web', { v: 'bad' });
  await firesUntilFixed(api, box, 'CrrConfigRejected', async () => {
    const described = await box.kubectl(['describe', 'deployment', 'web']);
    expect(described).toMatch(/Warning +ContainerRolloutFailed .*Automation web ended with ConfigRejected/);
    await editMap(box, 'web', { v: 'fixed' });
  });

  await box.saw('app', 'read fixed');
  expect(box.story('app')).toEqual(['start', 'trapped', 'read fixed']);
  const query = 'crr_requests_total{result="Reloaded"} > 0 and on () crr_rollouts_total{result="Reloaded"}';
  await until('a scrape of the reload', async () => (await api('query', { query })).result[0], POLL);
  const failures = (await api('alerts')).alerts.filter(({ labels }) => /Reloaded|Other/.test(labels.result));
  expect(failures).toEqual([]);
}

async function lateCrash(api, box) {
  await createMap(box, 'web', { v: 'good' });
  const app = reader('app', 'web', 'v', { onStart: `[ $V != bad ] || { ${awaitSignal('crash')}; exit 3; }` });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 1);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });
  await editMap(box, 'web', { v: 'bad' });
  await idleAfter(box, 1);
  box.signal('crash');
  await firesUntilFixed(api, box, 'CrrContainersFailing', () => editMap(box, 'web', { v: 'fixed' }));
  await box.saw('app', 'read fixed');
}

/** An init container renders the file, so only a new Pod can bring the change. */
async function staleContainer(api, box) {
  await createMap(box, 'web', { v: 'old' });
  const rendered = { name: 'rendered', mountPath: '/rendered' };
  const command = ['cp', '/config/v', '/rendered/v'];
  const template = pod('web', [container('app', { volumeMounts: [rendered] })], {
    initContainers: [container('render', { command, volumeMounts: [CONFIG.mount, rendered] })],
    volumes: [...CONFIG.volumes, { name: 'rendered', emptyDir: {} }],
  });
  await startWorkload(box, 'StatefulSet', template, 1);
  await follow(box, { rollout: OF_SET });
  await editMap(box, 'web', { v: 'new' });
  await firesUntilFixed(api, box, 'CrrContainersStale', () => box.delete(PODS, 'web-0'));
  await box.saw('app', 'start', { nth: 2 });
  await untilReason(box, 'Current', 'Current');
}

async function watching(body) {
  await withPrometheus((await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat(), body);
}

scenario("a namespace's first failures fire its alerts, and every panel shows data", async (shop) => {
  await inSandbox((bank) => watching((api) => checkMonitoring(api, shop, bank)))();
});

for (const [fault, play] of Object.entries({
  'a rejected configuration': rejectedConfig,
  'a late crash': lateCrash,
  'a container that stays stale': staleContainer,
})) {
  scenario(`${fault} fires an alert that names the automation, until it is fixed`, (box) =>
    watching((api) => play(api, box)),
  );
}

/** A test for promtool. Series have one value a step; `firing` gives the matching alert's labels at some of the steps. */
function ruleTest(matcher, series, firing, stepMinutes = 1) {
  const hidden = matcher.startsWith('alertname') ? 'alertname, ' : '';
  return {
    interval: `${stepMinutes}m`,
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: Object.entries(firing).map(([step, labels]) => ({
      expr: `sum without (${hidden}alertstate, severity) (ALERTS{${matcher}, alertstate="firing"})`,
      eval_time: `${step * stepMinutes}m`,
      exp_samples: labels ? [{ labels, value: 1 }] : [],
    })),
  };
}

const failure = (namespace, kind, result) =>
  `crr_last_failure_timestamp_seconds{namespace="ops", workload_namespace="${namespace}", kind="ContainerRecreate${kind}", result="${result}"}`;
const SHOP = '{namespace="shop", result="StopFailed"}';

/** As the ServiceMonitor labels them: `namespace` is the operator's. */
const trouble = (labels, leader = 'a') =>
  `crr_automation_trouble{namespace="ops", pod="${leader}", workload_namespace="shop", automation="web", ${labels}}`;
const leads = (leader) => `crr_watch_up{namespace="ops", pod="${leader}", kind="ContainerRecreateAutomation"}`;
const WEB = '{namespace="shop", automation="web"}';
const PENDING = 'current="Pending", progressing=';

/** An automation's labels, the one alert that they fire, and after how many minutes. */
const TROUBLES = [
  ['reason="RunFailed", result="ConfigRejected", current="RunFailed", progressing="Running"', 'CrrConfigRejected', 0],
  ['reason="ContainersFailing", current="Current"', 'CrrContainersFailing', 0],
  ['reason="RunFailed", result="ReplacementFailed", current="RunFailed"', 'CrrContainersFailing', 0],
  ['reason="RunFailed", result="ReloadFailed", current="RunFailed"', 'CrrContainersFailing', 0],
  ['reason="NeedsNewPod", current="ImmutableReplaced"', 'CrrContainersStale', 15],
  ['reason="RunCancelled", current="RunCancelled"', 'CrrContainersStale', 15],
  [`${PENDING}"WaitingForWorkload"`, 'CrrContainersStale', 15],
  ['reason="RunFailed", result="DaemonUnavailable", current="RunFailed"', 'CrrAutomationNotReady', 15],
  [`reason="SourceMissing", ${PENDING}"WaitingForSource"`, 'CrrAutomationNotReady', 15],
  [`${PENDING}"WaitingForTurn"`, 'CrrChangeWaiting', 120],
  [`${PENDING}"RunPaused"`, 'CrrChangeHeldBack', 1440],
  ['current="HeldBack", progressing="Idle"', 'CrrChangeHeldBack', 1440],
  ...['WaitingForWindow', 'WaitingForResume', 'Running'].map((reason) => [`${PENDING}"${reason}"`, 'no alert', 1440]),
];

test.concurrent.each(TROUBLES)('on made-up series, {%s} fires %s after %d minutes', async (labels, alert, minutes) => {
  // A day takes promtool long. Prometheus looks back five minutes, so a step cannot be longer.
  const stepMinutes = minutes > 60 ? 4 : 1;
  const steps = minutes / stepMinutes;
  const series = { [trouble(labels)]: `_ 1x${steps + 1} stale`, [leads('a')]: `1x${steps + 5}` };
  const reason = alert === 'CrrAutomationNotReady' ? `, ${/reason="\w+"/.exec(labels)[0]}` : '';
  const firing = alert !== 'no alert' && `{alertname="${alert}", namespace="shop", automation="web"${reason}}`;
  const expected = { [steps]: null, [steps + 1]: firing, [steps + 2]: firing, [steps + 3]: null };
  expect(await testRules([ruleTest('automation="web"', series, expected, stepMinutes)])).toContain('SUCCESS');
});

test.concurrent.each([
  [
    'CrrContainersStale',
    'keeps its wait and goes on firing while no controller leads, and ends when the next one finds no fault',
    {
      [trouble('reason="NeedsNewPod"', 'a')]: '1x5 stale',
      [leads('a')]: '1x5 stale',
      [trouble('reason="NeedsNewPod"', 'b')]: '_x8 1x10 stale',
      [leads('b')]: '_x8 1x10 stale',
      [leads('c')]: '_x40 1x5',
    },
    { 14: null, 15: WEB, 19: WEB, 39: WEB, 40: null },
  ],
  [
    'CrrConfigRejected',
    'is not brought back by an outage',
    { [trouble('result="ConfigRejected"')]: '1 1 stale', [leads('a')]: '1x2 stale' },
    { 1: WEB, 2: null, 3: null, 4: null },
  ],
  [
    'CrrConfigRejected',
    'fires without names for a scraper that has no token',
    { 'crr_automation_trouble{namespace="ops", result="ConfigRejected"}': '2' },
    { 0: '{}' },
  ],
  [
    'CrrRestartsFailing',
    'takes a reload for a success',
    { 'crr_requests_total{result="Reloaded"}': '0+1x5', 'crr_requests_total{result="ReloadFailed"}': '0 0 0 1' },
    { 2: null, 3: '{result="ReloadFailed"}' },
  ],
  [
    'CrrWatchDown',
    'waits out a short break',
    { 'crr_watch_up{kind="Pod", pod="a"}': '1 0 0 1 0x6 1', 'crr_watch_up{kind="Pod", pod="b"}': '1x11' },
    { 2: null, 8: null, 9: '{kind="Pod"}', 11: null },
  ],
  [
    'CrrRequestFailed',
    'ends after 15 minutes',
    { [failure('shop', 'Request', 'StopFailed')]: '_ 60x30' },
    { 0: null, 1: SHOP, 15: SHOP, 16: null },
  ],
  [
    'CrrRequestFailed',
    'outlasts the leader',
    { [failure('shop', 'Request', 'StopFailed')]: '_ 60 stale' },
    { 15: SHOP, 16: null },
  ],
  [
    'CrrRequestFailed',
    'has no namespace past the limit',
    { [failure('', 'Request', 'StopFailed')]: '0' },
    { 1: '{result="StopFailed"}' },
  ],
  [
    'CrrRolloutFailed',
    'ignores requests and new triggers',
    {
      [failure('bank', 'Request', 'StopFailed')]: '0',
      [failure('bank', 'Rollout', 'Superseded')]: '0',
      [failure('shop', 'Rollout', 'StopFailed')]: '0',
    },
    { 1: SHOP },
  ],
  [
    'CrrInstallConflict',
    'follows the conflict',
    { 'crr_install_conflict{reason="Any"}': '0 1 0' },
    { 0: null, 1: '{reason="Any"}', 2: null },
  ],
  ['CrrNoLeader', 'waits for a failover', { crr_leader: '1 0x5' }, { 2: null, 3: '{}' }],
  [
    'CrrDaemonMissing',
    'follows waiting requests',
    { 'crr_active_requests{reason="WaitingForDaemon"}': '1 1 stale' },
    { 0: null, 1: '{}', 2: null },
  ],
  [
    'CrrAdmissionErrors',
    'needs lasting errors',
    { 'crr_admission_duration_seconds_count{outcome="error"}': '0+1x15' },
    { 10: null, 11: '{}' },
  ],
  [
    'CrrCertificateExpiring',
    'starts a week before',
    { crr_certificate_expiry_timestamp_seconds: `${7 * 86_400 + 90}x15` },
    { 11: null, 12: '{}' },
  ],
])('on made-up series, %s %s', async (alert, _, series, firing) => {
  expect(await testRules([ruleTest(`alertname="${alert}"`, series, firing)])).toContain('SUCCESS');
});
