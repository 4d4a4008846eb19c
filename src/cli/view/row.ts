import type { Style } from '../terminal/printer.ts';

export type Tone = 'waiting' | 'busy' | 'good' | 'bad';

/** What one container, Pod or rollout is doing. */
export interface Row {
  name: string;
  tone: Tone;
  state: string;
  detail?: string;
  /** When the wait is expected to end, by the control plane's clock. */
  untilMs?: number;
  /** What happens at `untilMs`, if that is more than the end of the wait. */
  untilEvent?: string;
  /** Set once it has a verdict. */
  tookSeconds?: number;
  /** Set while a rollout waits for the user to resume it. */
  isPaused?: boolean;
}

export interface Progress {
  /** The Pod of a request, or the count of a rollout. */
  whole: Row;
  /** The containers of a request, or the Pods of a rollout. */
  parts: Row[];
}

export const TONES: Record<Tone, { mark: string; style: Style }> = {
  waiting: { mark: '·', style: 'yellow' },
  busy: { mark: '›', style: 'cyan' },
  good: { mark: '✓', style: 'green' },
  bad: { mark: '✗', style: 'red' },
};

export function hasEnded({ tone }: Row): boolean {
  return tone === 'good' || tone === 'bad';
}

export function joinDetails(...details: (string | false | undefined)[]): string | undefined {
  return details.filter(Boolean).join('; ') || undefined;
}
