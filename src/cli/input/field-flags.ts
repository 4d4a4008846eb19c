const FLAGS: Record<string, string> = {
  'strategy.orderedRecreate': '--ordered',
  'strategy.forceRecreate': '--force-recreate',
  'strategy.skipBackOff': '--skip-back-off',
  'strategy.unreadyGracePeriodSeconds': '--drain',
  'strategy.terminationGracePeriodSeconds': '--grace-period',
  'strategy.minStartedSeconds': '--min-started',
  activeDeadlineSeconds: '--deadline',
  ttlSecondsAfterFinished: '--ttl',
};

/** The webhook's remedies name fields, which somebody who wrote no YAML has never seen. This adds the flag for each. */
export function withFlags(text: string): string {
  return text.replace(/\bspec\.((?:strategy\.)?\w+)/g, (path, field: string) =>
    Object.hasOwn(FLAGS, field) ? `${path} (${FLAGS[field]})` : path,
  );
}
