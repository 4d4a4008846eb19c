import type { V1Node } from '@kubernetes/client-node';
import { COMPONENT } from '../../api/names.ts';
import { isReady } from '../../domain/pod.ts';
import { pathOf, type KubeClient } from '../../kube/client.ts';
import { hasStatus, ignoring } from '../../kube/errors.ts';
import { PODS, type Pod, type Stored } from '../../kube/resources.ts';
import { clip, count } from '../../kube/text.ts';
import { isNodeReady, NODES } from '../../kube/workloads.ts';
import { ASK_AN_ADMIN } from '../cluster/controller-state.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { readLogLines } from '../cluster/logs.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { about, type Finding } from './finding.ts';
import { listComponent, troubleOf, type Install } from './install.ts';

type Node = Stored<V1Node>;

export interface DaemonFacts {
  namespace: string;
  /** Only a name is known of a node that the caller may not read. */
  nodes: { name: string; node?: Node }[];
  daemons: Pod[];
  /** What unready daemons say of their runtime socket, by Pod name. */
  diagnoses: ReadonlyMap<string, string | undefined>;
}

const MAX_DIAGNOSED = 16;
const READYZ_TIMEOUT_MS = 5000;

/** With `only`, it checks just those nodes. */
export async function checkDaemons(
  session: Session,
  { namespace }: Install,
  only?: readonly string[],
): Promise<Finding[]> {
  const { client } = session;
  const { skip } = about('daemons');
  const nodeName = only?.length === 1 ? only[0] : undefined;
  const [listed, known] = await Promise.all([
    listComponent(client, 'daemon', namespace, nodeName),
    client.list(NODES, { fieldSelector: nodeName && `metadata.name=${nodeName}` }).catch(ignoring(403)),
  ]);
  if (!listed) return [skip(`you may not list Pods in namespace ${namespace}`, ASK_AN_ADMIN)];

  const byName = new Map(known?.map((node) => [node.metadata.name, node]));
  const names = new Set(only ?? (byName.size > 0 ? byName.keys() : listed.flatMap(({ spec }) => spec.nodeName ?? [])));
  const nodes = [...names].map((name) => ({ name, node: byName.get(name) }));
  const daemons = listed.filter(({ spec }) => !only || names.has(spec.nodeName ?? ''));
  const unready = daemons
    .filter((pod) => !isReady(pod) && pod.spec.nodeName && !troubleOf(pod))
    .slice(0, MAX_DIAGNOSED);
  const diagnoses = await inParallel(unready, async (pod) => [pod.metadata.name, await diagnose(client, pod)] as const);
  const findings = judgeDaemons({ namespace, nodes, daemons, diagnoses: new Map(diagnoses) }, session.kubectl);
  if (known || only) return findings;
  return [...findings, skip('you may not list nodes, so one without a daemon would go unnoticed', ASK_AN_ADMIN)];
}

export function judgeDaemons(facts: DaemonFacts, kubectl: Session['kubectl']): Finding[] {
  const { namespace, nodes, daemons, diagnoses } = facts;
  const { ok, warn, fail } = about('daemons');
  const describeSet = kubectl.in(namespace)`describe ds/${COMPONENT.daemon}`;
  if (daemons.length === 0 && nodes.length === 0) return [fail('no node has a daemon', `see ${describeSet}`)];

  const byNode = Map.groupBy(daemons, ({ spec }) => spec.nodeName);
  const groups = Map.groupBy(nodes, ({ name, node }) => {
    const pods = byNode.get(name) ?? [];
    if (node && !isNodeReady(node)) return 'down';
    if (pods.length === 0) return 'missing';
    return pods.some(isReady) ? 'ready' : 'unready';
  });
  const names = (group: Parameters<typeof groups.get>[0]): string[] => groups.get(group)?.map(({ name }) => name) ?? [];
  const [ready, down, missing, unready] = [names('ready'), names('down'), names('missing'), names('unready')];
  // In a large cluster some node is always down, or left out on purpose.
  const warnOrFail = ready.length > 0 ? warn : fail;

  const findings: Finding[] = [];
  if (ready.length > 0) {
    const where = nodes.length === 1 ? `node ${ready[0]}` : `${ready.length} of ${count(nodes.length, 'node')}`;
    findings.push(ok(`ready, with a working runtime socket, on ${where}`));
  }
  if (down.length > 0) {
    findings.push(
      warnOrFail(
        `the node is not ready: ${listSome(down)}`,
        `see ${kubectl.in('')`describe node ${down.slice(0, 1)}`}`,
      ),
    );
  }
  if (missing.length > 0) {
    const remedy = `let the chart's daemon.tolerations, daemon.nodeSelector and daemon.affinity cover it; see ${describeSet}`;
    findings.push(warnOrFail(`nothing can be restarted where there is none: ${listSome(missing)}`, remedy));
  }
  for (const name of unready.slice(0, MAX_DIAGNOSED)) {
    const [pod] = byNode.get(name) ?? [];
    if (!pod) continue;
    const trouble = troubleOf(pod);
    const cause = trouble ?? diagnoses.get(pod.metadata.name) ?? 'it has no working runtime socket, or is starting';
    // These are containerd's, CRI-O's and Docker's words for a node whose mounts are private.
    const fix = cause.includes('not a shared or slave mount')
      ? "run `mount --make-rshared /` on the node, or set the chart's daemon.mountPropagation to None; "
      : '';
    const remedy = trouble
      ? `${fix}see ${kubectl.in(namespace)`describe pod/${pod.metadata.name}`}`
      : `check the node's runtime, or set the chart's daemon.runtimeSocket; see ${kubectl.in(namespace)`logs ${pod.metadata.name}`}`;
    findings.push(fail(`not ready on node ${name}: ${cause}`, remedy));
  }
  if (unready.length > MAX_DIAGNOSED) {
    findings.push(fail(`not ready on ${count(unready.length - MAX_DIAGNOSED, 'more node')}`, `see ${describeSet}`));
  }
  return findings;
}

/** Asks the daemon's /readyz which sockets it tried. If the user may not proxy to Pods, this reads its log instead. */
async function diagnose(client: KubeClient, pod: Pod): Promise<string | undefined> {
  const { namespace, name } = pod.metadata;
  const port = pod.spec.containers.flatMap(({ ports }) => ports ?? []).find((entry) => entry.name === 'status');
  try {
    const path = `${pathOf(PODS, { namespace, name: `${name}:${port?.containerPort}` }, 'proxy')}/readyz`;
    if (port) await client.transport.text({ path, timeoutMs: READYZ_TIMEOUT_MS });
  } catch (error) {
    // The API server's own 503 is a Status, with a code.
    if (hasStatus(error, 503) && error.status.code === undefined) return error.message;
  }
  const lines = await readLogLines(client, pod, { tailLines: 1 }).catch(() => undefined);
  return lines?.[0] && `its log ends with ${clip(lines[0], 400)}`;
}
