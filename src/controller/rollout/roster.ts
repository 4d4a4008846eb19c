import { gunzipSync, gzipSync } from 'node:zlib';
import { LABEL } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { resource } from '../../api/resources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';

/** The Pods of one run, in the order in which they are taken. */
export type Roster = readonly (readonly [name: string, uid: string])[];

type Revision = KubeObject & { revision: number; data: { pods: string } };

const REVISIONS = resource<Revision>('apps/v1', 'ControllerRevision', 'controllerrevisions');

/**
 * Keeps each running rollout's roster in a ControllerRevision, so that the rollout itself needs only a cursor.
 * They lie in the operator's namespace, where the rollout's user cannot add Pods to them.
 */
export class RosterStore {
  readonly #client: KubeClient;
  readonly #namespace: string;
  readonly #stored = new Set<string>();

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  /** The UIDs of the rollouts that have a roster. Call it once, before anything else. */
  async findAll(): Promise<string[]> {
    const revisions = await this.#client.list(REVISIONS, {
      namespace: this.#namespace,
      labelSelector: LABEL.rolloutUid,
    });
    for (const { metadata } of revisions) this.#stored.add(metadata.labels?.[LABEL.rolloutUid] ?? '');
    return [...this.#stored];
  }

  async save(rolloutUid: string, run: number, roster: Roster): Promise<void> {
    const revision = {
      metadata: { ...this.#nameOf(rolloutUid), labels: { [LABEL.rolloutUid]: rolloutUid } },
      revision: run,
      data: { pods: gzipSync(JSON.stringify(roster)).toString('base64') },
    };
    this.#stored.add(rolloutUid);
    await this.#client.create(REVISIONS, revision).catch(async (error: unknown) => {
      if (!isConflict(error)) throw error;
      await this.#client.delete(REVISIONS, revision.metadata);
      await this.#client.create(REVISIONS, revision);
    });
  }

  async load(rolloutUid: string, run: number): Promise<Roster | undefined> {
    const stored = await this.#client.get(REVISIONS, this.#nameOf(rolloutUid));
    if (stored?.revision !== run) return undefined;
    return JSON.parse(gunzipSync(Buffer.from(stored.data.pods, 'base64')).toString()) as Roster;
  }

  async remove(rolloutUid: string): Promise<void> {
    if (this.#stored.has(rolloutUid)) await this.#client.delete(REVISIONS, this.#nameOf(rolloutUid));
    this.#stored.delete(rolloutUid);
  }

  #nameOf(rolloutUid: string): { namespace: string; name: string } {
    return { namespace: this.#namespace, name: `rollout-${rolloutUid}` };
  }
}
