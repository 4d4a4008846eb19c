import { declaredWay } from '../../domain/declared.ts';
import { restartableContainers } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { wayText } from '../view/model.ts';
import { about, type Finding } from './finding.ts';

/** The dry runs warn of an annotation that names no container. */
export function judgeDeclarations(pod: Pod): Finding[] {
  return restartableContainers(pod).flatMap(({ name }) =>
    (['Check', 'Reload'] as const).flatMap((action) => {
      const way = declaredWay(pod.metadata.annotations, action, name);
      if (!way) return [];
      const { ok, fail } = about(`${action.toLowerCase()} of ${name}`);
      return 'problem' in way ? fail(way.problem, 'correct it in the Pod template') : ok(`by ${wayText(way)}`);
    }),
  );
}
