// A plot is plain JSON. Each event comes `afterMs` after the one before it; world.ts has what they do.
import * as fc from 'fast-check';
import { SHAPES, SOURCES } from './shapes.ts';

const n = fc.nat(11);
const source = fc.constantFrom(...Object.keys(SOURCES));
const write = { source, key: fc.constantFrom('a', 'a', 'b') };
const forMs = fc.constantFrom(1000, 12_000, 40_000, 200_000);
const pullMs = fc.constantFrom(500, 20_000, 100_000);
const isHeld = fc.boolean();
const afterMs = fc
  .tuple(fc.constantFrom(100, 100, 1500, 4000, 8000, 20_000, 70_000, 150_000), fc.nat(999))
  .map(([gap, more]) => gap + more);

/** Each event's weight and fields. */
export const EVENTS = {
  change: [8, write],
  revert: [4],
  badValue: [1, write],
  rewrite: [2, { source }],
  label: [1, { source }],
  emptySecret: [1, { n, forMs }],
  crash: [3, { n }],
  newPod: [2, { n, pullMs }],
  deletePod: [2, { n, pullMs }],
  template: [1, { n, isHeld }],
  upgrade: [2, { ...write, n, isHeld }],
  cancel: [1],
  remake: [1, { forMs }],
  suspend: [1, { forMs, isForGood: fc.constantFrom(false, false, true) }],
  killController: [3, { forMs }],
  faults: [2, { forMs }],
};

const event = fc.oneof(
  ...Object.entries(EVENTS).map(([name, [weight, fields]]) => ({
    weight,
    arbitrary: fc.record({ name: fc.constant(name), afterMs, ...fields }),
  })),
);

export const plots = fc.record({
  seed: fc.integer({ min: 1, max: 1e6 }),
  shape: fc.constantFrom('plain', ...Object.keys(SHAPES)),
  kind: fc.constantFrom('StatefulSet', 'Deployment'),
  replicas: fc.integer({ min: 1, max: 3 }),
  lateByMs: fc.constantFrom(undefined, undefined, undefined, undefined, undefined, 10_000, 100_000),
  events: fc.array(event, { minLength: 2, maxLength: 9, size: 'max' }),
});

const after = (seconds, name, fields) => ({ name, afterMs: seconds * 1000, ...fields });

/** Histories that have gone wrong. `behind` is the reason for the containers that stay stale. Without it, none may. */
export const NAMED = {
  'a change restarts the containers that read it': { events: [after(1, 'change')], restarts: 4 },
  'writes that change no data restart nothing': { events: [after(1, 'rewrite'), after(20, 'label')], restarts: 0 },
  'a Pod that is starting during a change is restarted once it runs': {
    events: [after(1, 'newPod', { pullMs: 100_000 }), after(5, 'change')],
  },
  'a cancelled run is not forgotten': { events: [after(1, 'change'), after(6, 'cancel')], behind: 'RunCancelled' },
  'an automation that is made anew shows what is behind': {
    events: [after(1, 'change'), after(2, 'remake', { forMs: 12_000 })],
    behind: 'OlderThanSource',
    restarts: 0,
  },
  'a suspended automation shows what is due': {
    events: [after(1, 'suspend', { isForGood: true }), after(1, 'change')],
    behind: 'Pending',
    restarts: 0,
  },
  'a Pod that started on a value that was taken back, with no controller, is restarted': {
    events: [
      after(1, 'killController', { forMs: 60_000 }),
      after(5, 'change'),
      after(5, 'newPod'),
      after(20, 'revert'),
    ],
    restarts: 2,
  },
  'a run that a new leader carries on spares the Pods whose change was taken back meanwhile': {
    replicas: 3,
    events: [
      after(150, 'change', { source: 'token' }),
      // The first Pod is still in hand then. A request that exists already would be carried out.
      after(12, 'killController', { forMs: 200_000 }),
      after(3, 'revert'),
    ],
    restarts: 4,
  },
  'a change is not lost while the target has no Pods': {
    replicas: 1,
    events: [after(1, 'deletePod', { pullMs: 20_000 }), after(1, 'change'), after(4, 'change', { key: 'b' })],
  },
  'a bad value costs one Pod': { replicas: 3, events: [after(1, 'badValue')], behind: 'RunFailed' },
  'a revert spares the Pods that never ran the bad value': {
    replicas: 3,
    events: [after(1, 'badValue'), after(150, 'revert')],
  },
  'a partition holds back the change that came with its template': {
    replicas: 3,
    events: [after(1, 'upgrade', { isHeld: true })],
    behind: 'HeldBack',
  },
  'so does a pause': { kind: 'Deployment', events: [after(1, 'upgrade', { isHeld: true })], behind: 'HeldBack' },
  'a change whose template was taken back restarts nothing': {
    kind: 'Deployment',
    events: [after(1, 'upgrade', { isHeld: true }), after(20, 'undo')],
    behind: 'RolledBack',
    restarts: 0,
  },
  'but the next change does': {
    kind: 'Deployment',
    events: [after(1, 'upgrade', { isHeld: true }), after(20, 'undo'), after(70, 'change')],
    restarts: 4,
  },
  'a write that leaves the template as it is holds nothing back': {
    replicas: 3,
    events: [after(1, 'template', { isHeld: true }), after(60, 'change', { source: 'token' }), after(1, 'relabel')],
    restarts: 6,
  },
  'a change by itself reaches every revision': {
    replicas: 3,
    events: [after(1, 'template', { isHeld: true }), after(60, 'change', { source: 'token' })],
    restarts: 6,
  },
  'a file that an init container renders needs a new Pod': {
    shape: 'init',
    events: [after(1, 'change')],
    behind: 'NeedsNewPod',
    restarts: 0,
  },
  'a Secret that is empty for a while restarts nothing': {
    events: [after(1, 'emptySecret', { forMs: 12_000 })],
    restarts: 0,
  },
  'a key in a folder is reloaded, also by a new leader, and only once': {
    shape: 'reloading',
    events: [after(1, 'change', { key: 'b' }), after(10, 'killController'), after(100, 'killController')],
    restarts: 0,
    signals: 4,
  },
  'a key that some read at their start restarts only those': {
    shape: 'reloading',
    events: [after(1, 'change')],
    restarts: 4,
    signals: 2,
  },
  'a change that is taken back after its reload is reloaded again': {
    shape: 'reloading',
    replicas: 1,
    events: [after(1, 'change', { key: 'b' }), after(12, 'revert')],
    restarts: 0,
    signals: 4,
  },
  'so is one whose run was cancelled before the verdict': {
    shape: 'reloading',
    replicas: 1,
    events: [after(1, 'change', { key: 'b' }), after(12, 'cancel'), after(20, 'revert')],
    restarts: 0,
    signals: 4,
  },
  'a value that kills on a reload costs one Pod': {
    shape: 'reloading',
    replicas: 3,
    events: [after(1, 'badValue', { key: 'b' })],
    behind: 'RunFailed',
    signals: 2,
  },
  'and its fix reaches them all': {
    shape: 'reloading',
    replicas: 3,
    events: [after(1, 'badValue', { key: 'b' }), after(100, 'change', { key: 'b' })],
    signals: 6,
  },
  'a bad value that comes while the first Pod settles does not reach the others': {
    shape: 'reloading',
    replicas: 3,
    events: [after(1, 'change', { key: 'b' }), after(14, 'badValue', { key: 'b' })],
    behind: 'RunFailed',
    signals: 4,
  },
  'a rejected value costs none, and its revert does nothing': {
    shape: 'checking',
    events: [after(1, 'badValue', { key: 'b' }), after(100, 'revert')],
    restarts: 0,
    signals: 0,
  },
  'a rejected value shows until it is fixed': {
    shape: 'checking',
    events: [after(1, 'badValue')],
    behind: 'RunFailed',
    restarts: 0,
    signals: 0,
  },
  "one workload's failure holds up no other": {
    shape: 'two',
    events: [after(1, 'badValue'), after(1, 'change', { source: 'settings' })],
    behind: 'RunFailed',
    current: 'api',
  },
};
