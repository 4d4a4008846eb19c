import type { Surroundings } from '../../domain/advice/surroundings.ts';
import { allowedByStatus, allowsUnready } from '../../domain/budget.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { KubeObject } from '../../kube/object.ts';
import { BUDGETS, SERVICES, type Resource } from '../../kube/resources.ts';

/** Of each kind, as JSON. This bounds the memory, and the work for each Pod. */
const MAX_KEPT_LENGTH = 128 * 1024;

/** Reads the Services, and the budgets that could hold a run up. It keeps only what advice reads of them. */
export async function readSurroundings(client: KubeClient, namespace: string): Promise<Surroundings> {
  async function collect<T extends KubeObject>(kind: Resource<T>, trim: (item: T) => object | undefined): Promise<T[]> {
    const kept: T[] = [];
    let length = 0;
    try {
      for await (const { items } of client.pages(kind, { namespace })) {
        for (const item of items) {
          const [fields, { name, generation }] = [trim(item), item.metadata];
          if (!fields) continue;
          const trimmed = { ...fields, metadata: { name, generation } } as T;
          length += JSON.stringify(trimmed).length;
          if (length > MAX_KEPT_LENGTH) return kept;
          kept.push(trimmed);
        }
      }
    } catch {
      // These only give warnings, so a list that fails is no reason to refuse the rollout.
    }
    return kept;
  }
  const [budgets, services] = await Promise.all([
    collect(BUDGETS, (one) => (allowedByStatus(one) > 0 && allowsUnready(one) ? undefined : one)),
    collect(
      SERVICES,
      ({ spec: { type, selector, publishNotReadyAddresses } = {} }) =>
        selector && { spec: { type, selector, publishNotReadyAddresses } },
    ),
  ]);
  return { budgets, services };
}
