// Reads a namespace, or all of them, with one list for each kind. It goes on past what the user may not read.
import { SOURCES, type SourceName } from '../../kube/config-objects.ts';
import { hasStatus, ignoring } from '../../kube/errors.ts';
import { LAST_APPLIED, type KubeObject, type Metadata } from '../../kube/object.ts';
import { TopOwners, workloadOf, type Owner } from '../../kube/owners.ts';
import { NAMESPACES, type PodSummary, type Resource } from '../../kube/resources.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { getMetadata, listMetadata, METADATA_ONLY } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { withoutManagedFields } from '../terminal/format.ts';
import { LiveRegion } from '../terminal/live-region.ts';
import type { Printer } from '../terminal/printer.ts';

export interface Listing<T> {
  items: T[];
  /** Whether the user may list the kind there. */
  covers: (namespace: string) => boolean;
  /** Says what is left out, if anything is. */
  gap?: string;
}

export type PlacedSource = SourceName & { namespace: string };
export type SourceMetadata = Pick<Metadata, 'resourceVersion' | 'creationTimestamp' | 'annotations' | 'managedFields'>;

export interface Sources {
  get: (source: PlacedSource) => SourceMetadata | 'Missing' | 'Forbidden';
  /** Undefined if the user may not list them. */
  namesIn: (namespace: string, kind: SourceName['kind']) => string[] | undefined;
}

const PAGE_SIZE = 500;
const REDRAW_MS = 100;
const LOG_MS = 3000;

export class Survey {
  readonly session: Session;
  /** Undefined for all namespaces. */
  readonly namespace: string | undefined;
  readonly #printer: Printer;
  readonly #region: LiveRegion | undefined;
  readonly #owners = new Map<PodSummary, Owner | undefined>();
  #shownMs = performance.now();
  #namespaces: Promise<string[] | undefined> | undefined;

  constructor(session: Session, allNamespaces: boolean | undefined, printer: Printer) {
    this.session = session;
    this.namespace = allNamespaces ? undefined : session.namespace;
    this.#printer = printer;
    this.#region = printer.canRedraw ? new LiveRegion(printer) : undefined;
  }

  get where(): string {
    return this.namespace ? `namespace ${this.namespace}` : 'any namespace';
  }

  /** Shows progress while `work` runs, so print nothing else meanwhile. */
  run<T>(work: () => Promise<T>): Promise<T> {
    return work().finally(() => this.#region?.clear());
  }

  /** Like `inParallel`, and it shows how far it has got. */
  each<T, R>(doing: string, items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
    let done = 0;
    return inParallel(items, (item) => work(item).finally(() => this.#show(`${doing}: ${++done} of ${items.length}`)));
  }

  /** A kind that the cluster does not serve has no items. By default they lose their managed fields, half their size. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    { trim = withoutManagedFields, ...query }: { labelSelector?: string; accept?: string; trim?: (item: T) => T } = {},
  ): Promise<Listing<T>> {
    const { client, namespace: own } = this.session;
    const items: T[] = [];
    const read = async (namespace: string | undefined): Promise<boolean> => {
      try {
        for await (const page of client.pages(resource, { ...query, namespace, pageSize: PAGE_SIZE })) {
          items.push(...page.items.map((item) => trim(item)));
          this.#show(`Reading ${resource.plural}: ${items.length}`);
        }
      } catch (error) {
        if (!hasStatus(error, 403, 404)) throw error;
        return error.statusCode === 404;
      }
      return true;
    };
    if (await read(this.namespace)) return { items, covers: () => true };
    const refusal = `you may not list ${resource.plural} in`;
    if (this.namespace) return { items, covers: () => false, gap: `${refusal} ${this.where}` };

    this.#namespaces ??= listMetadata(client, NAMESPACES).then((all) => all.map(({ name }) => name), ignoring(403));
    const known = await this.#namespaces;
    const allowed = new Set<string>();
    await inParallel(known ?? [own], async (namespace) => (await read(namespace)) && allowed.add(namespace));
    const denied = known?.filter((namespace) => !allowed.has(namespace));
    const tried = `all namespaces, nor the namespaces themselves, so ${allowed.has(own) ? `only ${own}` : 'none'} was read`;
    const gap = denied?.length === 0 ? undefined : `${refusal} ${denied ? listSome(denied) : tried}`;
    return { items, covers: (namespace) => allowed.has(namespace), gap };
  }

  /** A ReplicaSet's name tells only of a Deployment or an Argo Rollout, so this reads the others. */
  async readOwners(pods: readonly PodSummary[]): Promise<void> {
    const topOwners = new TopOwners(this.session.client);
    const unknown = pods.filter((pod) => workloadOf(pod)?.kind === 'ReplicaSet');
    await this.each('Reading owners', unknown, async (pod) => this.#owners.set(pod, await topOwners.of(pod)));
  }

  /** The Pod's workload, once `readOwners` has seen the Pod. */
  ownerOf(pod: PodSummary): Owner | undefined {
    return this.#owners.get(pod) ?? workloadOf(pod);
  }

  /** Reads metadata only. Where the user may not list a kind, it asks for each of the `wanted` by name. */
  async sources(wanted: readonly PlacedSource[]): Promise<Sources> {
    const idOf = ({ namespace, kind, name }: PlacedSource): string => `${namespace} ${kind} ${name}`;
    const found = new Map<string, ReturnType<Sources['get']>>();
    const listings = new Map<string, { covers: Listing<unknown>['covers']; byNamespace: Map<string, string[]> }>();
    for (const kind of new Set(wanted.map((source) => source.kind))) {
      const { items, covers } = await this.list(SOURCES[kind], { accept: METADATA_ONLY, trim: withoutCopy });
      for (const { metadata } of items) found.set(idOf({ namespace: '', ...metadata, kind }), metadata);
      const groups = Map.groupBy(items, ({ metadata }) => metadata.namespace ?? '');
      const names = [...groups].map(
        ([namespace, all]) => [namespace, all.map(({ metadata }) => metadata.name)] as const,
      );
      listings.set(kind, { covers, byNamespace: new Map(names) });
    }
    const unlisted = wanted.filter(({ kind, namespace }) => !listings.get(kind)?.covers(namespace));
    await this.each('Reading sources', [...new Map(unlisted.map((one) => [idOf(one), one]))], async ([id, source]) => {
      const read = getMetadata(this.session.client, SOURCES[source.kind], source);
      found.set(id, (await read.then((metadata) => metadata ?? ('Missing' as const), ignoring(403))) ?? 'Forbidden');
    });
    return {
      get: (source) => found.get(idOf(source)) ?? 'Missing',
      namesIn(namespace, kind): string[] | undefined {
        const { covers, byNamespace } = listings.get(kind) ?? {};
        return covers?.(namespace) ? (byNamespace?.get(namespace) ?? []) : undefined;
      },
    };
  }

  #show(text: string): void {
    if (performance.now() - this.#shownMs < (this.#region ? REDRAW_MS : LOG_MS)) return;
    this.#shownMs = performance.now();
    if (this.#region) this.#region.draw([[{ text, style: 'dim' }]]);
    else this.#printer.line(text);
  }
}

/** `kubectl apply` keeps a copy of the content in an annotation, which the API server sends along with the rest. */
function withoutCopy({ metadata }: KubeObject): KubeObject {
  delete metadata.annotations?.[LAST_APPLIED];
  return { metadata };
}
