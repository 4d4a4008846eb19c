import { ANNOTATION_PREFIX } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import type { Container, Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { canSkipBackOff, expectedBackOffSeconds } from '../back-off.ts';
import { annotationKeyOf, declaredWay, reloadWayOf } from '../declared.ts';
import {
  containerOf,
  containerStatusOf,
  mayRestartAllContainers,
  podConditionOf,
  restartableContainers,
  restartPolicyOf,
} from '../pod.ts';
import { isReload } from '../reload.ts';
import { stopHazardsOf } from '../stop-hazard.ts';
import { advise, type Advice } from './advice.ts';
import { say } from './message.ts';

const SKIP_BACK_OFF = { field: 'spec.strategy.skipBackOff' };
const OWN_HOSTS = ['', 'localhost', '127.0.0.1', '::1'];
const MAX_PROBES_NAMED = 5;

export function* adviseOnPod(spec: RequestSpec, pod: Pod, nowMs: number, lacksDaemon = false): Generator<Advice> {
  const { unreadyGracePeriodSeconds: drain, minStartedSeconds = 0, skipBackOff } = spec.strategy ?? {};
  if (lacksDaemon) {
    const message = `node ${pod.spec.nodeName} has no ready daemon, so nothing is restarted there until it has one`;
    yield advise('NoDaemon', message, '`kubectl crr doctor` says why');
  }

  const restarted = spec.containers.flatMap(({ name }) => containerOf(pod, name) ?? []);
  yield* adviseOnDeclarations(pod);
  yield* adviseOnCommands(spec, pod);
  if (isReload(spec)) return yield* adviseOnSignals(spec, pod);
  yield* adviseOnStandby(restarted, pod, nowMs);
  yield* adviseOnProbes(restarted, pod).slice(0, MAX_PROBES_NAMED);
  const hazards = stopHazardsOf(pod, restarted);
  for (const container of restarted) {
    yield* adviseOnContainer(container, pod, hazards.get(container.name));
    if (!skipBackOff || canSkipBackOff(pod, container)) continue;
    const message = say`${SKIP_BACK_OFF} does nothing for container ${container.name}: it needs restartPolicy Always`;
    yield advise('CannotSkipBackOff', message);
  }

  const backOffs = expectedBackOffs(spec, pod, nowMs).filter(({ canSkip }) => !(skipBackOff && canSkip));
  for (const { name, seconds, canSkip } of backOffs) {
    const message = `container ${name} was restarted recently, so the kubelet's back-off may keep it down for about ${seconds} s`;
    yield advise('BackOff', message, canSkip ? say`${SKIP_BACK_OFF} avoids that` : undefined);
  }
  const needed = (drain ?? 0) + Math.max(0, ...backOffs.map(({ seconds }) => seconds)) + minStartedSeconds;
  if ((spec.activeDeadlineSeconds ?? Infinity) <= needed) {
    const cause = `is ${spec.activeDeadlineSeconds}, but the drain, the expected back-off and minStartedSeconds take ${needed} s`;
    yield advise('DeadlineTooShort', say`${{ field: 'spec.activeDeadlineSeconds' }} ${cause}`, 'raise it');
  }
}

/** A container that was ready once, or that crashes, is broken, and a restart is the usual cure. These are neither. */
export function adviseOnStandby(containers: readonly Container[], pod: Pod, nowMs: number): Advice[] {
  const unreadySinceMs = Date.parse(podConditionOf(pod, 'Ready')?.lastTransitionTime ?? '');
  const standby = containers.find(({ name, readinessProbe }) => {
    const { ready, started, state } = containerStatusOf(pod, name) ?? {};
    if (!readinessProbe || ready || started === false) return false;
    const { initialDelaySeconds = 0, periodSeconds = 10 } = readinessProbe;
    const probedMs = Date.parse(state?.running?.startedAt ?? '') + (initialDelaySeconds + periodSeconds) * 1000;
    return unreadySinceMs <= probedMs && probedMs < nowMs;
  });
  if (!standby) return [];
  const message = `container ${standby.name} has been unready in a Pod since it started; if that is by design, as for a standby, a restart waits for it until it fails`;
  return [advise('UnreadyByDesign', message, 'replace such Pods instead')];
}

/** The containers that the kubelet would likely hold back after a stop now. */
export function expectedBackOffs(
  { containers }: RequestSpec,
  pod: Pod,
  nowMs: number,
): { name: string; seconds: number; canSkip: boolean }[] {
  return containers.flatMap(({ name }) => {
    const container = containerOf(pod, name);
    const seconds = expectedBackOffSeconds(containerStatusOf(pod, name), nowMs);
    return container && seconds > 0 ? { name, seconds, canSkip: canSkipBackOff(pod, container) } : [];
  });
}

function* adviseOnContainer(container: Container, pod: Pod, hazard: string | undefined): Generator<Advice> {
  const { name, image = '', imagePullPolicy } = container;
  const policy = restartPolicyOf(pod, container);
  if (hazard) yield advise('StopHazard', `container ${name} ${hazard}`);
  if (!hazard && policy !== 'Always') {
    const message = `container ${name} has restartPolicy ${policy} with restartPolicyRules, so it comes back only after some exit codes; otherwise it stays stopped`;
    yield advise('MayStayStopped', message);
  }
  if (!hazard && mayRestartAllContainers(container)) {
    const message = `container ${name} has a RestartAllContainers rule, so stopping it may restart every container of the Pod`;
    yield advise('MayRestartAll', message);
  }
  if (imagePullPolicy === 'Always' && !image.includes('@')) {
    const message = `container ${name} has imagePullPolicy Always, so the restart pulls ${quote(image)} again and may get another version, or none`;
    yield advise('PullsImage', message, 'name the image by digest to rule that out');
  }
}

/** A probe that a restarted container answers fails while that one is down, as with a mesh proxy that relays probes. */
function adviseOnProbes(restarted: readonly Container[], pod: Pod): Advice[] {
  const tcpPortsOf = ({ ports = [] }: Container) => ports.filter(({ protocol = 'TCP' }) => protocol === 'TCP');
  const serverByPort = new Map(restarted.flatMap((one) => tcpPortsOf(one).map((port) => [port.containerPort, one])));
  return restartableContainers(pod).flatMap((other) =>
    (['liveness', 'startup'] as const).flatMap((type) => {
      const port = probedPort(other[`${type}Probe`], other);
      const server = port === undefined ? undefined : serverByPort.get(port);
      if (!server || restarted.includes(other)) return [];
      // A startup probe no longer runs once it has succeeded.
      if (type === 'startup' && containerStatusOf(pod, other.name)?.started) return [];
      const message = `the ${type} probe of container ${other.name} goes to port ${port} of container ${server.name}, so the kubelet may restart ${other.name} too`;
      return advise('ProbeWillFail', message, "raise that probe's failureThreshold, or restart both");
    }),
  );
}

/** The port of this Pod that the probe dials. The kubelet looks a name up in the probed container alone. */
export function probedPort(probe: Container['livenessProbe'], container: Container): number | undefined {
  const { port, host = '' }: { port?: number | string; host?: string } =
    probe?.httpGet ?? probe?.tcpSocket ?? probe?.grpc ?? {};
  if (!OWN_HOSTS.includes(host)) return undefined;
  return typeof port === 'string' ? container.ports?.find(({ name }) => name === port)?.containerPort : port;
}

/** A misspelt container name would turn a check off in silence. */
export function adviseOnDeclarations(pod: Pod): Advice[] {
  const stray = Object.keys(pod.metadata.annotations ?? {}).find((key) =>
    Object.values(ANNOTATION_PREFIX).some(
      (prefix) => key.startsWith(prefix) && !containerOf(pod, key.slice(prefix.length)),
    ),
  );
  if (!stray) return [];
  const message = `the annotation ${quote(stray)} names no container of the Pod, so it does nothing`;
  return [advise('StrayAnnotation', message, 'correct it in the Pod template')];
}

/** A program's name may have spaces, but far more likely this is a line for a shell. */
export function adviseOnCommands({ containers }: RequestSpec, { metadata }: Pod): Advice[] {
  return containers.flatMap(({ name }) =>
    (['Check', 'Reload'] as const).flatMap((action) => {
      const way = declaredWay(metadata.annotations, action, name);
      const [program = '', ...rest] = way && 'command' in way ? way.command : [];
      if (rest.length > 0 || !program.includes(' ')) return [];
      const message = `the annotation ${annotationKeyOf(action, name)} has one word with spaces, and no shell will split it`;
      return advise('UnsplitCommand', message, 'list each word, as in ["nginx", "-t"]');
    }),
  );
}

export function adviseOnSignals(spec: RequestSpec, pod: Pod): Advice[] {
  return spec.containers.flatMap((requested) => {
    const way = reloadWayOf(pod.metadata.annotations, requested);
    const container = containerOf(pod, requested.name);
    if (!way || !('signal' in way) || !container || !keepsShell(container)) return [];
    const message = `the main process of container ${container.name} seems to be a shell, which does not pass ${way.signal} on`;
    return advise('ShellTakesSignal', message, 'start the program with exec, or declare a reload command');
  });
}

/** A shell gives way to a lone command by itself, but not always to the last of several. */
function keepsShell({ command = [], args = [] }: Container): boolean {
  const [program = '', ...rest] = [...command, ...args];
  const script = rest.join(' ').trim();
  return /(^|\/)(ba|da|a)?sh$/.test(program) && /[;&|\n]/.test(script) && !/\b(exec|trap)\b/.test(script);
}
