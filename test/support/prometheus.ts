// A real Prometheus that scrapes the test cluster, with the chart's alert rules.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { find, render } from '../unit/chart/render.ts';
import { CLUSTER_DIR, run, until } from './cluster.ts';
import { metricsToken } from './operator.ts';
import { freePorts } from './ports.ts';

const BIN = '.tools/prometheus/usr/bin';
const RULES = find(render({ monitoring: { alertRules: true } }), 'PrometheusRule', 'alerts').spec;

export const installPrometheus = () => run('hack/integration-tools', ['prometheus']);

/** Makes a folder with the chart's rules in rules.json, and with this file. JSON is also YAML. */
function folderWithRules(name, content, rules = JSON.stringify(RULES)) {
  const dir = mkdtempSync(`${CLUSTER_DIR}/prometheus-`);
  writeFileSync(`${dir}/rules.json`, rules);
  writeFileSync(`${dir}/${name}`, JSON.stringify({ rule_files: ['rules.json'], ...content }));
  return dir;
}

/** Runs promtool's rule tests, and rejects with its report if one fails. */
export function testRules(tests) {
  const dir = folderWithRules('tests.json', { evaluation_interval: tests[0].interval, tests });
  return run(`${BIN}/promtool`, ['test', 'rules', `${dir}/tests.json`]);
}

/** A Pod's port `status`, labelled as the chart's ServiceMonitor would. Debian's build cannot discover Pods itself. */
function targetOf({ metadata, spec, status: { podIP } }) {
  const { containerPort } = spec.containers[0].ports.find(({ name }) => name === 'status');
  return {
    targets: [`${isIPv6(podIP) ? `[${podIP}]` : podIP}:${containerPort}`],
    labels: { namespace: metadata.namespace, pod: metadata.name },
  };
}

/** Nobody can wait a quarter of an hour, so that wait is 15 s here. promtool's tests have the true times. */
const HURRIED_RULES = JSON.stringify(RULES).replaceAll('"for":"15m"', '"for":"15s"');

/** Scrapes the Pods while the body runs. The body gets a function for the HTTP API, as in api('query', {query: 'up'}). */
export async function withPrometheus(pods, body) {
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const config = {
    global: { scrape_interval: '2s', evaluation_interval: '2s' },
    // It also scrapes itself, to have a process that is not ours.
    scrape_configs: [
      {
        job_name: 'crr-operator-metrics',
        authorization: { credentials: await metricsToken() },
        static_configs: pods.map(targetOf),
      },
      { job_name: 'other', static_configs: [{ targets: [address] }] },
    ],
  };
  const dir = folderWithRules('config.json', config, HURRIED_RULES);
  const flags = [
    `--config.file=${dir}/config.json`,
    `--storage.tsdb.path=${dir}/data`,
    `--web.listen-address=${address}`,
  ];
  const server = spawn(`${BIN}/prometheus`, [...flags, '--log.level=error'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const closed = once(server, 'close');
  async function api(path, parameters = {}) {
    const response = await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`);
    const { status, data, error } = await response.json();
    if (status !== 'success') throw new Error(`${path} ${JSON.stringify(parameters)}: ${error}`);
    return data;
  }
  try {
    await until('Prometheus', () => api('query', { query: 'up' }));
    await body(api);
  } finally {
    server.kill();
    await closed;
  }
}
