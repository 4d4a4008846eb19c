import { gunzipSync, gzipSync } from 'node:zlib';
import { LABEL } from '../../api/names.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/object.ts';
import { resource } from '../../kube/resources.ts';

/** The Pods of one run, in the order in which they are taken. */
export type Roster = readonly (readonly [name: string, uid: string])[];

export interface StoredRoster {
  roster: Roster;
  /** The groups whose Pods count against maxUnavailable. An earlier release stored none, and counted the whole target. */
  peerGroups?: string[];
}

type Revision = KubeObject & { revision: number; data: { pods: string; peerGroups?: string } };

const pack = (value: unknown): string => gzipSync(JSON.stringify(value)).toString('base64');
const unpack = (text: string): unknown => JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString());

/**
 * Part of each roster's name. After a rollback, an earlier controller would go on with a run and ignore the fields that
 * it does not know, such as a pause. It finds no roster instead, and ends the run. Raise this when runs gain a field.
 */
const FORMAT = 'v3';

const REVISIONS = resource<Revision>('apps/v1', 'ControllerRevision', 'controllerrevisions');

/**
 * Keeps each running rollout's roster in a ControllerRevision, so that the rollout itself needs only a cursor.
 * They lie in the operator's namespace, where the rollout's user cannot add Pods to them.
 */
export class RosterStore {
  readonly #client: KubeClient;
  readonly #namespace: string;

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  /** Also moves each roster of an earlier format to its present name. */
  async *list(): AsyncGenerator<{ rolloutUid: string; run: number }> {
    const query = { namespace: this.#namespace, labelSelector: LABEL.rolloutUid };
    for await (const { items } of this.#client.pages(REVISIONS, query)) {
      for (const { metadata, revision: run, data } of items) {
        const rolloutUid = metadata.labels?.[LABEL.rolloutUid] ?? '';
        if (metadata.name !== this.#nameOf(rolloutUid, run).name) {
          await this.#write(rolloutUid, run, data);
          await this.#client.delete(REVISIONS, metadata);
        }
        yield { rolloutUid, run };
      }
    }
  }

  save(rolloutUid: string, run: number, { roster, peerGroups }: StoredRoster): Promise<void> {
    return this.#write(rolloutUid, run, { pods: pack(roster), peerGroups: peerGroups && pack(peerGroups) });
  }

  async load(rolloutUid: string, run: number): Promise<StoredRoster | undefined> {
    const stored = await this.#client.get(REVISIONS, this.#nameOf(rolloutUid, run));
    if (!stored) return undefined;
    const { pods, peerGroups } = stored.data;
    return { roster: unpack(pods) as Roster, peerGroups: peerGroups ? (unpack(peerGroups) as string[]) : undefined };
  }

  remove(rolloutUid: string, run: number): Promise<void> {
    return this.#client.delete(REVISIONS, this.#nameOf(rolloutUid, run));
  }

  async #write(rolloutUid: string, run: number, data: Revision['data']): Promise<void> {
    const metadata = { ...this.#nameOf(rolloutUid, run), labels: { [LABEL.rolloutUid]: rolloutUid } };
    await this.#client.create(REVISIONS, { metadata, revision: run, data }).catch(async (error: unknown) => {
      if (!isConflict(error)) throw error;
      await this.#client.delete(REVISIONS, metadata);
      await this.#client.create(REVISIONS, { metadata, revision: run, data });
    });
  }

  #nameOf(rolloutUid: string, run: number): { namespace: string; name: string } {
    return { namespace: this.#namespace, name: `rollout-${rolloutUid}-${run}-${FORMAT}` };
  }
}
