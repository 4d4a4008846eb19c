import { attempt, IMAGE, OPERATOR_NAMESPACE, run } from './cluster.ts';

export const RELEASE = ['crr-operator', '-n', OPERATOR_NAMESPACE];

const colon = IMAGE.lastIndexOf(':');
export const IMAGE_VALUES = ['--set', `image.repository=${IMAGE.slice(0, colon)},image.tag=${IMAGE.slice(colon + 1)}`];

export const helm = (args, options) => run('helm', args, options);

export async function isInstalled() {
  return (await attempt('helm', ['status', ...RELEASE])).code === 0;
}

/** As the README says. */
export function installChart(...args) {
  return helm(['install', ...RELEASE, 'charts/crr-operator', '--create-namespace', '--wait', ...IMAGE_VALUES, ...args]);
}

/** Does not wait for the workloads. */
export function startUpgrade(args, chart = 'charts/crr-operator') {
  return helm(['upgrade', ...RELEASE, chart, '--reset-values', ...IMAGE_VALUES, ...args]);
}

/** With no arguments, this goes back to the default values. */
export const upgradeChart = (...args) => startUpgrade(['--wait', ...args]);
