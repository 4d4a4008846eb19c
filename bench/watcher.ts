import { succeededConditionOf } from '../src/domain/condition.ts';
import { isCompleted } from '../src/domain/request.ts';
import { Informer } from '../src/kube/informer.ts';
import { kube } from '../test/support/cluster.ts';
import { progress } from './report.ts';

const PATIENCE_MS = 30 * 60_000;

/** Watches one kind in a namespace, and tells when a change arrived. Polling would add its own interval. */
export class Watcher extends Informer {
  #namespace;
  #waiting = new Map();

  static async start(kind, namespace) {
    const onError = (error) => progress(`the watch of ${kind.plural} failed: ${error.message}`);
    const watcher = new Watcher(kube, kind, { namespace, onError });
    watcher.#namespace = namespace;
    watcher.onChange((object) => object && watcher.#waiting.get(object.metadata.name)?.(object));
    await watcher.start();
    return watcher;
  }

  named(name) {
    return this.get({ namespace: this.#namespace, name });
  }

  /** Resolves to the time at which the object passes the check. Call it before the cause, once per name at a time. */
  when(name, check, timeoutMs = PATIENCE_MS) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const timer = setTimeout(() => reject(new Error(`gave up waiting for ${name}`)), timeoutMs);
    const look = (object) => {
      if (!object || !check(object)) return;
      resolve(performance.now());
      clearTimeout(timer);
      this.#waiting.delete(name);
    };
    this.#waiting.set(name, look);
    look(this.named(name));
    return promise;
  }

  /** For a request or a rollout: when it shows Completed. A failure has no time worth reporting, so it throws. */
  async succeeded(name, timeoutMs = PATIENCE_MS) {
    const atMs = await this.when(name, isCompleted, timeoutMs);
    const verdict = succeededConditionOf(this.named(name));
    if (verdict?.status !== 'True') throw new Error(`${name} ended as ${verdict?.reason}: ${verdict?.message}`);
    return atMs;
  }
}
