import type { Connection } from './connection.ts';
import { ignoring } from './errors.ts';
import type { KubeObject, Metadata, ObjectName } from './object.ts';
import { ListParser, type Page } from './parsers.ts';
import type { Resource } from './resources.ts';
import { Transport, type TransportOptions } from './transport.ts';

export type { Page };

export interface Query {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends Query {
  /** Asks for everything in one answer, which has no page token that could expire. */
  isUnpaged?: boolean;
  pageSize?: number;
  accept?: string;
}

export interface CreateOptions {
  dryRun?: boolean;
  timeoutMs?: number;
  onWarning?: (text: string) => void;
}

export interface PatchOptions {
  type?: keyof typeof PATCH_TYPE;
  subresource?: string;
  onWarning?: (text: string) => void;
}

const PATCH_TYPE = { merge: 'application/merge-patch+json', strategic: 'application/strategic-merge-patch+json' };
/** The API server holds a whole page in memory. We hold one item. */
const PAGE_SIZE = 100;

export function pathOf(
  { apiVersion, plural }: Resource,
  { namespace, name }: Partial<ObjectName>,
  subresource?: string,
): string {
  const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const segments = [...(namespace ? ['namespaces', namespace] : []), plural, name, subresource];
  return `${root}/${segments.flatMap((segment) => (segment ? encodeURIComponent(segment) : [])).join('/')}`;
}

/** Other names would address the whole collection, or a subresource: the API server decodes %2F before it routes. */
function isPossibleName(name: string): boolean {
  return Boolean(name) && !/^\.\.?$|[/%]/.test(name);
}

function objectPath(resource: Resource, name: ObjectName, subresource?: string): string {
  if (!isPossibleName(name.name)) throw new Error(`"${name.name}" cannot be the name of a ${resource.kind}`);
  return pathOf(resource, name, subresource);
}

export function withQuery(path: string, parameters: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '');
  const query = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)])).toString();
  return query ? `${path}?${query}` : path;
}

/** The API's verbs on plain JSON, so that no field is dropped or renamed on the way. */
export class KubeClient {
  readonly transport: Transport;

  constructor(connection: Connection, options: TransportOptions) {
    this.transport = new Transport(connection, options);
  }

  /** A live read. Undefined if there is no such object. */
  get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<T | undefined> {
    if (!isPossibleName(name.name)) return Promise.resolve(undefined);
    return this.transport.json<T>({ path: pathOf(resource, name) }).catch(ignoring(404));
  }

  /**
   * Gives a list in parts as it arrives: a part is one network chunk's items, whatever the size of the pages.
   * The loop holds a connection, so do not wait for anything slow in it.
   */
  async *pages<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, isUnpaged, accept, pageSize = PAGE_SIZE } = options;
    let token: string | undefined;
    do {
      const parameters = { labelSelector, fieldSelector, limit: isUnpaged ? undefined : pageSize, continue: token };
      const path = withQuery(pathOf(resource, { namespace }), parameters);
      for await (const page of this.transport.read({ path, accept }, () => new ListParser<T>())) {
        token = page.metadata.continue;
        yield page;
      }
    } while (token);
  }

  /** Holds every object whole. In a server, use `pages` for any kind that a tenant can create. */
  async list<T extends KubeObject>(resource: Resource<T>, query: Query = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(resource, query)) items.push(...page.items);
    return items;
  }

  create<T extends KubeObject>(
    resource: Resource<T>,
    object: { metadata?: Partial<Metadata> } & Record<string, unknown>,
    { dryRun, ...options }: CreateOptions = {},
  ): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata?.namespace });
    return this.transport.json<T>({
      method: 'POST',
      path: withQuery(path, { dryRun: dryRun ? 'All' : undefined }),
      body: { apiVersion: resource.apiVersion, kind: resource.kind, ...object },
      ...options,
    });
  }

  /** Put `metadata.resourceVersion` in the patch to make it conditional. */
  async patch<T extends KubeObject>(
    resource: Resource<T>,
    name: ObjectName,
    patch: object,
    { type = 'merge', subresource, onWarning }: PatchOptions = {},
  ): Promise<T> {
    const path = objectPath(resource, name, subresource);
    return this.transport.json<T>({ method: 'PATCH', path, body: patch, contentType: PATCH_TYPE[type], onWarning });
  }

  /** Conditional on the object's resourceVersion. */
  async replace<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const body = { ...object, apiVersion: resource.apiVersion, kind: resource.kind };
    return this.transport.json<T>({ method: 'PUT', path: objectPath(resource, object.metadata), body });
  }

  /** An object that is gone already is no error. */
  async delete(
    resource: Resource,
    name: ObjectName,
    preconditions?: { uid?: string; resourceVersion?: string },
  ): Promise<void> {
    const call = { method: 'DELETE', path: objectPath(resource, name), body: { preconditions } };
    await this.transport.text(call).catch(ignoring(404));
  }

  close(): void {
    this.transport.close();
  }
}
