// Writes the files of a release into a directory, by default dist/. Run `make build` first. See README.md here.
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { writeChart, writeInstallYaml } from './chart.ts';
import { findRuntime, NO_RUNTIME, writeCompleter, writeExecutable } from './executable.ts';
import { writeNpmPackage } from './npm-package.ts';
import { run, type Release } from './release.ts';
import { writeSbom } from './sbom.ts';

function writeImage({ directory, version, repository, platform }: Release): string {
  const file = join(directory, `crr-operator-image-${version}-${platform}.tar`);
  run('hack/image', [`${repository}:${version}`, file]);
  return file;
}

function writeChecksums({ directory }: Release, files: string[]): string {
  const digest = (file: string): string => createHash('sha256').update(readFileSync(file)).digest('hex');
  const file = join(directory, 'SHA256SUMS');
  writeFileSync(file, files.map((path) => `${digest(path)}  ${basename(path)}\n`).join(''));
  return file;
}

const release: Release = {
  directory: resolve(process.argv[2] ?? 'dist'),
  scratch: mkdtempSync(join(tmpdir(), 'crr-release-')),
  version: manifest.version,
  repository: process.env.REPOSITORY || manifest.name,
  platform: `${process.platform}-${process.arch.replace('x64', 'amd64')}`,
};

try {
  if (/@|:[^/]*$/.test(release.repository)) throw new Error('write REPOSITORY without a tag: the version is the tag');
  mkdirSync(release.directory, { recursive: true });
  // A run that fails halfway must not look complete.
  rmSync(join(release.directory, 'SHA256SUMS'), { force: true });
  const runtime = findRuntime(process.env);
  const chart = writeChart(release);
  const files = [
    writeImage(release),
    chart,
    writeInstallYaml(release, chart),
    writeNpmPackage(release),
    ...(runtime ? [writeExecutable(release, runtime), writeCompleter(release)] : []),
    ...writeSbom(release, runtime),
  ];
  for (const file of [...files, writeChecksums(release, files)]) console.log(`Wrote ${file}`);
  if (!runtime) console.warn(`NOT BUILT: the executable. ${NO_RUNTIME}`);
  else if (runtime.major < 22) {
    console.warn(
      `Warning: the executable holds Node.js ${runtime.version}, which gets no security fixes.`,
      'Before you publish it, set EXECUTABLE_NODE to a newer one.',
    );
  }
} catch (error) {
  console.error(`release: ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  rmSync(release.scratch, { recursive: true });
}
