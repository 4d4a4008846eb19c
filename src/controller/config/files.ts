// The order for a daemon to digest a Pod's volumes, and what its report shows.
import { hash } from 'node:crypto';
import type { Cause } from '../../api/condition.ts';
import { CONFIG_REASON } from '../../api/reasons.ts';
import type { ConfigOrder, ConfigReport, RecreateRequest } from '../../api/request.ts';
import type { ConfigAssessment } from '../../domain/config-assessment.ts';
import type { DigestKey } from '../../domain/config-digest.ts';
import {
  presumeSubPaths,
  subPathGone,
  versionsOf,
  type ExpectedVolume,
  type Sources,
} from '../../domain/config-volumes.ts';
import { configMountsOf } from '../../domain/config.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { exceeds } from '../cache/bounds.ts';

/** Characters of JSON. The daemon caches the order, and a Pod can have thousands of volumes. */
const MAX_ORDER_LENGTH = 16_384;

/** What a plan needs to check a request's configuration. It is dropped after that one plan. */
export interface ConfigInput {
  sources: Sources;
  key: DigestKey;
  ownNamespace: string;
}

export interface FileFindings {
  /** Whether the report answers the present order. If not, it shows nothing. */
  isAnswered: boolean;
  stale: ExpectedVolume[];
  /** Why a container would lose a file that it mounts by subPath. */
  gone?: Cause;
  /** Whether the sources lack that file too. If not, the kubelet may yet bring it back. */
  isGoneForGood?: boolean;
  /** The same may be so. */
  doubt?: Cause;
  /** Whether the refresh that is due may remove the file of a subPathExpr that only the node can judge. */
  awaitsRefresh?: boolean;
  /** Why a container would not get some volume's files, however long the request waited. */
  undeliverable?: Cause;
  /** Why some volume could not be compared. */
  unknown?: Cause;
}

export const TOO_LARGE: Cause = {
  reason: CONFIG_REASON.tooLarge,
  message: 'the containers use too many or too large ConfigMaps and Secrets to check them all',
};

/**
 * Undefined if there is nothing to ask, or too much. The ID covers the sources' versions, so a matching report shows
 * files that were read while the sources were as they are now.
 */
export function orderFor(
  { spec, status }: RecreateRequest,
  pod: PodView,
  expected: readonly ExpectedVolume[],
  { sources, key: { publicKey } }: ConfigInput,
): ConfigOrder | undefined {
  const whole = expected.map(({ name, type, skip, digest, subPaths }) => ({
    name,
    type,
    skip,
    skipDigest: digest === undefined || undefined,
    subPaths: subPaths.length > 0 ? subPaths : undefined,
  }));
  // Where hundreds of subPaths leave no room, the files are still worth comparing.
  const volumes = exceeds(whole, MAX_ORDER_LENGTH) ? whole.map((one) => ({ ...one, subPaths: undefined })) : whole;
  if (volumes.length === 0 || exceeds(volumes, MAX_ORDER_LENGTH)) return undefined;
  // A forced request stops an instance in any case, so its replacement always starts after the check.
  const containers = restartableContainers(pod)
    .filter(({ name }) => named(spec.containers, name) && !spec.strategy?.forceRecreate && !isReload(spec))
    .filter((container) => configMountsOf(pod, container).length > 0)
    .map(({ name }) => name);
  const facts = JSON.stringify([publicKey, status?.configCheckStartTime, versionsOf(sources)]);
  return { id: hash('sha256', facts).slice(0, 16), publicKey, volumes, containers };
}

export function compareFiles(
  { volumes: expected, isTooLarge }: ConfigAssessment,
  order: ConfigOrder | undefined,
  report: ConfigReport | undefined,
  { key }: ConfigInput,
): FileFindings {
  const unknown = isTooLarge || (!order && expected.length > 0) ? TOO_LARGE : undefined;
  const seal = order && report?.id === order.id ? key.sealWith(report.publicKey) : undefined;
  if (!seal) return { isAnswered: !order, stale: [], unknown, ...presumeSubPaths(expected) };
  const reported = new Map(report?.volumes.map((volume) => [volume.name, volume]));
  const unseen = expected.filter(({ name }) => !reported.get(name)?.goneSubPaths);
  const findings: FileFindings = { isAnswered: true, stale: [], unknown, ...presumeSubPaths(unseen) };
  for (const volume of expected) {
    const { digest, problem, goneSubPaths = [] } = reported.get(volume.name) ?? {};
    const hidden = problem === 'SubPathHidden' ? subPathHidden(volume.name) : undefined;
    for (const subPath of goneSubPaths.flatMap((index) => volume.subPaths[index] ?? [])) {
      findings.gone = hidden ?? subPathGone(volume.name, subPath, true);
      findings.isGoneForGood = subPath.isAbsent;
    }
    if (volume.digest === undefined) continue;
    if (hidden) findings.undeliverable ??= hidden;
    else if (!digest) findings.unknown ??= causeOf(problem, volume.name);
    else if (digest === seal(volume.name, volume.digest)) continue;
    else if (volume.lossy) findings.unknown ??= volume.lossy;
    else findings.stale.push(volume);
  }
  findings.awaitsRefresh = findings.stale.some(
    ({ frozen, subPaths }) => !frozen && subPaths.some(({ path }) => path === undefined),
  );
  return findings;
}

function subPathHidden(volume: string): Cause {
  return {
    reason: CONFIG_REASON.subPathHidden,
    message: `a key of volume ${volume} was missing when a container started with it as a subPath, and the empty folder that the kubelet made then now hides the key; replace the Pod`,
  };
}

function causeOf(problem: ConfigReport['volumes'][number]['problem'], volume: string): Cause {
  if (problem === 'TooLarge') return TOO_LARGE;
  if (problem === 'NotFound') {
    const message = `the daemon finds no files of volume ${volume}; if the Pod has started, set the chart value daemon.kubeletRoot to the kubelet's --root-dir, and daemon.mountPropagation to HostToContainer`;
    return { reason: CONFIG_REASON.filesNotFound, message };
  }
  const message = `the daemon cannot read the files of volume ${volume}; they must be readable by their owner, and the chart value daemon.runAsUser must be 0`;
  return { reason: CONFIG_REASON.filesUnreadable, message };
}
