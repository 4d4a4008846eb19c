import type { TSchema } from 'typebox';
import { groupOf, type Resource } from '../../kube/resources.ts';
import { ANNOTATION } from '../names.ts';
import { AUTOMATIONS, POLICIES, REQUESTS, ROLLOUTS } from '../resources.ts';
import { automationSpec, automationStatus } from './automation.ts';
import { policySpec } from './policy.ts';
import { requestSpec } from './request-spec.ts';
import { requestStatus } from './request-status.ts';
import { rolloutSpec, rolloutStatus } from './rollout.ts';

interface Column {
  name: string;
  type: string;
  jsonPath: string;
  priority?: number;
}

interface Kind {
  resource: Resource;
  description: string;
  shortName: string;
  scope: 'Namespaced' | 'Cluster';
  /** Served beside the resource's own version, which is the one stored. */
  olderVersions?: string[];
  spec: TSchema;
  status?: TSchema;
  columns: Column[];
  /** For --field-selector. Kubernetes 1.30 accepts them, but ignores them unless a feature gate is on. */
  selectableFields?: string[];
}

export interface CustomResourceDefinition {
  apiVersion: string;
  kind: string;
  metadata: { name: string; labels: Record<string, string>; annotations: Record<string, string> };
  spec: object;
}

const column = (name: string, jsonPath: string, type = 'string'): Column => ({ name, type, jsonPath });
const wide = (narrow: Column): Column => ({ ...narrow, priority: 1 });
const annotation = (key: string): string => `.metadata.annotations.${key.replaceAll('.', '\\.')}`;
const counter = (field: string): Column => column(field.toUpperCase(), `.status.${field}`, 'integer');

const PHASE = column('PHASE', '.status.phase');
const RESULT = column('RESULT', '.status.conditions[?(@.type=="Succeeded")].reason');
const AGE = column('AGE', '.metadata.creationTimestamp', 'date');
const WHO_AND_WHY = [
  wide(column('REQUESTED-BY', annotation(ANNOTATION.requestedBy))),
  wide(column('REASON', annotation(ANNOTATION.reason))),
];

const KINDS: Kind[] = [
  {
    resource: REQUESTS,
    description: 'Restarts chosen containers of one running Pod in place.',
    shortName: 'crr',
    scope: 'Namespaced',
    olderVersions: ['v1alpha1'],
    spec: requestSpec,
    status: requestStatus,
    selectableFields: ['.spec.podName', '.status.phase'],
    columns: [
      PHASE,
      column('POD', '.spec.podName'),
      column('NODE', annotation(ANNOTATION.nodeName)),
      RESULT,
      AGE,
      ...WHO_AND_WHY,
    ],
  },
  {
    resource: ROLLOUTS,
    description: 'Restarts chosen containers in place in every Pod of a workload, a few Pods at a time.',
    shortName: 'crro',
    scope: 'Namespaced',
    spec: rolloutSpec,
    status: rolloutStatus,
    columns: [
      PHASE,
      column('TARGET', '.status.target'),
      ...['total', 'succeeded', 'failed', 'skipped', 'active'].map(counter),
      RESULT,
      AGE,
      wide(counter('run')),
      ...WHO_AND_WHY,
    ],
  },
  {
    resource: AUTOMATIONS,
    description: 'Restarts containers of a workload in place when their configuration changes, or on a schedule.',
    shortName: 'crra',
    scope: 'Namespaced',
    spec: automationSpec,
    status: automationStatus,
    columns: [
      column('READY', '.status.conditions[?(@.type=="Ready")].status'),
      column('STATUS', '.status.conditions[?(@.type=="Ready")].reason'),
      { ...column('STALE', '.status.stale'), type: 'integer' },
      column('CURRENT', '.status.conditions[?(@.type=="Current")].reason'),
      column('ACTIVITY', '.status.conditions[?(@.type=="Progressing")].reason'),
      column('SCHEDULE', '.spec.schedule.cron'),
      column('LAST-ROLLOUT', '.status.lastRollout'),
      AGE,
      wide(column('MESSAGE', '.status.conditions[?(@.type=="Ready")].message')),
      ...WHO_AND_WHY,
    ],
  },
  {
    resource: POLICIES,
    description: 'Says who may restart which containers, and how. Every policy that matches applies.',
    shortName: 'crrp',
    scope: 'Cluster',
    spec: policySpec,
    columns: [column('ACTION', '.spec.action'), AGE],
  },
];

function define(kind: Kind): CustomResourceDefinition {
  const { resource, description, spec, status } = kind;
  const group = groupOf(resource);
  const stored = resource.apiVersion.slice(group.length + 1);
  const properties = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${resource.plural}.${group}`,
      labels: { 'app.kubernetes.io/name': 'crr-operator' },
      annotations: { 'helm.sh/resource-policy': 'keep' },
    },
    spec: {
      group,
      scope: kind.scope,
      names: {
        kind: resource.kind,
        listKind: `${resource.kind}List`,
        plural: resource.plural,
        singular: resource.kind.toLowerCase(),
        shortNames: [kind.shortName],
      },
      versions: [...(kind.olderVersions ?? []), stored].map((name) => ({
        name,
        served: true,
        storage: name === stored,
        subresources: status && { status: {} },
        additionalPrinterColumns: kind.columns,
        selectableFields: kind.selectableFields?.map((jsonPath) => ({ jsonPath })),
        schema: {
          openAPIV3Schema: {
            type: 'object',
            description,
            required: ['spec'],
            properties: { ...properties, spec, status },
          },
        },
      })),
    },
  };
}

export function customResourceDefinitions(): CustomResourceDefinition[] {
  return JSON.parse(JSON.stringify(KINDS.map(define))) as CustomResourceDefinition[];
}
