// The Pod, the strategy and the rule that the tests of policies have in common.
import { container, pod } from './pods.ts';

export const selector = { matchLabels: { app: 'web' } };

export const FORCE = { forceRecreate: true };

export const NO_FORCE = { allowForce: false };

export const startWeb = (box, options?) =>
  box.start(pod('web', [container('app'), container('vault-agent')], { labels: selector.matchLabels, ...options }));

export const rulesIn = ({ message }) => [...message.matchAll(/, rule (\w+):/g)].map(([, rule]) => rule);
