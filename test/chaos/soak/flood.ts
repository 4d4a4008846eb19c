// One namespace floods the operator, while another asks for restarts.
import { REQUESTS } from '../../../src/api/resources.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { kube } from '../../support/cluster.ts';
import { operatorPods } from '../../support/faults-cluster.ts';
import { between, containerIdOf } from '../../support/faults.ts';
import { container, pod } from '../../support/pods.ts';
import { onNode } from './requests.ts';
import { persist } from './soak.ts';
import { Subject } from './subject.ts';

const STORED_REQUESTS = 60;
const CALLERS = 8;
const MAX_CALLS_EACH = 500;
const BULK = { annotations: { 'crr.test/bulk': 'x'.repeat(100_000) } };

/** Resolves to a fault. It queues large requests behind a long drain, and keeps admission busy with more. */
export async function floodFault(soak) {
  const box = await soak.sandbox('flood');
  await box.start({ ...pod('web', [container('app')], onNode(0)), metadata: { name: 'web', ...BULK } });
  const bystanders = await Promise.all(
    [0, 1].map(async (index) =>
      Subject.start(soak, await soak.sandbox(`bystander${index}`), pod('web', [container('app')], onNode(index))),
    ),
  );
  const send = (dryRun) =>
    box.request('web', ['app'], { metadata: BULK, strategy: { unreadyGracePeriodSeconds: 3600 }, dryRun });

  async function restartBeside(bystander, processes) {
    const name = `flood-${soak.strikes.length}`;
    await bystander.judge();
    await bystander.ask(name, ['app']);
    const request = await bystander.ended(name).catch(() => undefined);
    const isRestarted = Boolean(request) && bystander.instances()[0].exitedAt !== undefined;
    const running = (await operatorPods()).filter(({ status }) => status.containerStatuses[0].state.running);
    const exited = processes.filter((id) => !running.map(containerIdOf).includes(id));
    soak.tally.judge('flood', { where: bystander.box.namespace, isRestarted, exited });
    await bystander.judge(request);
  }

  async function flood(processes) {
    let [stored, isFlooding] = [0, true];
    const full = Promise.withResolvers();
    async function keepCalling() {
      for (let calls = 0; isFlooding && calls < MAX_CALLS_EACH; calls++) {
        // The operator may refuse a flood.
        await send(stored >= STORED_REQUESTS).then(
          () => ++stored >= STORED_REQUESTS && full.resolve(),
          () => {},
        );
      }
    }
    const callers = Promise.all(Array.from({ length: CALLERS }, keepCalling));
    try {
      await Promise.race([full.promise, callers]);
      if (stored < STORED_REQUESTS) throw new Error(`only ${stored} requests of the flood were admitted`);
      await Promise.all(bystanders.map((bystander) => restartBeside(bystander, processes)));
    } finally {
      isFlooding = false;
      await callers;
    }
  }

  return {
    name: 'one namespace floods the operator',
    async aim() {
      const processes = (await operatorPods()).map(containerIdOf);
      const clear = () =>
        kube.transport.text({ method: 'DELETE', path: pathOf(REQUESTS, { namespace: box.namespace }) });
      return (meanwhile) =>
        between(
          meanwhile,
          () => flood(processes),
          () => persist('the end of the flood', clear),
        );
    },
  };
}
