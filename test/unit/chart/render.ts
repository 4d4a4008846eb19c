import { execFileSync } from 'node:child_process';
import { parseAllDocuments } from 'yaml';

export const CHART = 'charts/crr-operator';

/** The chart's objects for these values. It throws what Helm says. */
export function render(values = {}, kubeVersion = '1.30.0') {
  const args = ['template', 'release', CHART, '-n', 'ops', '--kube-version', kubeVersion, '-f', '-'];
  // The CRDs are large, so only tests that ask get them.
  const input = JSON.stringify({ crds: { install: false }, ...values });
  const text = execFileSync('helm', args, { input, encoding: 'utf8', stdio: 'pipe' });
  return parseAllDocuments(text).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() ?? [];
  });
}

export const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);

export const find = (objects, kind, component) =>
  ofKind(objects, kind).find(({ metadata }) => metadata.name === `crr-operator-${component}`);
