const DAY = 86_400;

export const LIMIT = {
  containers: 64,
  reasonLength: 1024,
  triggerLength: 1024,
  /** An annotation that declares a check or a reload. */
  commandBytes: 2048,
  /** How long its command may run. */
  commandSeconds: 30,
  /** The drain and minStartedSeconds. */
  waitSeconds: 7 * DAY,
  /** The grace period and activeDeadlineSeconds. */
  deadlineSeconds: 365 * DAY,
  ttlSeconds: 3650 * DAY,
  /** A new object as JSON. Of etcd's 1.5 MiB, this leaves room for the status and for later annotations. */
  requestBytes: 512 * 1024,
  rolloutBytes: 512 * 1024,
  unfinishedRequestsPerPod: 100,
  /** On top of those, so that an urgent request can take over a stop that has a full queue behind it. */
  extraForcedRequestsPerPod: 10,
  rolloutPods: 20_000,
  podNames: 1000,
  /** As JSON. The controller keeps no longer selector in memory. */
  selectorLength: 8192,
  /** Keeps a rollout's status small, whatever maxUnavailable says. */
  rolloutPodsAtOnce: 100,
} as const;

export const AUTOMATION_LIMIT = {
  sources: 100,
  /** The keys that the containers name one by one, over all sources. */
  namedKeys: 1000,
  /** Those that own the Pods of one selector. */
  workloads: 500,
  perNamespace: 500,
  /** Characters of JSON. */
  specLength: 65_536,
} as const;
