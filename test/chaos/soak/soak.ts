// What the soak's actors share: its size, its dice, the faults so far, and watches that spare the API server their polls.
import { createHash } from 'node:crypto';
import { availableParallelism, loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { RESIZE_CONDITION } from '../../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../../src/api/resources.ts';
import { isReady, podConditionOf } from '../../../src/domain/pod.ts';
import { isCompleted } from '../../../src/domain/request.ts';
import { ignoring } from '../../../src/kube/errors.ts';
import { Informer } from '../../../src/kube/informer.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { kube, until } from '../../support/cluster.ts';
import { gateOf } from '../../support/faults-witness.ts';
import { report } from '../../support/faults.ts';
import { isHeld } from '../../support/holds.ts';
import { Sandbox, uptime } from '../../support/sandbox.ts';
import { Logs, Tail } from './logs.ts';
import { Tally } from './tally.ts';

function sizeFrom(name, byDefault) {
  const text = process.env[name] || String(byDefault);
  if (!/^[1-9]\d{0,4}$/.test(text)) throw new Error(`${name} is "${text}": give a whole number from 1 to 99999`);
  return Number(text);
}

export const SEED = process.env.SEED || '1';
export const RESTARTS = sizeFrom('RESTARTS', 400);
export const MINUTES = sizeFrom('MINUTES', 12 + Math.ceil(RESTARTS / 100));
/** Above this load for each core, other work takes the machine's time, and every limit stretches with it. */
const OWN_LOAD = 6;
const limitOf = (seconds) => ({
  get timeoutMs() {
    return 1000 * seconds * Math.max(1, Math.max(...loadavg()) / availableParallelism() / OWN_LOAD);
  },
});
/** No fault lasts a minute, so whatever takes this long is stuck. */
export const IN_TIME = limitOf(180);
export const RUN_IN_TIME = limitOf(360);
/** How long a container may take to say what it has done. */
export const LATE_WORDS = limitOf(60);
export const POD_START = limitOf(30);
/** An automation takes changes that come sooner after its runs for a restart loop, and slows down. */
export const NO_ECHO_MS = 17_000;
const MAX_ERRORS_OF_AN_ACTOR = 3;
const HALF_AN_HOUR_MS = 30 * 60_000;

/** A stream of choices of its own for each name, so that one actor's pace does not change another's choices. */
export function dice(name) {
  let count = 0;
  const below = (limit) => createHash('sha256').update(`${SEED} ${name} ${count++}`).digest().readUInt32BE() % limit;
  const shuffled = (items) =>
    items
      .map((item) => ({ item, rank: below(2 ** 32) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  return { below, shuffled, oneIn: (odds) => below(odds) === 0 };
}

/** Repeats a call until it gets through. A conflict means that an earlier try did, and its answer was lost. */
export async function persist(what, call) {
  const attempt = async () => [await call().catch(ignoring(409))];
  return (await until(what, attempt, { ...IN_TIME, everyMs: 1000 }))[0];
}

/** Its log grows to thousands of lines and is polled all the time, so each line is parsed once. */
class LongSandbox extends Sandbox {
  #tail;
  #words = [];

  words() {
    this.#tail ??= new Tail(`${this.dir}/log`);
    this.#words.push(...Sandbox.parse(this.#tail.read()));
    return this.#words;
  }
}

/** The states of a Pod whose beginning is noted. */
const STATES = {
  closed: (pod) => gateOf(pod) === 'False',
  held: isHeld,
  resized: (pod) => podConditionOf(pod, RESIZE_CONDITION) !== undefined,
  back: (pod) => isReady(pod) && !isHeld(pod),
};

export class Soak {
  restarts = 0;
  reloads = 0;
  replacedPods = 0;
  repeatedHooks = 0;
  evictedPods = 0;
  isOver = false;
  /** As {fault, node, from, to, handoverSeconds}. */
  strikes = [];
  /** The same, for the daemons that were replaced between two faults. */
  repairs = [];
  tally = new Tally((violation) => this.#keep(violation));
  logs = new Logs(`.cache/logs/soak-${new Date().toISOString().slice(0, 19).replaceAll(':', '')}-${process.pid}`);
  pods = new Informer(kube, PODS, { onError: () => {} });
  requests = new Informer(kube, REQUESTS, { onError: () => {} });
  rollouts = new Informer(kube, ROLLOUTS, { onError: () => {} });
  automations = new Informer(kube, AUTOMATIONS, { onError: () => {} });
  /** By a request's UID: when its verdict was first seen. */
  verdictTimes = new Map();
  /** The UIDs of requests in which a daemon wrote a time that is far off. */
  skewedRequests = new Set();
  /** By a Pod's UID: when it was last seen to enter each of the STATES. */
  #stateTimes = new Map();
  #informers = [this.pods, this.requests, this.rollouts, this.automations];
  #collector;
  #boxes = [];
  #startedAt = uptime();

  async start() {
    this.requests.onChange((request) => request && this.#note(request));
    this.pods.onChange((pod, previous) => {
      for (const [state, isIn] of pod && previous ? Object.entries(STATES) : [])
        if (isIn(pod) && !isIn(previous))
          this.#stateTimes.set(pod.metadata.uid, { ...this.timesOf(pod), [state]: uptime() });
    });
    this.#collector = setInterval(() => this.logs.collect(), 2000);
    await Promise.all(this.#informers.map((informer) => informer.start()));
  }

  async stop() {
    clearInterval(this.#collector);
    this.logs.close();
    for (const informer of this.#informers) informer.stop();
    await Promise.all(this.#boxes.map((box) => box.dispose()));
  }

  #keep(violation) {
    const text = JSON.stringify(violation);
    const isNamed = ({ metadata }) => text.includes(metadata.namespace);
    this.logs.keep(
      violation,
      this.#informers.flatMap((informer) => [...informer.values()].filter(isNamed)),
    );
    this.say(
      `VIOLATION ${this.tally.violations.length} of ${violation.what}: ${JSON.stringify(violation.evidence).slice(0, 1500)}`,
    );
  }

  timesOf({ metadata }) {
    return this.#stateTimes.get(metadata.uid) ?? {};
  }

  podsIn({ namespace }) {
    return [...this.pods.values()].filter(({ metadata }) => metadata.namespace === namespace);
  }

  /** What RESTARTS counts. */
  get size() {
    return this.restarts + this.reloads;
  }

  /** Waits this long, or until the soak is over. */
  async rest(ms) {
    for (let leftMs = ms; leftMs > 0 && !this.isOver; leftMs -= 1000) await sleep(1000);
  }

  report(text) {
    report(text);
    this.logs.write('report.txt', `${text}\n`);
  }

  #note(request) {
    const { uid } = request.metadata;
    if (isCompleted(request) && !this.verdictTimes.has(uid)) this.verdictTimes.set(uid, uptime());
    const isOff = ({ deadline }) => Math.abs(Date.parse(deadline) - Date.now()) > HALF_AN_HOUR_MS;
    if (request.status?.stopReports?.some(isOff)) this.skewedRequests.add(uid);
  }

  get seconds() {
    return Math.round(uptime() - this.#startedAt);
  }

  say(text) {
    // The containers' logs have the uptime, and the operator's the time of day.
    this.report(
      `${new Date().toISOString().slice(11, 19)} ${Math.round(uptime())} ${String(this.size).padStart(5)} done  ${text}`,
    );
  }

  /** A namespace for one actor, which keeps its containers' log short. */
  async sandbox(name) {
    const box = await LongSandbox.create(`soak-${name}-${Date.now().toString(36)}`);
    this.#boxes.push(box);
    return box;
  }

  /** The faults that were in force since that time, on the node if one is named. */
  faultsSince(time, nodeName?) {
    const isThere = ({ fault, node }) => !nodeName || fault.strikesAllNodes || nodeName === `node${node}`;
    return [...this.strikes, ...this.repairs]
      .filter((strike) => strike.to >= time && isThere(strike))
      .map(({ fault }) => fault);
  }

  /** Plays an actor's rounds until the soak is over. A round that throws is a violation, and the next one goes on. */
  async play({ box, round, recover }) {
    for (let number = 1, errors = 0; !this.isOver && errors < MAX_ERRORS_OF_AN_ACTOR; number++) {
      try {
        await round(number);
      } catch (error) {
        errors++;
        const requests = [...this.requests.values()]
          .filter((request) => request.metadata.namespace === box.namespace && !isCompleted(request))
          .map(({ metadata, spec, status }) => ({ name: metadata.name, spec, status }));
        const log = box.witness().slice(-20);
        this.tally.fail(`round ${number} in ${box.namespace}`, { error: error.stack, requests, log });
        await recover?.().catch((cause) => this.say(`${box.namespace} did not recover: ${cause.message}`));
      }
    }
  }
}
