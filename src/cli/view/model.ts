import { ANNOTATION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import type { Way } from '../../domain/declared.ts';
import { isCheckOnly, isReload } from '../../domain/reload.ts';
import { isCompleted } from '../../domain/request.ts';
import type { Query } from '../../kube/client.ts';
import { shell } from '../../kube/shell.ts';
import { formatReference, KINDS, type ObjectOf, type OwnKind } from '../input/reference.ts';
import type { Restart } from '../restart-object.ts';
import type { Progress, Row } from './row.ts';

export type OwnObject = ObjectOf<OwnKind>;

export type Outcome = 'succeeded' | 'failed' | 'running';

/** The words for what is done to the containers. Commands take them from here, so that a reload is never called a restart. */
export const ACTIONS = {
  restart: { name: 'restart', doing: 'restarting', done: 'restarted', actedOn: 'stopped', outcome: 'ready' },
  reload: { name: 'reload', doing: 'reloading', done: 'reloaded', actedOn: 'reloaded', outcome: 'reloaded' },
  check: { name: 'check', doing: 'checking', done: 'checked', actedOn: 'stopped', outcome: 'checked' },
  replace: { name: 'replace', doing: 'replacing', done: 'replaced', actedOn: 'replaced', outcome: 'ready' },
};

export const capital = (word: string): string => word.replace(/^./, (first) => first.toUpperCase());

export type Action = (typeof ACTIONS)[keyof typeof ACTIONS];

/** Of a spec, or of the flags that will make one. */
export function actionOf(of: { isReload?: boolean; containers?: unknown }): Action {
  if (isCheckOnly(of)) return ACTIONS.check;
  return of.isReload || isReload(of) ? ACTIONS.reload : ACTIONS.restart;
}

export function wayText(way: Way | undefined): string {
  if (!way || 'problem' in way) return '-';
  return 'signal' in way ? way.signal : shell`${way.command}`;
}

interface Identity<K extends OwnKind> {
  kind: K;
  /** It has its apiVersion and kind, which the items of a list may lack. */
  object: ObjectOf<K>;
  uid: string;
  namespace: string;
  /** `crr/NAME`, `crro/NAME` or `crra/NAME`. */
  reference: string;
  /** When the object was created, or when a rollout's latest run started. */
  startMs: number;
  who?: string;
  why?: string;
}

interface Summary {
  /** `pod/NAME`, or the target. */
  subject: string;
  containers: string[];
  /** An automation is always running. */
  outcome: Outcome;
  /** The object as one row of a list. */
  row: Row;
}

interface Run {
  action: Action;
  progress: Progress;
  /** The reason and the message of the Succeeded condition. */
  reason?: string;
  message?: string;
  tookSeconds?: number;
  isPaused?: boolean;
  /** What has been done, as in "2 of 3 Pods restarted". */
  result: string;
  /** What did not go smoothly. */
  warnings: string[];
  /** Why the configuration was not verified. Each may end with a command to copy. */
  configNotes: string[];
  /** Where to look after a failure. A rollout knows only the name of the request. */
  failure: { pod?: string; request?: RecreateRequest | string };
  /** What to say if the object is deleted: how far it had got, and the kubectl arguments that show its Pods. */
  lastSeen: { text: string; command: string[] };
  /** Finds a rollout's requests. */
  requestsQuery?: Query;
}

export type RequestView = Identity<'Request'> & Summary & Run;
export type RolloutView = Identity<'Rollout'> & Summary & Run;
export type AutomationView = Identity<'Automation'> & Summary;
export type RestartView = RequestView | RolloutView;
export type View = RestartView | AutomationView;

export function identityOf<K extends OwnKind>(kind: K, object: ObjectOf<K>, startTime?: string): Identity<K> {
  const { name, uid, namespace = '', annotations = {}, creationTimestamp } = (object as OwnObject).metadata;
  const { resource } = KINDS[kind];
  return {
    kind,
    object: { apiVersion: resource.apiVersion, kind: resource.kind, ...object },
    uid,
    namespace,
    reference: formatReference({ kind, name }),
    startMs: Date.parse(startTime ?? creationTimestamp),
    who: annotations[ANNOTATION.requestedBy],
    why: annotations[ANNOTATION.reason],
  };
}

/** A completed restart has succeeded only if its Succeeded condition is True. */
export function outcomeOf(restart: Restart): Outcome {
  if (!isCompleted(restart)) return 'running';
  return succeededConditionOf(restart)?.status === 'True' ? 'succeeded' : 'failed';
}

export function secondsBetween(from: string | undefined, to: string | undefined): number | undefined {
  return from && to ? (Date.parse(to) - Date.parse(from)) / 1000 : undefined;
}
