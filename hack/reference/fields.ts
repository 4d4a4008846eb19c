// The tables of each kind's spec and status, from the CRDs' schemas.
import { customResourceDefinitions } from '../../src/api/schema/crds.ts';
import { code, count, plain, table } from './markdown.ts';

interface Schema {
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  maxLength?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
}

interface Definition {
  names: { kind: string };
  versions: { schema: { openAPIV3Schema: Schema } }[];
}

/** These get one row, because Kubernetes or another kind's page describes their fields. */
const UNEXPANDED = /^(conditions|preStop|ports|rollout|last|selector|\w+Selector)$/;

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map(code).join(', ');
  if (schema.items) return 'list';
  if (schema.properties?.matchLabels) return 'label selector';
  return schema.format === 'date-time' ? 'time' : (schema.type ?? 'integer or string');
}

function limitOf({ minimum, maximum, maxItems, maxLength }: Schema): string {
  if (maxItems) return `${count(maxItems)} items`;
  if (maxLength) return `${count(maxLength)} characters`;
  if (minimum === undefined) return '';
  return maximum === undefined ? `from ${minimum}` : `${minimum} to ${count(maximum)}`;
}

function defaultOf({ default: value }: Schema, isRequired: boolean): string {
  if (isRequired) return 'required';
  return value === undefined || typeof value === 'object' ? '' : code(JSON.stringify(value).replaceAll('"', ''));
}

/** Leaves out the fields whose description starts with "Internal". */
function* fieldsOf(parent: Schema, prefix = ''): Generator<{ path: string; schema: Schema; isRequired: boolean }> {
  for (const [name, schema] of Object.entries(parent.properties ?? {})) {
    if (schema.description?.startsWith('Internal')) continue;
    yield { path: prefix + name, schema, isRequired: parent.required?.includes(name) ?? false };
    if (!UNEXPANDED.test(name)) yield* fieldsOf(schema.items ?? schema, `${prefix}${name}${schema.items ? '[]' : ''}.`);
  }
}

function specTable(spec: Schema): string {
  const rows = [...fieldsOf(spec)].map(({ path, schema, isRequired }) => [
    code(path),
    typeOf(schema),
    defaultOf(schema, isRequired),
    plain(schema.description ?? ''),
    limitOf(schema),
  ]);
  return table(['Field', 'Type', 'Default', 'Meaning', 'Limit'], rows);
}

function statusTable(status: Schema): string {
  const rows = [...fieldsOf(status)].map(({ path, schema }) => [
    code(path),
    typeOf(schema),
    plain(schema.description ?? ''),
  ]);
  return table(['Field', 'Type', 'Meaning'], rows);
}

export function* fieldBlocks(): Generator<[string, string]> {
  for (const crd of customResourceDefinitions()) {
    const { names, versions } = crd.spec as Definition;
    const { spec, status } = versions.at(-1)?.schema.openAPIV3Schema.properties ?? {};
    if (spec) yield [`${names.kind} spec`, specTable(spec)];
    if (status) yield [`${names.kind} status`, statusTable(status)];
  }
}
