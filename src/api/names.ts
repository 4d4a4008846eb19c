/** Labels, annotations and other names that users and clients rely on. None of them may change. */

export const LABEL = {
  podUid: 'crr.apps.kruise.io/pod-uid',
  nodeName: 'crr.apps.kruise.io/node-name',
  active: 'crr.apps.kruise.io/active',
  /** The controller sets it once the daemon has nothing left to do for a request. Daemons do not load such requests. */
  finished: 'crr-operator.dev/finished',
  readinessGate: 'crr-operator.dev/readiness-gate',
  /** On a Pod during a hold. Only such Pods reach the webhook that keeps them unready. */
  held: 'crr-operator.dev/held',
  rolloutUid: 'crr-operator.dev/rollout-uid',
  /** On a rollout's requests: the number of the run, and the workload that the rollout targets. */
  rolloutRun: 'crr-operator.dev/rollout-run',
  workloadKind: 'crr-operator.dev/workload-kind',
  workloadName: 'crr-operator.dev/workload-name',
  /** On an automation's rollouts: its UID, and the number of the run. */
  automationUid: 'crr-operator.dev/automation-uid',
  automationRun: 'crr-operator.dev/automation-run',
  /** On the webhook's own Pods. */
  issuesTickets: 'crr-operator.dev/issues-tickets',
} as const;

export const ANNOTATION = {
  reason: 'crr-operator.dev/reason',
  requestedBy: 'crr-operator.dev/requested-by',
  requesterGroups: 'crr-operator.dev/requester-groups',
  /** The whole node name, which may be too long for the label. */
  nodeName: 'crr-operator.dev/node-name',
  respectBudgets: 'crr-operator.dev/respect-disruption-budgets',
  /** On a request: admission chooses the drain. */
  defaultDrain: 'crr-operator.dev/default-drain',
  /** On a request: admission turns skipBackOff on where that is allowed, and it then loses no log. */
  defaultSkipBackOff: 'crr-operator.dev/default-skip-back-off',
  /** On a rollout: the number of the run that may go on past `pauseAfter`. */
  resumedRun: 'crr-operator.dev/resumed-run',
  /** On a rollout that is a copy of a stored one, as from a backup. Its first run restarts nothing. */
  restored: 'crr-operator.dev/restored',
  /** Shows the webhook that a review of this object comes from the API server. */
  ticket: 'crr-operator.dev/admission-ticket',
  /** On an automation: a new value starts a run for its stale containers. */
  trigger: 'crr-operator.dev/trigger',
  /** On an automation that the plugin made as one of many. Only the same kind of command changes it again. */
  origin: 'crr-operator.dev/origin',
  /** On a Pod: what each container has read, and when a request last found its files current. */
  configRecord: 'crr-operator.dev/config',
  configChecked: 'crr-operator.dev/config-checked',
  /** On a workload's Pod template: when a run last replaced its Pods. No manifest has it, so GitOps tools leave it alone. */
  replacedAt: 'crr-operator.dev/replaced-at',
  lastRestart: 'crr-operator.dev/last-restart',
  nudge: 'crr-operator.dev/nudge',
  /** The kubelet puts it on the API server's copy of a static Pod. */
  mirrorPod: 'kubernetes.io/config.mirror',
} as const;

/** On a Pod, and followed by a container's name: how that container checks and reloads its configuration. */
export const ANNOTATION_PREFIX = { Check: 'check.crr-operator.dev/', Reload: 'reload.crr-operator.dev/' } as const;

/** Ends the identity in the controller's Lease. A leader without it would take a rollout's reloads for restarts. */
export const LEADER_SUFFIX = '_reloads';

export const CONDITION = {
  succeeded: 'Succeeded',
  drain: 'PreRecreateGrace',
  reconciling: 'Reconciling',
  stalled: 'Stalled',
  configCurrent: 'ConfigCurrent',
  /** An automation has these three. */
  ready: 'Ready',
  progressing: 'Progressing',
  current: 'Current',
} as const;

export const DRAIN_FINALIZER = 'crr.apps.kruise.io/unready-acquired';
export const READINESS_GATE = 'KruisePodReady';
/** A Pod's condition, which is True during a hold. */
export const HOLD_CONDITION = 'crr-operator.dev/held';
/** The condition of a Pod that we have resized to skip a back-off. Its message says how to undo that. */
export const RESIZE_CONDITION = 'crr-operator.dev/resized';

/** The chart's workloads, service accounts and Lease. There is one install per cluster, so they are fixed. */
export const COMPONENT = {
  webhook: 'crr-operator-webhook',
  controller: 'crr-operator-controller',
  daemon: 'crr-operator-daemon',
} as const;

/** The controller reads Secrets only where this ClusterRole is bound to it. */
export const READ_SECRETS_ROLE = 'crr-operator-read-secrets';

/** The Secret in the operator's namespace that holds the key for automations' digests. */
export const DIGEST_KEY_SECRET = 'crr-operator-digest-key';

/** The Secret in the operator's namespace whose token lets a scraper see namespaces and workloads. */
export const METRICS_SECRET = 'crr-operator-metrics';

/** Both webhook configurations carry this name. */
export const WEBHOOK_CONFIGURATION = 'crr-operator';

/** The API server calls mutating configurations in the order of their names, and this one must come first. */
export const TICKET_CONFIGURATION = 'crr-admission-ticket';

export type Component = keyof typeof COMPONENT;

/** The labels on a component's Pods. */
export function componentLabels(component: Component): Record<string, string> {
  return { 'app.kubernetes.io/name': 'crr-operator', 'app.kubernetes.io/component': component };
}

/** The plugin's field manager. Admission names flags to a caller that sends it. */
export const PLUGIN_MANAGER = 'crr-plugin';
