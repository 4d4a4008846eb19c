import type { Static } from 'typebox';
import type { KubeObject } from '../kube/object.ts';
import type { actionOrder, actionReport, SIGNALS } from './schema/action.ts';
import type { configOrder, configReport } from './schema/request-config.ts';
import type { preStop, requestSpec } from './schema/request-spec.ts';
import type { containerState, hookResult, requestStatus, stopOrder, stopReport } from './schema/request-status.ts';

export type RequestSpec = Static<typeof requestSpec>;
export type RequestStatus = Static<typeof requestStatus>;
export type RequestedContainer = RequestSpec['containers'][number];
export type Strategy = NonNullable<RequestSpec['strategy']>;
export type PreStop = Static<typeof preStop>;
export type ContainerState = Static<typeof containerState>;
export type HookResult = Static<typeof hookResult>;
export type StopOrder = Static<typeof stopOrder>;
export type StopReport = Static<typeof stopReport>;
export type ActionOrder = Static<typeof actionOrder>;
export type ActionReport = Static<typeof actionReport>;
export type Signal = (typeof SIGNALS)[number];
export type ConfigOrder = Static<typeof configOrder>;
export type ConfigReport = Static<typeof configReport>;

export interface RecreateRequest extends KubeObject {
  spec: RequestSpec;
  status?: RequestStatus;
}

/** What is left to know of a request that has finished. It has no containers, so a plan does not accept it. */
export interface RequestSummary extends KubeObject {
  spec: Pick<RequestSpec, 'podName' | 'ttlSecondsAfterFinished'>;
  status?: RequestStatus;
}

/** The value of the Pod's last-restart annotation. */
export interface LastRestart {
  request: string;
  containers: string[];
  requestedBy?: string;
  reason?: string;
  time: string;
}
