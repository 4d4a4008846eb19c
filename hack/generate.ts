// Writes the files that are generated from the schemas, the CRI protocol file and the version, and the generated
// parts of docs/reference/. With --check, fails on drift.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import manifest from '../package.json' with { type: 'json' };
import { customResourceDefinitions } from '../src/api/schema/crds.ts';
import { referenceFiles } from './reference/pages.ts';

function crdFiles(): [string, string][] {
  return customResourceDefinitions().flatMap((crd) => {
    const yaml = `# Generated from src/api/schema by \`make generate\`.\n${stringify(crd, { lineWidth: 0, version: '1.1' })}`;
    // Helm reads no file outside the chart, so the chart has a copy.
    return ['crds', 'charts/crr-operator/files'].map((dir): [string, string] => [
      `${dir}/${crd.metadata.name}.yaml`,
      yaml,
    ]);
  });
}

function criFiles(): [string, string][] {
  const out = mkdtempSync(join(tmpdir(), 'crr-generate-'));
  const opt = 'target=ts,import_extension=ts,erasable_syntax=true';
  const template = { version: 'v2', plugins: [{ local: 'node_modules/.bin/protoc-gen-es', out, opt }] };
  try {
    execFileSync('node_modules/.bin/buf', ['generate', 'src/daemon/cri', '--template', JSON.stringify(template)]);
    return readdirSync(out).map((file) => [`src/daemon/cri/${file}`, readFileSync(join(out, file), 'utf8')]);
  } finally {
    rmSync(out, { recursive: true });
  }
}

/** The version is written in package.json. Helm needs it in Chart.yaml too. */
function chartFile(): [string, string] {
  const path = 'charts/crr-operator/Chart.yaml';
  return [path, readFileSync(path, 'utf8').replace(/^(version|appVersion): .*$/gm, `$1: ${manifest.version}`)];
}

for (const [path, content] of [...crdFiles(), ...criFiles(), chartFile(), ...(await referenceFiles())]) {
  if (!process.argv.includes('--check')) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  } else if (!existsSync(path) || readFileSync(path, 'utf8') !== content) {
    console.error(`${path} is out of date; run \`make generate\``);
    process.exitCode = 1;
  }
}
