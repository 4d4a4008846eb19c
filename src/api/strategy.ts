// A new strategy field is a row here, and its entry in `strategyFields` in schema/request-spec.ts.
import { LIMIT } from './limits.ts';
import type { Strategy } from './request.ts';

/** The plugin and rollouts drain a Pod for this long, where domain/drain.ts finds that it helps. */
export const DEFAULT_DRAIN_SECONDS = 5;

export interface StrategyRow<Value = unknown> {
  flag: `--${string}`;
  help: string;
  /** The help of the flag's `--no-` form, if it has one. */
  negatedHelp?: string;
  /** Makes the flag take a duration. Any other flag is a switch. */
  maxSeconds?: number;
  /** What the switch sets the field to, if that is not `true`. */
  value?: Value;
  /** Set if admission may turn the field on for a rollout or the plugin, so that `false` has to be sent. */
  isOnUnlessOff?: true;
  /** What admission gives a request, what the CRD gives a rollout, and what the plugin sends without the flag. */
  defaults?: { request?: Value; rollout?: Value; plugin?: Value };
}

export const STRATEGY = {
  unreadyGracePeriodSeconds: {
    flag: '--drain',
    help: `keep the Pod unready this long first (default: ${DEFAULT_DRAIN_SECONDS}s if other Pods can take its traffic)`,
    maxSeconds: LIMIT.waitSeconds,
  },
  terminationGracePeriodSeconds: {
    flag: '--grace-period',
    help: "time for the hook and the stop signal (default: the Pod's)",
    maxSeconds: LIMIT.deadlineSeconds,
  },
  minStartedSeconds: {
    flag: '--min-started',
    help: 'how long a replacement must stay ready',
    maxSeconds: LIMIT.waitSeconds,
    defaults: { request: 0, rollout: 10, plugin: 10 },
  },
  serveWhileSettling: {
    flag: '--serve-while-settling',
    help: 'serve again as soon as the replacements are ready (default: if they have readiness probes, and no --min-started)',
    negatedHelp: 'keep a drained Pod out of service until the verdict',
  },
  orderedRecreate: {
    flag: '--ordered',
    help: 'stop each container only once the one before it has succeeded',
    defaults: { request: false },
  },
  stopTogether: {
    flag: '--together',
    help: "start all containers' hooks and grace periods at once, as on Pod deletion",
  },
  failurePolicy: {
    flag: '--ignore-failures',
    help: "go on with the Pod's other containers after one has failed",
    value: 'Ignore',
    defaults: { request: 'Fail' },
  },
  forceRecreate: {
    flag: '--force-recreate',
    help: 'stop even a container that is starting, was just replaced, or may not come back',
    defaults: { request: false },
  },
  requireCurrentConfig: {
    flag: '--require-current-config',
    help: 'stop nothing until the ConfigMap and Secret files on the node are current',
  },
  skipBackOff: {
    flag: '--skip-back-off',
    help: "bypass the kubelet's crash back-off even at the cost of logs, which are saved first (default: where no log is lost)",
    negatedHelp: "wait out the kubelet's crash back-off",
    isOnUnlessOff: true,
    defaults: { request: false },
  },
} as const satisfies { [Field in keyof Strategy]-?: StrategyRow<Strategy[Field]> };

export const STRATEGY_ROWS: [field: string, row: StrategyRow][] = Object.entries(STRATEGY);

export function strategyDefaults(of: 'request' | 'rollout'): Strategy {
  const entries = STRATEGY_ROWS.map(([field, { defaults }]) => [field, defaults?.[of]]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Strategy;
}
