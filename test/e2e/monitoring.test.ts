// The dashboard's queries and the chart's alerts, in a real Prometheus.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { createAutomation } from '../support/automations.ts';
import { OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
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
  for (const title of ['Last failures', 'Last restarts']) {
    expect(new Set(shown[title].map((labels) => labels.workload_namespace))).toEqual(new Set([bank.namespace]));
  }
  for (const title of ['Memory', 'CPU']) {
    expect(new Set(shown[title].map(({ job }) => job))).toEqual(new Set(['crr-operator-metrics']));
  }
  const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(dashboard.templating.list[1].query);
  const choices = await api(`label/${label}/values`, { 'match[]': selector });
  expect(choices).toEqual(expect.arrayContaining([shop.namespace, bank.namespace]));
}

scenario("a namespace's first failures fire its alerts, and every panel shows data", async (shop) => {
  const pods = (await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat();
  await inSandbox((bank) => withPrometheus(pods, (api) => checkMonitoring(api, shop, bank)))();
});

/** A test for promtool. Series have one value a minute; `firing` gives the alert's labels at some of the minutes. */
function ruleTest(alert, series, firing) {
  return {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: Object.entries(firing).map(([minute, labels]) => ({
      expr: `sum without (alertname, alertstate, severity) (ALERTS{alertname="${alert}", alertstate="firing"})`,
      eval_time: `${minute}m`,
      exp_samples: labels ? [{ labels, value: 1 }] : [],
    })),
  };
}

const failure = (namespace, kind, result) =>
  `crr_last_failure_timestamp_seconds{namespace="ops", workload_namespace="${namespace}", kind="ContainerRecreate${kind}", result="${result}"}`;
const SHOP = '{namespace="shop", result="StopFailed"}';

test.concurrent.each([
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
  [
    'CrrAutomationNotReady',
    'waits for a remedy, and ignores those that are ready',
    {
      'crr_automations{ready="False", reason="SecretForbidden"}': '1x16 stale',
      'crr_automations{ready="True", reason="Watching"}': '1x20',
    },
    { 14: null, 15: '{reason="SecretForbidden"}', 18: null },
  ],
  [
    'CrrChangeWaiting',
    'starts after two hours',
    { crr_automation_oldest_pending_seconds: '7200 7260 0' },
    { 0: null, 1: '{}', 2: null },
  ],
  [
    'CrrChangeHeldBack',
    'leaves a day for a canary',
    { 'crr_automation_stale_containers{reason="HeldBack"}': '2x1441 stale' },
    { 1439: null, 1440: '{}', 1443: null },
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
  expect(await testRules([ruleTest(alert, series, firing)])).toContain('SUCCESS');
});
