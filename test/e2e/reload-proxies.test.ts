// Debian's nginx and HAProxy, as in the examples, with one replica each.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { grantSecrets } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { attempt, until } from '../support/cluster.ts';
import { CONFIG_MAPS, editMap, verdictOf } from '../support/followed.ts';
import { loadImage } from '../support/images.ts';
import { underLoad } from '../support/load.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { beginDownload, beginStream, call, issue } from '../support/tls.ts';
import { readyPods, restartCounts, startWorkload } from '../support/workloads.ts';

async function startProxy(box, program, flags = '') {
  const [old, renewed] = await Promise.all([issue(box, 'old'), issue(box, 'new'), loadImage(program)]);
  await Promise.all([old.store(), grantSecrets(box)]);
  await box.kubectl(['apply', '-f', `examples/reload-${program}.yaml`]);
  const [server] = await readyPods(box, 1);
  const clusterIP = await box.kubectl(['get', 'service', 'web', '-o', 'jsonpath={.spec.clusterIP}']);
  const ca = [old.pem, renewed.pem];
  const ask = () => call(clusterIP, ca);
  await until('the Service to answer', ask);
  // It must not warn that the only replica will be down.
  expect(await crr(box, `auto deploy/web --on-config-change${flags}`)).toMatchObject({ code: 0, stderr: '' });
  return { server, clusterIP, ca, ask, renewed };
}

const reasonsOf = async (box) => (await box.list(REQUESTS)).map((request) => succeededConditionOf(request).reason);

/** Any restart changes the statuses, and any time unready the conditions. */
const lifeOf = ({ metadata, status }) => [
  metadata.uid,
  status.containerStatuses,
  status.conditions.find(({ type }) => type === 'Ready'),
];

for (const program of ['nginx', 'haproxy']) {
  scenario(`${program} gets a new certificate with no failed request, cut connection or restart`, async (box) => {
    const { server, clusterIP, ca, ask, renewed } = await startProxy(box, program);
    const ends = [await beginDownload(box, server, ca), await beginStream(box, server, ca)];

    async function renew() {
      await renewed.store();
      expect(await crr(box, 'wait crra/web --timeout 2m')).toMatchObject({ code: 0 });
    }
    const { answers, errors } = await underLoad(clusterIP, renew, ask);

    expect(errors).toEqual([]);
    expect([answers[0], answers.at(-1)]).toEqual(['old', 'new'].map((name) => `${server.metadata.name} ${name}`));
    expect(await Promise.all(ends.map((end) => end()))).toEqual([true, true]);
    expect(await reasonsOf(box)).toEqual(['Reloaded']);
    expect((await readyPods(box, 1)).map(lifeOf)).toEqual([lifeOf(server)]);
  });
}

scenario('a config that nginx -t rejects reaches no process, is shown, and its fix goes on unaided', async (box) => {
  const { server, clusterIP, ask } = await startProxy(box, 'nginx', ' --settle 1 --min-started 1');
  const { name } = server.metadata;
  const good = (await box.get(CONFIG_MAPS, 'web-proxy')).data['nginx.conf'];
  const edit = (line) => editMap(box, 'web-proxy', { 'nginx.conf': good.replace('proxy_buffering off;', line) });

  async function breakAndFix() {
    await edit('retrun 200 fixed;');
    const waited = await crr(box, 'wait crra/web --timeout 2m');
    expect(waited).toMatchObject({ code: 1, stderr: expect.stringContaining('ConfigRejected') });
    expect(verdictOf(await box.get(AUTOMATIONS, 'web'), 'Ready')).toBe('False RunFailed');
    const line = `kubectl exec ${name} -c proxy -n ${box.namespace} -- nginx -t -c /config/nginx.conf`;
    for (const text of [waited.stderr, (await crr(box, 'status crra/web')).stdout]) {
      expect(text).toContain(`See what it prints: ${line}\n`);
      expect(text).not.toContain('retrun');
    }
    expect((await attempt('sh', ['-c', line])).stderr).toContain('unknown directive "retrun"');
    // nginx would log the same complaint if it had got the signal.
    expect(await box.kubectl(['logs', name, '-c', 'proxy'])).not.toContain('retrun');

    await edit('return 200 fixed;');
    await until('the fix to be served', async () => (await ask()) === 'fixed old');
    expect(await crr(box, 'wait crra/web --timeout 2m')).toMatchObject({ code: 0 });
  }
  expect((await underLoad(clusterIP, breakAndFix, ask)).errors).toEqual([]);
  expect(new Set(await reasonsOf(box))).toEqual(new Set(['ConfigRejected', 'Reloaded']));
  expect((await readyPods(box, 1)).map(lifeOf)).toEqual([lifeOf(server)]);
});

scenario('a program that exits on the signal costs one Pod', async (box) => {
  const onStart = "trap 'say hup; echo cannot reload; exit 1' HUP; say trapped";
  await startWorkload(box, 'Deployment', pod('web', [container('app', { onStart })]), 3);
  await box.saw('app', 'trapped', { nth: 3 });

  const { code, stderr } = await crr(box, 'reload deploy/web --signal HUP');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Failed \(ReloadFailed\): [^]*\| cannot reload\n/m)]);
  await box.saw('app', 'start', { nth: 4 });
  await until('the restart to show', async () => (await restartCounts(box)).sort().join() === '0,0,1');
  expect(box.story('app').filter((text) => text === 'hup')).toHaveLength(1);
  expect(await reasonsOf(box)).toEqual(['ReloadFailed']);
});
