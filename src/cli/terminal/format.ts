import { Document, Scalar, visit } from 'yaml';
import { groupOf } from '../../kube/resources.ts';
import { escapeUnsafe, hasUnsafeCharacter } from '../../kube/text.ts';

export const FORMATS = ['json', 'yaml', 'name'] as const;

export type Format = (typeof FORMATS)[number];

export interface Manifest {
  apiVersion?: string;
  kind?: string;
  metadata: { name?: string; managedFields?: unknown };
}

/** What `-o` prints. Several objects become a List, as in kubectl. */
export function formatObjects(objects: Manifest | Manifest[], format: Format): string {
  if (format === 'name') return [objects].flat().map(nameLine).join('');
  const value = Array.isArray(objects)
    ? { apiVersion: 'v1', kind: 'List', items: objects.map(withoutManagedFields) }
    : withoutManagedFields(objects);
  return formatValue(value, format);
}

export function formatValue(value: object, format: 'json' | 'yaml'): string {
  return escapeUnsafe(format === 'json' ? `${JSON.stringify(value, undefined, 2)}\n` : toYaml(value));
}

function nameLine({ apiVersion = '', kind = '', metadata }: Manifest): string {
  return `${kind.toLowerCase()}.${groupOf({ apiVersion })}/${metadata.name ?? ''}\n`;
}

export function withoutManagedFields<T extends Manifest>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

function toYaml(value: object): string {
  // Kubernetes reads YAML 1.1, where a bare `no` or `on` is a boolean.
  const document = new Document(value, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node): void {
      if (typeof node.value === 'string' && hasUnsafeCharacter(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
