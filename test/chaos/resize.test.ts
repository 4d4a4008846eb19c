// Faults that strike while a Pod is resized to skip its back-off.
import { afterAll, beforeEach, describe, expect, test } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { helm, RELEASE } from '../support/chart.ts';
import { until } from '../support/cluster.ts';
import { instancesOf, verdictOn } from '../support/faults-witness.ts';
import { between, FAULT, heal, podsOf, signal } from '../support/faults.ts';
import { inOperator, restoreDefaults } from '../support/operator.ts';
import { beginResize, CAN_RESIZE, resizeTo, resourcesOf, startSlowToShow, untilUndone } from '../support/resizes.ts';
import { inSandbox } from '../support/scenario.ts';

const webhooksHung = {
  name: 'both webhooks hang',
  async aim() {
    const pods = await podsOf('webhook');
    const signalAll = (name) => () => Promise.all(pods.map((pod) => signal(pod, name)));
    return (meanwhile) => between(signalAll('SIGSTOP'), meanwhile, signalAll('SIGCONT'));
  },
};

const NAMES = ['plain', 'deleted', 'autoscaled'];
const forAll = (act) => Promise.all(NAMES.map(act));
const cpuOf = (pod) => resourcesOf(pod).requests.cpu;

(CAN_RESIZE ? describe : describe.skip)('no Pod stays resized', () => {
  beforeEach(() => heal());
  afterAll(() => restoreDefaults());

  for (const fault of [
    FAULT.leaderKilled,
    FAULT.webhooksKilled,
    webhooksHung,
    FAULT.kubeletKilled,
    FAULT.apiServerKilled,
  ]) {
    test(
      `when ${fault.name}`,
      inSandbox(async (box) => {
        await forAll((name) => startSlowToShow(box, name, { nodeName: 'node1' }));
        const strike = await fault.aim(1);
        await forAll((name) => beginResize(box, name));
        await resizeTo(box, 'autoscaled', { requests: { cpu: '25m' } });
        await strike(async () => {
          if (!fault.hidesApi) {
            expect(cpuOf(await box.get(PODS, 'plain'))).toBe('11m');
            await box.delete(REQUESTS, 'deleted');
          }
          for (const name of NAMES) box.signal(name);
          // Undoing needs no webhook.
          if (fault === webhooksHung) await forAll((name) => untilUndone(box, name));
        });
        await box.delete(REQUESTS, 'deleted');

        for (const name of ['plain', 'autoscaled'])
          expect((await verdictOn(box, name)).verdict.reason).toBe('Recreated');
        expect((await forAll((name) => untilUndone(box, name))).map(cpuOf)).toEqual(['10m', '10m', '25m']);
        expect(NAMES.map((name) => instancesOf(box, name).filter(({ term }) => term.length > 0).length)).toEqual([
          2, 2, 2,
        ]);
      }),
    );
  }

  test(
    'when the operator is uninstalled',
    inSandbox(async (box) => {
      await forAll((name) => startSlowToShow(box, name));
      await forAll((name) => beginResize(box, name));
      // This leaves the undoing to the uninstall's own controller.
      await inOperator('scale', 'deployment', COMPONENT.controller, '--replicas=0');
      await until('the controllers to go', async () => (await podsOf('controller')).length === 0);
      await box.delete(REQUESTS, 'deleted');
      await resizeTo(box, 'autoscaled', { requests: { cpu: '25m' } });
      expect((await forAll((name) => box.get(PODS, name))).map(cpuOf)).toEqual(['11m', '11m', '25m']);

      await helm(['uninstall', ...RELEASE, '--wait']);
      expect((await forAll((name) => box.get(PODS, name))).map(cpuOf)).toEqual(['10m', '10m', '25m']);
      await forAll((name) => untilUndone(box, name));
      for (const name of NAMES) box.signal(name);
    }),
  );
});
