import { Option } from 'commander';
import { COMPONENT, type Component } from '../../api/names.ts';
import { isLive } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { explain } from '../cluster/failure.ts';
import type { Session } from '../cluster/session.ts';
import { listComponent, locateInstall } from '../doctor/install.ts';
import { CliError, EXIT } from '../exit.ts';
import type { Verb } from '../verb.ts';

export const versionVerb: Verb<{ client?: boolean }> = {
  name: 'version',
  usage: '',
  description: 'Print the versions of the plugin and of the operator',
  help: `
Examples:
  kubectl crr version
  kubectl crr version --client

It exits 0 even if the operator's version cannot be read.`,
  takes: {},
  flags: () => [new Option('--client', "only the plugin's; contact no cluster")],
  async run(words, flags, connect, io, version) {
    if (words.length > 0) throw new CliError('version takes no name');
    io.stdout.line(`Plugin:   ${version}`);
    if (flags.client) return EXIT.succeeded;
    const operator = await connect()
      .then(readOperatorVersion)
      .catch((error: unknown) => `unknown (${explain(error).message})`);
    io.stdout.line(`Operator: ${operator}`);
    return EXIT.succeeded;
  },
};

async function readOperatorVersion({ client }: Session): Promise<string> {
  const { namespace } = await locateInstall(client);
  const components = Object.keys(COMPONENT) as Component[];
  const lists = await Promise.all(components.map((component) => listComponent(client, component, namespace)));
  if (lists.includes(undefined)) return `unknown (you may not list Pods in namespace ${namespace})`;
  const pods = lists.flatMap((list) => list ?? []);
  return describeVersions(pods, namespace);
}

/** During an upgrade, or after one that got stuck, the operator's Pods are of several versions. */
export function describeVersions(pods: readonly Pod[], namespace: string): string {
  const live = pods.filter(isLive);
  if (live.length === 0) return `not running (it has no Pods in namespace ${namespace})`;
  const versions = Map.groupBy(live, ({ metadata, spec }) => {
    const version = metadata.labels?.['app.kubernetes.io/version'] ?? 'unknown';
    return `${version} (image ${spec.containers[0]?.image})`;
  });
  return [...versions]
    .map(([version, group]) => (versions.size === 1 ? version : `${version} in ${count(group.length, 'Pod')}`))
    .join(', ');
}
