// What the plugin says of a check and a reload before any container is touched.
import { expect } from '@jest/globals';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { crr } from '../support/cli.ts';
import { refusalOf } from '../support/cluster.ts';
import { scrape, sum } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';

const DECLARED = { 'check.crr-operator.dev/proxy': '["nginx", "-t"]', 'reload.crr-operator.dev/proxy': 'HUP' };

function start(box, name, annotations) {
  const { metadata, spec } = pod(name, [container('app'), container('proxy')], { gated: true, labels: { app: 'web' } });
  return box.start({ metadata: { ...metadata, annotations }, spec });
}

const says = (code, pattern) => ({ code, stdout: expect.stringMatching(pattern) });

scenario('a dry run shows the check and the way to reload, and stores nothing', async (box) => {
  await Promise.all([start(box, 'a', DECLARED), start(box, 'b', DECLARED)]);
  const [one, both, restart, forced, undeclared] = await Promise.all(
    ['reload a', 'reload -l app=web', 'restart a -c proxy', 'reload a --force-recreate', 'reload a -c app'].map(
      (line) => crr(box, `${line} --dry-run=server`),
    ),
  );
  const check = /^Note: the check of proxy would run first.*: nginx -t$/m;
  for (const result of [one, both, restart]) expect(result).toMatchObject(says(0, check));
  expect(one.stdout).toMatch(/^a +proxy: SIGHUP +allowed\n.*\nDry run: the reload of pod\/a would be admitted/m);
  expect(both.stdout).toMatch(/^b +proxy: SIGHUP +allowed\n.*\nDry run: 2 Pods of -l app=web would be reloaded/m);
  expect(forced).toMatchObject(says(0, /the check of proxy would be skipped/));
  expect(undeclared).toMatchObject(says(2, /^Refused: .*reload\.crr-operator\.dev\/app/m));
  expect([await box.list(REQUESTS), await box.list(ROLLOUTS)]).toEqual([[], []]);
});

scenario('list, status and cancel call a reload a reload', async (box) => {
  await start(box, 'a', DECLARED);
  const { stdout } = await crr(box, 'reload a --no-wait');
  const [, reference] = /^(\S+) created, to reload proxy in pod\/a$/m.exec(stdout);
  expect(await crr(box, 'list')).toMatchObject(says(0, / proxy \(reload\) /));
  expect(await crr(box, `status ${reference}`)).toMatchObject(says(3, /: reload of proxy, asked for/));
  expect(await crr(box, `cancel ${reference}`)).toMatchObject(says(0, /pod\/a: it had reloaded nothing/));
});

scenario('doctor notices a malformed annotation, and one that names no container', async (box) => {
  await start(box, 'a', { 'reload.crr-operator.dev/proxy': 'SIGKILL', 'check.crr-operator.dev/porxy': '["true"]' });
  const result = await crr(box, 'doctor a');
  expect(result).toMatchObject(says(1, /^fail +reload of proxy +.* is "SIGKILL"; it must be SIGHUP/m));
  expect(result.stdout).toMatch(/^warn .*porxy.* names no container/m);
});

scenario(
  'a reload is admitted by a path that earlier webhooks lack, and a wrong spec still gets its error',
  async (box) => {
    await start(box, 'a', DECLARED);
    await box.request('a', [{ name: 'proxy', reload: {} }], { dryRun: true });
    const reviews = sum(await scrape('webhook'), 'crr_admission_duration_seconds_count', { route: '/reloads/mutate' });
    expect(reviews).toBeGreaterThan(0);
    for (const containers of ['proxy', ['proxy']]) {
      const request = { metadata: { name: 'wrong' }, spec: { podName: 'a', containers } };
      expect((await refusalOf(box.create(REQUESTS, request))).message).toMatch(/spec\.containers.* must be of type/);
    }
  },
);
