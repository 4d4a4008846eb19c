import { oncePer } from '../kube/look-up.ts';
import type { Container, Pod } from '../kube/resources.ts';

/** A file's name is no longer. */
const MAX_VALUE_LENGTH = 255;

/** A later variable of the same name wins. */
const variablesOf = oncePer(({ env = [] }: Container) => new Map(env.map((variable) => [variable.name, variable])));

/** The path that a `subPathExpr` stands for. Undefined unless each variable is a literal or a fact about the Pod. */
export function resolveSubPath(expression: string, pod: Pod, container: Container): string | undefined {
  const parts = expression.split(/\$\(([^$()]*)\)/).map((part, index) => {
    if (index % 2 === 0) return part;
    const { value, valueFrom } = variablesOf(container).get(part) ?? {};
    return valueFrom?.fieldRef ? fieldOf(pod, valueFrom.fieldRef.fieldPath) : value;
  });
  const isKnown = parts.every((part) => part !== undefined && part.length <= MAX_VALUE_LENGTH && !part.includes('$'));
  return isKnown && parts.length <= MAX_VALUE_LENGTH ? parts.join('') : undefined;
}

function fieldOf({ metadata, spec }: Pod, path: string): string | undefined {
  const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  const { name, namespace, uid } = metadata;
  const fields = map
    ? metadata[map as 'labels' | 'annotations']
    : { 'metadata.name': name, 'metadata.namespace': namespace, 'metadata.uid': uid, 'spec.nodeName': spec.nodeName };
  return (
    (Object.hasOwn(fields ?? {}, map ? key : path) && (fields as Record<string, string>)[map ? key : path]) || undefined
  );
}
