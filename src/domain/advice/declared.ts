import { ANNOTATION_PREFIX } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import type { Container, Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { annotationKeyOf, declaredWay, reloadWayOf } from '../declared.ts';
import { containerOf } from '../pod.ts';
import { advise, type Advice } from './advice.ts';

/** A misspelt container name would turn a check off in silence. */
export function adviseOnDeclarations(pod: Pod): Advice[] {
  const stray = Object.keys(pod.metadata.annotations ?? {}).find((key) =>
    Object.values(ANNOTATION_PREFIX).some(
      (prefix) => key.startsWith(prefix) && !containerOf(pod, key.slice(prefix.length)),
    ),
  );
  if (!stray) return [];
  const message = `the annotation ${quote(stray)} names no container of the Pod, so it does nothing`;
  return [advise('StrayAnnotation', message, 'correct it in the Pod template')];
}

/** A program's name may have spaces, but far more likely this is a line for a shell. */
export function adviseOnCommands({ containers }: RequestSpec, { metadata }: Pod): Advice[] {
  return containers.flatMap(({ name }) =>
    (['Check', 'Reload'] as const).flatMap((action) => {
      const way = declaredWay(metadata.annotations, action, name);
      const [program = '', ...rest] = way && 'command' in way ? way.command : [];
      if (rest.length > 0 || !program.includes(' ')) return [];
      const message = `the annotation ${annotationKeyOf(action, name)} has one word with spaces, and no shell will split it`;
      return advise('UnsplitCommand', message, 'list each word, as in ["nginx", "-t"]');
    }),
  );
}

export function adviseOnSignals(spec: RequestSpec, pod: Pod): Advice[] {
  return spec.containers.flatMap((requested) => {
    const way = reloadWayOf(pod.metadata.annotations, requested);
    const container = containerOf(pod, requested.name);
    if (!way || !('signal' in way) || !container || !keepsShell(container)) return [];
    const message = `the main process of container ${container.name} seems to be a shell, which does not pass ${way.signal} on`;
    return advise('ShellTakesSignal', message, 'start the program with exec, or declare a reload command');
  });
}

/** A shell gives way to a lone command by itself, but not always to the last of several. */
function keepsShell({ command = [], args = [] }: Container): boolean {
  const [program = '', ...rest] = [...command, ...args];
  const script = rest.join(' ').trim();
  return /(^|\/)(ba|da|a)?sh$/.test(program) && /[;&|\n]/.test(script) && !/\b(exec|trap)\b/.test(script);
}
