// A command line that worked in a released plugin means the same today. hack/releases builds those plugins.
import { expect } from '@jest/globals';
import { crr } from '../support/cli.ts';
import { attempt, run } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';

const folders = (await run('hack/releases', [])).trim().split('\n');

const wordsOf = (line) => (Array.isArray(line) ? line : line.split(' '));

/** Resolves to what today's plugin printed, and then what each released one did. */
function runAll(box, words) {
  const released = folders.map((folder) => attempt(`${folder}/dist/kubectl-crr`, ['-n', box.namespace, ...words]));
  return Promise.all([crr(box, words), ...released]);
}

scenario('the commands that read give the same objects and exit codes', async (box) => {
  await box.start(pod('web', [container('app')], { labels: { app: 'web' } }));
  const nameFrom = async (line) => (await crr(box, `${line} --min-started 0 -o name`)).stdout.trim().split('/')[1];
  const request = await nameFrom('restart web');
  const rollout = await nameFrom('restart -l app=web --skip-back-off --discard-logs');

  const lines = [`wait ${request}`, `wait crro ${rollout} --timeout 1m`, `status crr/${request}`, `status ${rollout}`];
  for (const line of [...lines, 'history', 'history web', 'history pod/web', `history crro/${rollout}`]) {
    const [now, ...before] = (await runAll(box, wordsOf(`${line} -o name`))).map(({ code, stdout }) => ({
      line,
      code,
      stdout,
    }));
    for (const released of before) {
      expect(released).toMatchObject({ line, code: 0, stdout: expect.stringContaining('containerrecreate') });
      expect(now).toEqual(released);
    }
  }
});
