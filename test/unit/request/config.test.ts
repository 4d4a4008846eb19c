// The check of a request's configuration: what it finds in the sources, and how long it waits for what.
import { describe, expect, test } from '@jest/globals';
import { nextStep } from '../../../src/cli/progress/closing.ts';
import { withConfigFindings } from '../../../src/cli/restart/preflight.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { isPodView, podCompactor } from '../../../src/controller/cache/pods.ts';
import { trimPod } from '../../../src/controller/cache/trim-pod.ts';
import { conditionOf } from '../../../src/domain/condition.ts';
import { assessConfig } from '../../../src/domain/config-assessment.ts';
import { DigestKey } from '../../../src/domain/config-digest.ts';
import { presumeSubPaths, subPathGone } from '../../../src/domain/config-volumes.ts';
import { configUsesOf } from '../../../src/domain/config.ts';
import { digestConfigObject, readConfigObjects } from '../../../src/kube/config-objects.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { admitted, Course, instance, podWith } from './builders.ts';

const APP = [{ name: 'app' }];
const MOUNT = { name: 'config', mountPath: '/config' };
const minute = (n) => `2029-01-01T00:0${n}:00Z`;
const times = (length, make) => Array.from({ length }, (_, index) => make(`n${index}`));

function podUsing(fields, volumes?, status = instance(0)) {
  const pod = podWith(status, { spec: { containers: [{ name: 'app', ...fields }], volumes } });
  return { ...pod, metadata: { ...pod.metadata, creationTimestamp: minute(1) } };
}
const mounting = (volume) => podUsing({ volumeMounts: [MOUNT] }, [{ name: 'config', ...volume }]);
const keyRef = (ref) => ({ env: [{ name: 'V', valueFrom: { configMapKeyRef: { name: 'c', key: 'v', ...ref } } }] });

function source(fields, { resourceVersion = '1', creationTimestamp = minute(0) } = {}) {
  return digestConfigObject('ConfigMap', { metadata: { uid: 'uid', resourceVersion, creationTimestamp }, ...fields });
}
const assess = (pod, read) => assessConfig(trimPod(pod), APP, new Map([['ConfigMap c', read]]));
function findingsOf(assessment) {
  const findings = { ...assessment, ...presumeSubPaths(assessment.volumes) };
  return ['missing', 'gone', 'undeliverable', 'doubt'].filter((name) => findings[name]);
}
const bySubPath = (fields?) =>
  podUsing({ volumeMounts: [{ ...MOUNT, subPath: 'v' }] }, [{ name: 'config', configMap: { name: 'c', ...fields } }]);

describe('the sources', () => {
  const items = [{ key: 'v', path: 'v' }];
  const [other, binary] = [source({ data: { other: '' } }), source({ binaryData: { v: '' } })];
  test.each([
    ["a variable's object is gone", podUsing(keyRef({})), 'NotFound', ['missing']],
    ["a variable's key is gone", podUsing(keyRef({})), other, ['missing']],
    ["a variable's key is binary", podUsing(keyRef({})), binary, ['missing']],
    ["a variable's key is named like a method", podUsing(keyRef({ key: 'constructor' })), other, ['missing']],
    ["a variable's value is empty", podUsing(keyRef({})), source({ data: { v: '' } }), []],
    ['a variable is optional', podUsing(keyRef({ optional: true })), 'NotFound', []],
    ['a source may not be read', podUsing(keyRef({})), 'Forbidden', []],
    ["a volume's object is gone", mounting({ configMap: { name: 'c' } }), 'NotFound', ['undeliverable']],
    ["an item's key is gone", mounting({ configMap: { name: 'c', items } }), other, ['undeliverable']],
    ["an item's key is binary", mounting({ configMap: { name: 'c', items } }), binary, []],
    ['an item is optional', mounting({ configMap: { name: 'c', items, optional: true } }), other, []],
  ])('when %s', (_, pod, read, findings) => {
    expect(findingsOf(assess(pod, read))).toEqual(findings);
  });

  test('what is missing is to be restored, since a new Pod would lack it too', () => {
    const causes = [
      assess(podUsing(keyRef({})), other).missing,
      assess(mounting({ configMap: { name: 'c' } }), 'NotFound').undeliverable,
      subPathGone('config', { container: 'app', index: 0, path: 'v' }, true),
    ];
    for (const { message } of causes) expect(message).toMatch(/; restore (it|that key), and keep the Pod/);
    expect(nextStep('ConfigMissing', { reference: 'crr/a', kubectl: () => '' })).not.toContain('replace');
  });

  test.each([
    ['is older than the Pod', 0, 0, 2, []],
    ['was waited for', 2, 0, 3, []],
    ['is newer than the container', 3, 0, 2, ['undeliverable']],
    ['is newer than the Pod, but older than a restart', 2, 1, 3, ['doubt']],
  ])('an immutable source of variables that %s', (_, created, restartCount, started, findings) => {
    const status = instance(restartCount, { state: { running: { startedAt: minute(started) } } });
    const read = source({ immutable: true, data: { v: '' } }, { creationTimestamp: minute(created) });
    expect(findingsOf(assess(podUsing(keyRef({}), undefined, status), read))).toEqual(findings);
  });

  test.each([
    ['names a key', 'a', {}, []],
    ['names a key through ..data', '..data/a', {}, []],
    ['names ..data', '..data', {}, []],
    ['names the folder of an item', 'dir', { items: [{ key: 'a', path: 'dir/a' }] }, []],
    ['names a key that is gone', 'gone', {}, ['gone']],
    ['names a file that the folder of an item lacks', 'dir/b', { items: [{ key: 'a', path: 'dir/a' }] }, ['gone']],
    ['names a key that an optional source lacks', 'gone', { optional: true }, ['doubt']],
  ])('when a subPath %s', (_, subPath, fields, findings) => {
    const volumes = [{ name: 'config', configMap: { name: 'c', ...fields } }];
    const pod = podUsing({ volumeMounts: [{ ...MOUNT, subPath }] }, volumes);
    expect(findingsOf(assess(pod, source({ data: { a: '' } })))).toEqual(findings);
  });

  test('a subPath may name a file of any part of a projected volume', () => {
    const sources = [{ configMap: { name: 'c' } }, { serviceAccountToken: { path: 'token' } }];
    const volumeMounts = ['a', 'token'].map((subPath) => ({ ...MOUNT, subPath }));
    const pod = podUsing({ volumeMounts }, [{ name: 'config', projected: { sources } }]);
    expect(findingsOf(assess(pod, source({ data: { a: '' } })))).toEqual([]);
  });

  test("the cached Pod keeps a subPath's place among the mounts", () => {
    const volumeMounts = [
      { name: 'data', mountPath: '/data' },
      { ...MOUNT, subPath: 'a' },
    ];
    const pod = podUsing({ volumeMounts }, [{ name: 'config', configMap: { name: 'c' } }]);
    expect(assess(pod, 'Forbidden').volumes[0].subPaths).toEqual([{ container: 'app', index: 1, path: 'a' }]);
  });

  test('a later projection wins a path', () => {
    const read = source({ data: { a: 'first', b: 'second' } });
    const digestOf = (...keys) => {
      const sources = keys.map((key) => ({ configMap: { name: 'c', items: [{ key, path: 'same' }] } }));
      return assess(mounting({ projected: { sources } }), read).volumes[0].digest;
    };
    expect([digestOf('a', 'b') === digestOf('b'), digestOf('a', 'b') === digestOf('a')]).toEqual([true, false]);
  });

  test('a dry run refuses what the controller would, and warns of the rest', () => {
    const dryRun = (pod, strategy, admission = {}) =>
      withConfigFindings(
        { warnings: [], ...admission },
        pod,
        { containers: APP, strategy },
        new Map([['ConfigMap c', 'NotFound']]),
      );
    const [variable, volume] = [podUsing(keyRef({})), mounting({ configMap: { name: 'c' } })];
    const warned = { warnings: [expect.stringContaining('ConfigMap "c" does not exist')] };
    expect([dryRun(variable, { forceRecreate: true }), dryRun(volume, {})]).toEqual([warned, warned]);
    expect(dryRun(volume, { requireCurrentConfig: true }).refusal).toMatch(/^ConfigNotDelivered: /);
    expect(dryRun(variable, {}, { refusal: 'no room', isOnlyForBudget: true })).toEqual({
      refusal: expect.stringMatching(/^no room[;\n] ?ConfigMissing: /),
      warnings: [],
    });
  });
});

describe('the work stays bounded', () => {
  test('for a Pod that mounts a large volume thousands of times', () => {
    const volume = { name: 'config', configMap: { name: 'c', items: times(10_000, (key) => ({ key, path: key })) } };
    const pod = podUsing({ volumeMounts: times(10_000, (subPath) => ({ ...MOUNT, subPath })) }, [volume]);
    expect(configUsesOf(pod, pod.spec.containers[0])).toEqual([]);
    expect(assess(pod, 'NotFound')).toMatchObject({ isTooLarge: true, volumes: [] });
  });

  test('for many variables from an immutable source in a Pod with many containers', () => {
    const pod = podUsing({ env: times(1000, () => keyRef({}).env[0]) });
    let reads = 0;
    const others = times(1000, (name) => ({
      get name() {
        reads++;
        return name;
      },
    }));
    pod.status.containerStatuses.unshift(...others);
    const read = source({ immutable: true, data: { v: '' } }, { creationTimestamp: minute(2) });
    assessConfig(pod, APP, new Map([['ConfigMap c', read]]));
    expect(reads).toBeLessThanOrEqual(1000);
  });

  test('for many volumes of one large source', () => {
    const pod = podUsing(
      { volumeMounts: times(50, (name) => ({ ...MOUNT, name })) },
      times(50, (name) => ({ name, configMap: { name: 'c' } })),
    );
    const read = source({ data: Object.fromEntries(times(1000, (key) => [key, ''])) });
    expect(assess(pod, read)).toMatchObject({ isTooLarge: true, volumes: [] });
  });

  test.each([
    { what: 'objects', data: {}, kept: 100, mostReads: 100 },
    { what: 'keys', data: Object.fromEntries(times(4000, (key) => [key, ''])), kept: 2, mostReads: 100 },
    { what: 'bytes', data: { v: 'x'.repeat(1 << 20) }, kept: 18, mostReads: 19 },
  ])('for too many $what', async ({ data, kept, mostReads }) => {
    let reads = 0;
    const client = { get: async () => (reads++, { metadata: {}, data }) };
    const names = times(150, (name) => ({ kind: 'ConfigMap', name }));
    const results = [...(await readConfigObjects(client, 'default', names, ({ name }) => name)).values()];
    expect(results.filter((read) => read !== 'TooLarge').length).toBeLessThanOrEqual(kept);
    expect([typeof results[0], results.at(-1), reads <= mostReads]).toEqual(['object', 'TooLarge', true]);
  });

  test('a failed read keeps nothing of the error, whose text could quote a Secret', async () => {
    const errors = { a: new SyntaxError('"hunter2" is not valid JSON'), b: new ApiError(403, {}) };
    const client = { get: (_, { name }) => Promise.reject(errors[name]) };
    const names = ['a', 'b'].map((name) => ({ kind: 'Secret', name }));
    const results = await readConfigObjects(client, 'default', names, ({ name }) => name);
    expect(Object.fromEntries(results)).toEqual({ a: 'Failed', b: 'Forbidden' });
  });

  test('a Pod with 100 variables from Secrets still fits the cache', () => {
    const env = times(100, (name) => ({
      name,
      valueFrom: {
        secretKeyRef: { name: 'payments-production-credentials', key: `DATABASE_REPLICA_PASSWORD_${name}` },
      },
    }));
    expect(isPodView(podCompactor()(podUsing({ env })))).toBe(true);
  });
});

describe('the wait for files', () => {
  const [OLD, NEW] = ['old', 'new'].map((v) => source({ data: { v } }, { resourceVersion: v }));
  const REQUIRED = { requireCurrentConfig: true };
  const NOW = { forceRecreate: true, terminationGracePeriodSeconds: 0 };

  class Check extends Course {
    key = new DigestKey();

    constructor(strategy, pod = mounting({ configMap: { name: 'c' } })) {
      super(pod, { strategy });
    }

    at(seconds, read = NEW, facts = {}) {
      const config = { sources: new Map([['ConfigMap c', read]]), key: this.key, ownNamespace: 'ops' };
      const plan = this.plan(seconds, this.pod, { config, ...facts });
      const { status, reason } = conditionOf(plan, 'ConfigCurrent') ?? {};
      return { ...plan, config: status && `${status} ${reason}` };
    }

    /** The daemon reports the files of this source, or a problem. */
    answer(held, instances = [], goneSubPaths?) {
      const { status } = this.request;
      const key = new DigestKey();
      const seal = key.sealWith(status.configOrder.publicKey);
      const volume =
        typeof held === 'string'
          ? { problem: held }
          : { digest: seal('config', assess(this.pod, held).volumes[0].digest) };
      const volumes = [{ name: 'config', ...volume, goneSubPaths }];
      const configReport = { id: status.configOrder.id, publicKey: key.publicKey, volumes, instances };
      this.request = { ...this.request, status: { ...status, configReport } };
      return this;
    }

    static answered(strategy, held) {
      const check = new Check(strategy);
      check.at(0);
      return check.answer(held);
    }
  }
  const WAITS = { reason: 'CheckingConfig' };
  const stops = (config) => ({ reason: 'Stopping', config });

  test('the sources are asked for only by a request that uses some, and whose turn it is', () => {
    const blocker = { reason: 'Queued', message: '' };
    const plans = [new Course(podWith(instance(0))).plan(0), new Check({}).plan(0, undefined, { blocker })];
    expect([...plans, new Check({}).plan(0)].map(({ needsSources }) => needsSources)).toEqual([false, false, true]);
  });

  test('a request that had begun before there was a check skips it', () => {
    const check = new Check({ unreadyGracePeriodSeconds: 5 });
    check.request.status = { phase: 'Recreating', startTime: '2030-01-01T00:00:00Z' };
    expect([check.plan(0), check.plan(5)]).toMatchObject([{ reason: 'Draining' }, { reason: 'Stopping' }]);
  });

  test('current files let it go on at once, and leave no digest behind', () => {
    const plan = Check.answered({}, NEW).at(0);
    expect(plan).toMatchObject({ ...stops('True FilesCurrent'), nudge: false });
    expect([plan.status.configOrder, plan.status.configReport]).toEqual([undefined, undefined]);
  });

  test.each([
    { name: 'stale files', strategy: {}, held: OLD, seconds: 5, end: stops('False FilesStale') },
    { name: 'stale files, with --now', strategy: NOW, held: OLD, seconds: 1, end: stops('False FilesStale') },
    { name: 'required files', strategy: REQUIRED, held: OLD, seconds: 120, end: { reason: 'ConfigNotDelivered' } },
    { name: 'a wrong root', strategy: REQUIRED, held: 'NotFound', seconds: 2, end: stops('Unknown FilesNotFound') },
    { name: 'a closed file', strategy: {}, held: 'Unreadable', seconds: 2, end: stops('Unknown FilesUnreadable') },
  ])('for $name it prompts the kubelet, and waits $seconds s', ({ strategy, held, seconds, end }) => {
    const check = Check.answered(strategy, held);
    expect(check.at(0)).toMatchObject({ ...WAITS, nudge: true });
    const last = check.at(seconds - 0.1);
    expect([last.reason, Math.round(last.recheckInMs)]).toEqual([WAITS.reason, 100]);
    expect(check.at(seconds)).toMatchObject(end);
  });

  test("its message adds to the plugin's word for it", () => {
    const check = new Check({});
    check.at(0);
    expect(viewOf(check.request).progress.whole).toMatchObject({
      state: 'checking its configuration',
      detail: 'reading its ConfigMaps and Secrets',
    });
  });

  describe("a subPath's key", () => {
    const EMPTY = source({});
    const MISSING = { reason: 'ConfigMissing', config: 'False VolumeSourceMissing' };
    function reported(strategy, pod, read, held, gone) {
      const check = new Check(strategy, pod);
      check.at(0, read);
      return check.answer(held, [], gone);
    }

    test.each([
      ['has gone', {}, {}, EMPTY, [0], MISSING],
      ['has gone with its optional source', {}, { optional: true }, 'NotFound', [0], MISSING],
      ['has gone, with force', { forceRecreate: true }, {}, EMPTY, [0], stops('False VolumeSourceMissing')],
      ['was never there', {}, {}, EMPTY, [], stops('True FilesCurrent')],
      ['is missing, and the node cannot tell', {}, {}, EMPTY, undefined, MISSING],
      [
        'is optional, and the node cannot tell',
        {},
        { optional: true },
        EMPTY,
        undefined,
        stops('Unknown VolumeSourceMissing'),
      ],
    ])('%s', (_, strategy, fields, read, gone, end) => {
      expect(reported(strategy, bySubPath(fields), read, EMPTY, gone).at(0, read)).toMatchObject(end);
    });

    test('is waited for if only the node lacks it', () => {
      const [back, late] = [1, 2].map(() => reported({}, bySubPath(), NEW, EMPTY, [0]));
      expect([back.at(0), late.at(0)]).toMatchObject([WAITS, WAITS]);
      expect([back.answer(NEW, [], []).at(1), late.at(5)]).toMatchObject([stops('True FilesCurrent'), MISSING]);
    });

    describe('behind an unresolved subPathExpr', () => {
      const volumeMounts = [
        { name: 'other', mountPath: '/other' },
        { ...MOUNT, subPathExpr: '$(V)' },
      ];
      const pod = trimPod(podUsing({ volumeMounts }, [{ name: 'config', configMap: { name: 'c' } }]));

      test('is left to the node, by the index of its mount', () => {
        expect(assess(pod, NEW).volumes[0].subPaths).toEqual([{ container: 'app', index: 1 }]);
        expect([[0], [], undefined].map((gone) => reported({}, pod, NEW, NEW, gone).at(0))).toMatchObject([
          MISSING,
          stops('True FilesCurrent'),
          stops('Unknown VolumeSourceMissing'),
        ]);
      });

      test('is not trusted while the files are stale, unless the request is forced', () => {
        const [check, forced] = [{}, { forceRecreate: true }].map((one) => reported(one, pod, EMPTY, OLD, []));
        const reasons = [0, 5, 120].map((seconds) => check.at(seconds, EMPTY).reason);
        expect(reasons).toEqual([WAITS.reason, WAITS.reason, 'ConfigNotDelivered']);
        expect(forced.at(5, EMPTY)).toMatchObject(stops('False FilesStale'));
      });
    });

    test('that may have gone makes the request wait for a silent daemon', () => {
      const check = new Check({}, bySubPath({ optional: true }));
      const reasons = [0, 5, 119, 120].map((seconds) => check.at(seconds, EMPTY).reason);
      expect(reasons).toEqual([...Array(3).fill(WAITS.reason), 'ConfigNotDelivered']);
    });
  });

  test('a value that JSON cannot carry is unknown, not stale', () => {
    const lossy = source({ data: { v: 'caf\ufffd' } });
    const ends = [OLD, lossy].map((held) => {
      const check = new Check(REQUIRED);
      check.at(0, lossy);
      check.answer(held).at(0, lossy);
      return check.at(2, lossy);
    });
    expect(ends).toMatchObject([stops('Unknown NotUTF8'), stops('True FilesCurrent')]);
  });

  test.each([
    [REQUIRED, 'Forbidden', ['ConfigNotChecked']],
    [REQUIRED, 'TooLarge', ['ConfigNotChecked']],
    [{}, 'Failed', ['ConfigNotChecked']],
    [{}, 'Forbidden', undefined],
  ])('with %j, going on after a read that ends %s warns of %j', (strategy, read, reasons) => {
    const check = new Check(strategy);
    for (const seconds of [0, 5]) check.at(seconds, read);
    const { reason, status } = check.report('Stopped').plan(6, { ...check.pod, status: podWith(instance(1)).status });
    expect([reason, status.warnings?.map((warning) => warning.reason)]).toEqual(['Recreated', reasons]);
  });

  test('a hidden key is told at once, and ends a request that requires current files', () => {
    const config = 'False SubPathHidden';
    expect([{}, REQUIRED].map((strategy) => Check.answered(strategy, 'SubPathHidden').at(0))).toMatchObject([
      stops(config),
      { reason: 'ConfigNotDelivered', config },
    ]);
  });

  test('a read that failed once does not cost unseen files their prompt', () => {
    const check = new Check({});
    expect([check.at(0, 'Failed'), check.at(1, 'Forbidden')]).toMatchObject([
      { ...WAITS, nudge: false, recheckInMs: 1000 },
      { ...WAITS, nudge: true },
    ]);
  });

  test('--now does not wait for files that cannot be seen', () => {
    expect(new Check(NOW).at(0, 'Forbidden')).toMatchObject(stops('Unknown Forbidden'));
    expect(new Check({}).at(0, 'Forbidden')).toMatchObject({ ...WAITS, nudge: true });
  });

  test('a daemon that never answers costs 5 s before the drain, and 5 s after it', () => {
    const check = new Check({ unreadyGracePeriodSeconds: 3 });
    expect([0, 1, 5, 8, 13].map((seconds) => check.at(seconds))).toMatchObject([
      { ...WAITS, nudge: false },
      { ...WAITS, nudge: true },
      { reason: 'Draining' },
      { reason: 'CheckingConfig' },
      stops('Unknown NoAnswer'),
    ]);
  });

  test('with requireCurrentConfig, a daemon that never answers ends the request after two minutes', () => {
    const check = new Check({ ...REQUIRED, unreadyGracePeriodSeconds: 3 });
    const plans = [0, 5, 119, 120].map((seconds) => check.at(seconds));
    expect(plans).toMatchObject([WAITS, WAITS, WAITS, { reason: 'ConfigNotDelivered', config: 'Unknown NoAnswer' }]);
    expect([plans[3].status.stopOrders, plans[3].status.drainStartTime]).toEqual([undefined, undefined]);
  });

  test('without a daemon it waits as a stop would', () => {
    const check = new Check({});
    const reasons = [0, 59, 60].map((seconds) => check.at(seconds, NEW, { hasDaemon: false }).reason);
    expect(reasons).toEqual(['WaitingForDaemon', 'WaitingForDaemon', 'DaemonUnavailable']);
  });

  test('a report from before a change does not count, even if the change was undone', () => {
    const check = Check.answered({}, NEW);
    const restored = source({ data: { v: 'new' } }, { resourceVersion: 'later' });
    expect(check.at(0, restored)).toMatchObject(WAITS);
    expect(check.answer(NEW).at(0, restored)).toMatchObject(stops('True FilesCurrent'));
  });

  test('a new leader carries the long wait on, although it cannot read the last report', () => {
    const check = Check.answered(REQUIRED, OLD);
    check.at(10);
    Object.assign(check, { key: new DigestKey(), stopwatches: {} });
    expect([100, 110, 120].map((seconds) => check.at(seconds).reason)).toEqual([
      WAITS.reason,
      WAITS.reason,
      'ConfigNotDelivered',
    ]);
  });

  test('a source that cannot be read holds a request up as stale files do', () => {
    const ends = [{}, REQUIRED].map((strategy) => {
      const check = new Check(strategy);
      expect(check.at(0, 'Failed')).toMatchObject(WAITS);
      return check.at(120, 'Failed');
    });
    expect(ends).toMatchObject([stops('Unknown ReadFailed'), { reason: 'ConfigNotDelivered' }]);
  });

  test('after a long failure to read a source, required files are still compared', () => {
    const [check, unanswered] = [new Check(REQUIRED), new Check(REQUIRED)];
    for (const one of [check, unanswered]) {
      expect([one.at(0, 'Failed'), one.at(10, 'Failed'), one.at(15)]).toMatchObject([WAITS, WAITS, WAITS]);
    }
    expect(check.answer(OLD).at(25)).toMatchObject({ ...WAITS, config: 'False FilesStale' });
    expect([unanswered.at(20), unanswered.at(120)]).toMatchObject([WAITS, { reason: 'ConfigNotDelivered' }]);
  });

  test.each([{}, REQUIRED])(
    'a replacement from before the check is seen though the counts were lost: %j',
    (strategy) => {
      const configAfter = (containerID) => {
        const check = new Check(strategy);
        check.at(0);
        return check.answer(NEW, [{ name: 'app', containerID, restartCount: 0, hasExited: false }]).at(0).config;
      };
      expect([instance(0).containerID, 'containerd://other'].map(configAfter)).toEqual([
        'True FilesCurrent',
        'Unknown ReplacedMeanwhile',
      ]);
    },
  );

  test('a forced request for the same container ends the long wait', () => {
    const check = Check.answered(REQUIRED, OLD);
    const forcedBehind = [admitted(check.pod, { strategy: NOW })];
    const reasons = [1, 5].map((seconds) => check.at(seconds, NEW, { forcedBehind }).reason);
    expect(reasons).toEqual([WAITS.reason, 'Superseded']);
  });
});
