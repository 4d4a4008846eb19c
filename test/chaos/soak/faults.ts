// Deals the faults, in two stretches. In the second no process of the operator is ended, so that its memory can be judged.
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../../../src/api/names.ts';
import { PODS } from '../../../src/kube/resources.ts';
import { until } from '../../support/cluster.ts';
import { CLUSTER_FAULT } from '../../support/faults-cluster.ts';
import { containerIdOf, FAULT, heal, leader, podsOf, untilGoneIfDeposed } from '../../support/faults.ts';
import { askStatus } from '../../support/operator.ts';
import { container, execHook, pod } from '../../support/pods.ts';
import { uptime } from '../../support/sandbox.ts';
import { floodFault } from './flood.ts';
import { onNode } from './requests.ts';
import { dice, IN_TIME, MINUTES, persist, POD_START, RESTARTS } from './soak.ts';
import { Subject } from './subject.ts';

/** The share of the restarts and reloads, and of the time, that the first stretch gets at least and at most. */
const FIRST_STRETCH = { restarts: 0.5, time: 0.65 };
const SAMPLE_EVERY_MS = 2000;
const STUBBORN_GRACE_SECONDS = 10;

const { containerdKilled, kubeletKilled, nodeFrozen } = FAULT;
const { nodePartitioned, webhooksPartitioned, operatorHung } = CLUSTER_FAULT;
/** These end no process of the operator, as long as they spare the leader's node. */
const SURVIVABLE = [containerdKilled, kubeletKilled, nodeFrozen, nodePartitioned, webhooksPartitioned];

async function startStubborn(soak, index) {
  const app = container('app', { ignoresTerm: true, lifecycle: execHook('sleep 4') });
  const manifest = pod('web', [app], { ...onNode(index), terminationGracePeriodSeconds: STUBBORN_GRACE_SECONDS });
  const traits = { app: { hasShortGrace: true, killAfterSeconds: STUBBORN_GRACE_SECONDS } };
  return Subject.start(soak, await soak.sandbox(`stubborn${index}`), manifest, { traits });
}

export class Dealer {
  /** As {process, size, seconds, mib}. */
  samples = [];
  #dice = dice('faults');

  static async create(soak) {
    const dealer = new Dealer();
    const box = await soak.sandbox('idle');
    const idlePod = (index) => Subject.start(soak, box, pod(`idle-${index}`, [container('app')], onNode(index)));
    const [flood, ...idle] = await Promise.all([floodFault(soak), idlePod(0), idlePod(1)]);
    const stubborn = await Promise.all([0, 1].map((index) => startStubborn(soak, index)));
    const deck = [...Object.values(FAULT), ...Object.values(CLUSTER_FAULT), flood];
    return Object.assign(dealer, { soak, box, idle, stubborn, deck });
  }

  async deal() {
    const { soak, deck } = this;
    const endSeconds = MINUTES * 60;
    const isEnough = () => soak.strikes.length >= deck.length && soak.size >= RESTARTS * FIRST_STRETCH.restarts;
    const anyNode = async () => 1 + this.#dice.below(2);
    await this.#dealFrom(deck, anyNode, () => isEnough() || soak.seconds > endSeconds * FIRST_STRETCH.time);

    await this.#heal(Object.keys(COMPONENT));
    const leaderPod = await leader();
    const otherNode = async () => ((await leader()).spec.nodeName === 'node1' ? 2 : 1);
    const goal = Math.max(RESTARTS, Math.ceil(soak.size + RESTARTS * (1 - FIRST_STRETCH.restarts)));
    soak.say(`from here on the operator's processes live, until ${goal} restarts and reloads`);
    const sampler = setInterval(() => this.#sample(leaderPod), SAMPLE_EVERY_MS);
    try {
      await this.#dealFrom(SURVIVABLE, otherNode, () => soak.size >= goal || soak.seconds > endSeconds, 15_000);
    } finally {
      clearInterval(sampler);
    }
  }

  /** Deals from a shuffled deck, so that every kind of fault comes up. */
  async #dealFrom(deck, chooseNode, isDone, maxPauseMs = 4000) {
    for (;;) {
      for (const fault of this.#dice.shuffled(deck)) {
        await sleep(this.#dice.below(maxPauseMs));
        if (isDone()) return;
        await this.#strike(fault, chooseNode).catch((error) =>
          this.soak.tally.fail(`the recovery from "${fault.name}"`, { error: error.stack }),
        );
      }
    }
  }

  /** Healing replaces a daemon that has crashed before, which interrupts its node's stops like the fault that does so. */
  async #heal(components) {
    const daemons = components.includes('daemon') ? await persist('the daemons', () => podsOf('daemon')) : [];
    const repairs = daemons
      .filter(({ status }) =>
        status.containerStatuses?.some(({ restartCount, state }) => restartCount || state.terminated),
      )
      .map(({ spec }) => ({ fault: FAULT.daemonReplaced, node: Number(spec.nodeName.at(-1)), to: Infinity }));
    this.soak.repairs.push(...repairs);
    for (const { node } of repairs) this.soak.say(`the daemon that had crashed is replaced (node${node})`);
    try {
      await heal(components);
    } finally {
      for (const repair of repairs) repair.to = uptime();
    }
  }

  async #strike(fault, chooseNode) {
    const { soak } = this;
    await this.#heal(fault.component ? [fault.component] : []);
    const [leaderPod, node] = [await leader(), await chooseNode()];
    const strike = await fault.aim(node);
    const judgeStop = fault.interruptsStops && (await this.#beginStop(node));
    const entry = { fault, node, from: uptime(), to: Infinity };
    soak.strikes.push(entry);
    soak.say(fault.aim.length > 0 ? `${fault.name} (node${node})` : fault.name);
    try {
      const isOperatorDown = fault === operatorHung || fault === webhooksPartitioned;
      Object.assign(entry, await strike(async () => isOperatorDown && this.#startNewPod(node)));
    } finally {
      entry.to = uptime();
    }
    for (const subject of this.idle) await subject.judge(undefined, { why: 'idle' });
    if (judgeStop) await judgeStop();
    await untilGoneIfDeposed(leaderPod);
  }

  /** Makes sure that the fault meets a stop. Resolves, once its hook runs, to a function that judges it. */
  async #beginStop(node) {
    const [subject, name] = [this.stubborn[node - 1], `before-fault-${this.soak.strikes.length}`];
    await subject.judge();
    // It is judged after the fault, which can outlast the usual TTL.
    await subject.ask(name, ['app'], {}, { ttlSecondsAfterFinished: undefined });
    await until('the hook', () => subject.instances()[0].hook.length > 0, IN_TIME);
    return async () => subject.judge(await subject.ended(name), { wasInterrupted: true });
  }

  /** Its label asks for the gate, so its creation calls the webhook. */
  async #startNewPod(node) {
    const name = `new-${this.soak.strikes.length}`;
    const error = await this.box
      .createPod(pod(name, [container('app')], { gated: true, nodeName: `node${node}` }))
      .then(() => this.box.saw('app', 'start', { pod: name, ...POD_START, everyMs: 200 }))
      .then(() => undefined, String);
    this.soak.tally.judge('newPod', { name, hasStarted: !error, error });
    await this.box.delete(PODS, name);
  }

  #sample(leaderPod) {
    const { size, seconds, pods } = this.soak;
    for (const found of pods.values()) {
      const component = found.metadata.labels?.['app.kubernetes.io/component'];
      if (!(component in COMPONENT) || !found.status.containerStatuses) continue;
      const role =
        found.metadata.uid === leaderPod.metadata.uid ? 'leader' : component.replace('controller', 'standby');
      const process = `${role} on ${found.spec.nodeName} (${containerIdOf(found)?.slice(-6)})`;
      askStatus(found, '/metrics', { signal: AbortSignal.timeout(SAMPLE_EVERY_MS) })
        .then(({ text }) => Number(/^process_resident_memory_bytes (\S+)$/m.exec(text)[1]) / 2 ** 20)
        .then((mib) => this.samples.push({ process, size, seconds, mib }))
        // A frozen node does not answer. A process with too few samples is not judged, which fails the soak.
        .catch(() => {});
    }
  }
}
