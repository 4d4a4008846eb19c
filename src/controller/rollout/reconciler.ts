import { verdictOf } from '../../api/condition.ts';
import { LIMIT } from '../../api/limits.ts';
import { LABEL } from '../../api/names.ts';
import { isSameJson, keyOf } from '../../api/object.ts';
import type { Pod } from '../../api/pod.ts';
import { hasStoppedNothing, isCompleted, type RecreateRequest } from '../../api/request.ts';
import { PODS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout, RolloutStatus } from '../../api/rollout.ts';
import { rolloutOrder } from '../../api/roster.ts';
import { messageOf } from '../../api/text.ts';
import { hasStatus, ignoring, isConflict } from '../../kube/errors.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { describeTarget, listPodsOf, resolveTarget, type Target } from '../../kube/workloads.ts';
import type { Census } from '../availability.ts';
import { statusPatch, type ControllerContext } from '../context.ts';
import { ifSamePod } from '../pod-key.ts';
import type { Child } from './child.ts';
import { LOOK_AHEAD, type Attempt, type RolloutFacts } from './facts.ts';
import { planRollout } from './plan.ts';
import { RosterStore, type Roster } from './roster.ts';
import { ended, isRunDue, newRun, type RolloutFailure } from './status.ts';

/** What is kept in memory of a run that has not ended. */
interface Run {
  namespace: string;
  roster: Roster;
  places: Map<string, number>;
  census: Census;
  /** UIDs of Pods that a live read has shown to be gone. */
  gone: Set<string>;
}

/** Objects that were read live, or just created, because the cache may not show them yet. */
interface Uncached {
  pods: Map<string, Pod>;
  requests: Map<string, RecreateRequest>;
}

const RETRY_CREATE_MS = 1000;

/** Applies the plans for rollouts, by UID. */
export class RolloutReconciler {
  readonly queue: WorkQueue;
  readonly #context: ControllerContext;
  readonly #rosters: RosterStore;
  readonly #runs = new Map<string, Run>();

  constructor(context: ControllerContext) {
    const { caches, availability, log } = context;
    this.#context = context;
    this.#rosters = new RosterStore(context.client, context.ownNamespace);
    this.queue = new WorkQueue({
      concurrency: 4,
      work: (uid) => this.#reconcile(uid),
      onError: (err, uid) => {
        const rollout = keyOf(caches.rolloutByUid(uid)?.metadata ?? { name: uid });
        log[isConflict(err) ? 'debug' : 'warn']({ err, rollout }, 'reconcile failed; retrying');
      },
    });
    caches.rollouts.onChange((current, previous) => this.queue.add((current ?? previous)?.metadata.uid ?? ''));
    caches.requests.onChange((current, previous) => {
      const uid = (current ?? previous)?.metadata.labels?.[LABEL.rolloutUid];
      if (uid !== undefined) this.queue.add(uid);
    });
    availability.onChange((namespace) => {
      for (const [uid, run] of this.#runs) if (run.namespace === namespace) this.queue.add(uid);
    });
  }

  /** Finds the rosters of earlier leaders, so that those of deleted rollouts are removed. */
  async recover(): Promise<void> {
    for (const uid of await this.#rosters.findAll()) this.queue.add(uid);
  }

  async #reconcile(uid: string): Promise<number | undefined> {
    const rollout = this.#context.caches.rolloutByUid(uid);
    if (!rollout || rollout.metadata.deletionTimestamp) await this.#tidy(uid, undefined);
    else if (isRunDue(rollout)) await this.#startRun(rollout);
    else return this.#advance(rollout);
    return undefined;
  }

  async #advance(rollout: Rollout): Promise<number | undefined> {
    const { uid } = rollout.metadata;
    const run = isCompleted(rollout) ? undefined : await this.#runOf(rollout);
    const uncached: Uncached = { pods: new Map(), requests: new Map() };
    const attempts = new Map<string, Attempt>();
    await this.#confirmMissing(rollout, run, uncached);
    let plan = planRollout(this.#factsOf(rollout, run, uncached, attempts));
    while (run && plan.toCreate.length > 0) {
      await Promise.all(plan.toCreate.map((child) => this.#create(child, run, uncached, attempts)));
      plan = planRollout(this.#factsOf(rollout, run, uncached, attempts));
    }

    const written = isSameJson(plan.status, rollout.status) ? rollout : await this.#writeStatus(rollout, plan.status);
    await this.#tidy(uid, written);
    if (written && plan.isExpired) {
      await this.#context.client.delete(ROLLOUTS, rollout.metadata, {
        uid,
        resourceVersion: written.metadata.resourceVersion,
      });
    }
    return attempts.values().some(({ outcome }) => outcome === 'unanswered') ? RETRY_CREATE_MS : plan.recheckInMs;
  }

  async #startRun(cached: Rollout): Promise<void> {
    const { client, caches, clock } = this.#context;
    const { namespace = '', uid } = cached.metadata;
    // If the answer to our last start was lost, that run's roster must not be replaced.
    const rollout = await client.get(ROLLOUTS, cached.metadata);
    if (rollout) caches.rollouts.observe(rollout);
    if (rollout?.metadata.uid !== uid || !isRunDue(rollout)) return;

    this.#dropRun(uid);
    const target = await resolveTarget(client, namespace, rollout.spec);
    const pods = target ? await listPodsOf(client, namespace, target, LIMIT.rolloutPods) : [];
    const status = newRun(rollout, pods.length, clock.now().wallMs);
    const problem = !target
      ? 'does not exist'
      : pods.length > LIMIT.rolloutPods && `has over ${LIMIT.rolloutPods} Pods`;
    if (problem) {
      const failure: RolloutFailure = {
        reason: 'InvalidTarget',
        message: `${describeTarget(rollout.spec)} ${problem}`,
      };
      await this.#writeStatus(rollout, ended(rollout, status, failure, clock.now().wallMs));
      return;
    }
    const roster = rolloutOrder(pods).map(({ metadata }) => [metadata.name, metadata.uid] as const);
    await this.#rosters.save(uid, status.run ?? 0, roster);
    this.#keepRun(rollout, roster, target);
    await this.#writeStatus(rollout, status);
  }

  async #runOf(rollout: Rollout): Promise<Run | undefined> {
    const { namespace = '', uid } = rollout.metadata;
    const known = this.#runs.get(uid);
    if (known) return known;
    const roster = await this.#rosters.load(uid, rollout.status?.run ?? 0);
    return roster && this.#keepRun(rollout, roster, await resolveTarget(this.#context.client, namespace, rollout.spec));
  }

  #keepRun({ metadata }: Rollout, roster: Roster, target: Target | undefined): Run {
    const { namespace = '', uid } = metadata;
    const places = new Map(roster.map(([name], place) => [name, place]));
    const includes = target?.includes ?? ((pod: Pod): boolean => places.has(pod.metadata.name));
    const run = {
      namespace,
      roster,
      places,
      gone: new Set<string>(),
      census: this.#context.availability.census(namespace, uid, includes),
    };
    this.#runs.set(uid, run);
    return run;
  }

  #dropRun(uid: string): void {
    this.#context.availability.dropCensus(this.#runs.get(uid)?.namespace ?? '', uid);
    this.#runs.delete(uid);
  }

  /** An object that the cache lacks may be gone, or only too new for it. */
  async #confirmMissing({ metadata, status = {} }: Rollout, run: Run | undefined, uncached: Uncached): Promise<void> {
    const { client, caches } = this.#context;
    const { namespace } = metadata;
    const { inHand = [], cursor = 0 } = status;
    for (const { request: name } of inHand) {
      const request = caches.requests.get({ namespace, name }) ?? (await client.get(REQUESTS, { namespace, name }));
      if (request) uncached.requests.set(name, request);
    }
    const next = run?.roster.slice(cursor, cursor + LOOK_AHEAD) ?? [];
    for (const [name, uid] of [...inHand.map(({ pod, podUID }) => [pod, podUID] as const), ...next]) {
      if (run?.gone.has(uid) || ifSamePod(caches.pods.get({ namespace, name }), uid)) continue;
      const pod = ifSamePod(await client.get(PODS, { namespace, name }), uid);
      if (pod) uncached.pods.set(uid, pod);
      else run?.gone.add(uid);
    }
  }

  #factsOf(rollout: Rollout, run: Run | undefined, uncached: Uncached, attempts: Map<string, Attempt>): RolloutFacts {
    const { caches, availability, clock, isUninstalling, stallSeconds } = this.#context;
    const { namespace, uid: rolloutUid } = rollout.metadata;
    return {
      rollout,
      isUninstalling,
      stallSeconds,
      now: clock.now(),
      pod: (name, uid) =>
        run?.gone.has(uid)
          ? undefined
          : (uncached.pods.get(uid) ?? ifSamePod(caches.pods.get({ namespace, name }), uid)),
      request: (name) => {
        const request = caches.requests.get({ namespace, name }) ?? uncached.requests.get(name);
        return request?.metadata.labels?.[LABEL.rolloutUid] === rolloutUid ? request : undefined;
      },
      run: run && {
        roster: run.roster,
        placeOf: (name) => run.places.get(name),
        unavailable: run.census.unavailable,
        isBeingRestarted: (pod) => availability.isBeingRestarted(pod),
        spentBudget: (pod, alsoDown) => availability.spentBudget(pod, alsoDown)?.metadata.name,
        attempts,
      },
    };
  }

  async #create(child: Child, run: Run, uncached: Uncached, attempts: Map<string, Attempt>): Promise<void> {
    const { client } = this.#context;
    const { metadata } = child;
    const podUid = metadata.labels?.[LABEL.podUid] ?? '';
    try {
      const request = await client.create(REQUESTS, child).catch(async (error: unknown) => {
        const existing = isConflict(error) ? await client.get(REQUESTS, metadata) : undefined;
        if (!existing || existing.metadata.labels?.[LABEL.rolloutUid] !== metadata.labels?.[LABEL.rolloutUid])
          throw error;
        return existing;
      });
      uncached.requests.set(metadata.name, request);
      attempts.set(podUid, { outcome: 'created' });
    } catch (error) {
      const isRefusal = hasStatus(error, 400, 403, 422);
      const message = messageOf(error).replace(/^admission webhook "[^"]*" denied the request: /, '');
      attempts.set(podUid, { outcome: isRefusal ? 'refused' : 'unanswered', message });
      if (!isRefusal) return;
      // The cause may be that the Pod has just gone, which is no failure.
      const pod = ifSamePod(
        await client.get(PODS, { namespace: metadata.namespace, name: child.spec.podName }),
        podUid,
      );
      if (pod) uncached.pods.set(podUid, pod);
      else run.gone.add(podUid);
    }
  }

  async #writeStatus(rollout: Rollout, status: RolloutStatus): Promise<Rollout | undefined> {
    const { client, caches, events, metrics, log } = this.#context;
    const patch = statusPatch(rollout, status);
    const written = await client
      .patch(ROLLOUTS, rollout.metadata, patch, { subresource: 'status' })
      .catch(ignoring(404));
    if (!written) return undefined;
    caches.rollouts.observe(written);

    const verdict = verdictOf(written);
    const isNewRun = status.run !== rollout.status?.run;
    const hasEnded = isCompleted(written) && (isNewRun || !isCompleted(rollout));
    if (verdict && (hasEnded || isNewRun)) {
      const { reason, message } = verdict;
      events.record(ROLLOUTS, rollout.metadata, {
        type: verdict.status === 'False' ? 'Warning' : 'Normal',
        reason,
        message,
      });
      log.info({ rollout: keyOf(rollout.metadata), run: status.run, reason, detail: message }, 'rollout progressed');
      if (hasEnded) metrics.recordRollout(reason);
    }
    return written;
  }

  /** Withdraws the requests that have stopped nothing and are no longer wanted, and forgets a run that is over. */
  async #tidy(uid: string, rollout: Rollout | undefined): Promise<void> {
    const { client, caches } = this.#context;
    const isRunning = rollout !== undefined && !isCompleted(rollout);
    const wanted = new Set(isRunning ? rollout.status?.inHand?.map(({ request }) => request) : []);
    const unwanted = caches
      .openRequestsOfRollout(uid)
      .filter((request) => !wanted.has(request.metadata.name) && !isCompleted(request) && hasStoppedNothing(request))
      .filter(({ metadata }) => !metadata.deletionTimestamp);
    // Conditional on the version, so that a request whose stop has just been claimed is left to finish.
    await Promise.all(
      unwanted.map(({ metadata }) => client.delete(REQUESTS, metadata, { resourceVersion: metadata.resourceVersion })),
    );
    if (isRunning) return;
    this.#dropRun(uid);
    await this.#rosters.remove(uid);
  }
}
