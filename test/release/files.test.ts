// What someone gets who has only the files of `make release`. Every command runs in their directory.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { findRuntime } from '../../hack/release/executable.ts';
import { helm, IMAGE_VALUES, isInstalled, RELEASE } from '../support/chart.ts';
import { attempt, CLUSTER_DIR, hack, kubectl, run } from '../support/cluster.ts';
import { podsOf, restoreDefaults, untilRolledOut } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { inSandbox } from '../support/scenario.ts';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const { version } = manifest;
const REPOSITORY = 'crr.test/released';
const cwd = `${CLUSTER_DIR}/release`;
const fileLike = (pattern) => `${cwd}/${readdirSync(cwd).find((name) => pattern.test(name))}`;
const hasExecutable = findRuntime(process.env) !== undefined;

beforeAll(() => run('node', ['hack/release/main.ts', cwd], { env: { ...process.env, REPOSITORY } }));

afterAll(async () => {
  if (!(await isInstalled())) await restoreDefaults();
});

/** Completes a command line and restarts a container, with a PATH that holds kubectl and the given programs, and nothing else. */
async function restartWith(box, programs) {
  const bin = `${box.dir}/bin`;
  mkdirSync(bin);
  const kubectlPath = (await run('sh', ['-c', 'command -v kubectl'])).trim();
  for (const [name, path] of Object.entries({ kubectl: kubectlPath, ...programs })) symlinkSync(path, `${bin}/${name}`);
  await box.start(pod('web', [container('app'), container('proxy')]));

  const options = { cwd, env: { PATH: bin, KUBECONFIG: process.env.KUBECONFIG } };
  const start = ['crr', 'restart', 'web', '-n', box.namespace, '--request-timeout=60s', '-c'];
  expect(await run(`${bin}/kubectl`, ['__complete', ...start, 'p'], options)).toBe('proxy\n:4\n');

  const result = await attempt(`${bin}/kubectl`, [...start, 'proxy', '--min-started=0'], options);
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Succeeded') });
  expect(box.story('proxy')).toEqual(['start', 'term', 'exit', 'start']);
  expect(box.story('app')).toEqual(['start']);
}

test('the checksums cover every file', async () => {
  const checked = (await run('sha256sum', ['--check', 'SHA256SUMS'], { cwd })).trim().split('\n');
  const files = readdirSync(cwd).filter((name) => name !== 'SHA256SUMS');
  expect(new Set(checked)).toEqual(new Set(files.map((name) => `${name}: OK`)));
});

test('the SBOM lists the packages of each part, with their notices', () => {
  const { components, dependencies } = JSON.parse(readFileSync(fileLike(/\.cdx\.json$/), 'utf8'));
  const partsWith = (purl) => dependencies.filter(({ dependsOn }) => dependsOn.includes(purl)).map(({ ref }) => ref);
  const purlOf = (name) => `pkg:npm/${name}@${manifest.devDependencies[name]}`;

  expect(partsWith(purlOf('fastify'))).toEqual(['crr-operator-image']);
  expect(partsWith(purlOf('commander'))).toContain('kubectl-crr');
  expect(partsWith(purlOf('jest'))).toEqual([]);
  const notice = readFileSync('node_modules/fastify/LICENSE', 'utf8').trim();
  expect(components.find(({ name }) => name === 'fastify').evidence.licenses[0].license.text.content).toBe(notice);
  expect(readFileSync(`${cwd}/NOTICES.txt`, 'utf8')).toContain(notice);
});

test('install.yaml installs the released image without Helm, namespace and all', async () => {
  await helm(['uninstall', ...RELEASE]);
  await Promise.all([kubectl(['delete', 'namespace', 'crr-system']), hack('load', fileLike(/-image-.*\.tar$/))]);
  await kubectl(['apply', '-f', 'install.yaml'], { cwd });
  await untilRolledOut();
  const images = (await podsOf('daemon')).map(({ spec }) => spec.containers[0].image);
  expect(new Set(images)).toEqual(new Set([`${REPOSITORY}:${version}`]));
});

// Where no Node.js on the machine can be made into an executable, `make release` says so too.
(hasExecutable ? test : test.skip)(
  'the executable completes a line and restarts a container on a PATH without Node.js',
  inSandbox(async (box) => {
    const executable = fileLike(/^kubectl-crr-.*-linux-\w+$/);
    expect(await run('ldd', [executable])).not.toMatch(/libnode|\.tools|not found/);
    await restartWith(box, { 'kubectl-crr': executable, 'kubectl_complete-crr': fileLike(/^kubectl_complete-crr-/) });
  }),
);

test(
  'the npm package installs nothing else, completes a line and restarts a container',
  inSandbox(async (box) => {
    await run('npm', ['install', '--offline', '--no-audit', '--prefix', box.dir, `./kubectl-crr-${version}.tgz`], {
      cwd,
    });
    expect(readdirSync(`${box.dir}/node_modules`).filter((name) => !name.startsWith('.'))).toEqual(['crr-operator']);
    const installed = ['kubectl-crr', 'kubectl_complete-crr'].map((name) => [
      name,
      `${box.dir}/node_modules/.bin/${name}`,
    ]);
    await restartWith(box, { node: process.execPath, ...Object.fromEntries(installed) });
  }),
);

test('the packaged chart names the released image, and installs', async () => {
  const chart = `crr-operator-${version}.tgz`;
  expect(await helm(['template', chart], { cwd })).toContain(`${REPOSITORY}:${version}`);
  // Kubernetes deletes the token for metrics with its account, and may get there first.
  await kubectl(['delete', '--ignore-not-found', '-f', 'install.yaml'], { cwd });
  // With the tests' own image, this is also the install that the next test expects.
  await helm(['install', ...RELEASE, chart, '--create-namespace', '--wait', ...IMAGE_VALUES], { cwd });
  await untilRolledOut();
});
