import { expect, test } from '@jest/globals';
import { entryOf, historyLines, entryFromAnnotation } from '../../../src/cli/history/entries.ts';
import { indexRelated, selectHistory } from '../../../src/cli/history/select.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { ago, child, NOW, pod, request, rollout, textOfLines, verdict } from '../../support/cli-fixtures.ts';
import { crr } from '../../support/cli-stand-in.ts';

const SUCCESS = verdict('True', 'Recreated');
const WEB_POD = 'web-5d8f7c9b64-x7k2p';

const workload = (kind, name, apiVersion) => ({ kind: 'Workload', name, owner: { apiVersion, kind, name } });

const records = {
  rollouts: [
    rollout(SUCCESS),
    rollout(SUCCESS, { name: 'db', spec: { targetRef: { kind: 'StatefulSet', name: 'db' } } }),
  ],
  requests: [
    child(WEB_POD, SUCCESS, { name: 'of-this-run' }),
    child(WEB_POD, SUCCESS, { name: 'of-an-earlier-run', creationTimestamp: ago(900) }),
    request(SUCCESS, { name: 'of-a-gone-pod', podName: 'web-6b9c4d7f85-qq4zt' }),
    request(SUCCESS, { name: 'of-a-sameName', podName: 'web-cache-x7k2p' }),
  ],
  pods: [],
};

test.each([
  [undefined, ['web', 'db', 'of-an-earlier-run', 'of-a-gone-pod', 'of-a-sameName']],
  [{ kind: 'Pod', name: WEB_POD }, ['of-this-run', 'of-an-earlier-run']],
  [workload('Deployment', 'web'), ['web', 'of-an-earlier-run', 'of-a-gone-pod']],
  [{ kind: 'Rollout', name: 'web' }, ['web', 'of-this-run', 'of-an-earlier-run']],
  [workload('DaemonSet', 'web'), []],
  [workload('StatefulSet', 'db', 'apps.kruise.io/v1beta1'), []],
  [workload('Rollout', 'web', 'argoproj.io/v1alpha1'), []],
])('the history of %j', (topic, names) => {
  expect(selectHistory(records, topic).map(({ object }) => object.metadata.name)).toEqual(names);
});

test('a rollout of named Pods belongs only to the workload of those Pods', () => {
  const named = (name, podName) => rollout(SUCCESS, { name, spec: { targetRef: undefined, podNames: [podName] } });
  const some = { rollouts: [named('ours', 'a'), named('theirs', 'b')], requests: [], pods: [pod('a')] };
  expect(selectHistory(some, workload('CloneSet', 'web', 'apps.kruise.io/v1alpha1'))).toEqual([
    viewOf(some.rollouts[0]),
  ]);
});

test('an edited rollout is listed with the containers that its run restarted', () => {
  const edited = rollout({ ...SUCCESS, containers: [{ name: 'app' }] }, { spec: { containers: [{ name: 'proxy' }] } });
  expect(entryOf(viewOf(edited)).containers).toEqual(['app']);
});

const remembering = (value) => pod('web-0', { metadata: { annotations: { 'crr-operator.dev/last-restart': value } } });

test('lists who, what, why, when and the result, oldest first', () => {
  const annotations = { 'crr-operator.dev/requested-by': 'ann', 'crr-operator.dev/reason': 'new\nkeys' };
  const memory = JSON.stringify({ request: 'old', containers: ['app'], requestedBy: 'bob', time: ago(7200) });
  const entries = [
    entryOf(viewOf(request(verdict('False', 'PodGone'), { annotations }))),
    entryFromAnnotation(remembering(memory), new Set()),
  ];
  expect(textOfLines(historyLines(entries, NOW)).replace(/ {2,}/g, '|').split('\n').slice(1, -1)).toEqual([
    '2030-01-01T10:00:00Z|2h|crr/old|pod/web-0|app|Unknown (deleted)|-|bob|-',
    '2030-01-01T11:59:00Z|1m|crr/web-0-abcde|pod/web-0|app|Failed (PodGone)|12s|ann|new keys',
  ]);
  expect(entryFromAnnotation(remembering(memory), new Set(['old']))).toBeUndefined();
});

test('a narrow terminal gets the same facts in folded lines', () => {
  const annotations = { 'crr-operator.dev/requested-by': 'ann', 'crr-operator.dev/reason': 'new keys' };
  const entry = { ...entryOf(viewOf(request(SUCCESS, { annotations }))), owner: 'sts/web' };
  expect(textOfLines(historyLines([entry], NOW, { width: 39 })).split('\n')).toEqual([
    'AGE  NAME             RESULT',
    '1m   crr/web-0-abcde  Succeeded',
    '  app in pod/web-0 of sts/web at',
    '  2030-01-01T11:59:00Z, took 12s, by',
    '  ann: new keys',
    '',
  ]);
});

test.each(['', 'null', '{', '{"request":"a","time":"soon"}', '{"request":1,"time":"2030-01-01"}'])(
  'passes over the annotation %j',
  (value) => expect(entryFromAnnotation(remembering(value), new Set())).toBeUndefined(),
);

function historyOf(line, { requests = [], rollouts = [] }) {
  const lists = { containerrecreaterequests: requests, containerrecreaterollouts: rollouts, pods: [] };
  return crr(line, ({ url }) => [200, { metadata: {}, items: lists[/(\w+)\?/.exec(url)?.[1]] }]);
}

test("a run names its automation, and a Pod's SIGKILL marks its run too", () => {
  const run = rollout(SUCCESS);
  run.metadata.annotations = { 'crr-operator.dev/requested-by': 'ann' };
  run.metadata.ownerReferences = [{ kind: 'ContainerRecreateAutomation', name: 'follow', controller: true }];
  const killed = child(WEB_POD, { ...SUCCESS, warnings: [{ reason: 'ContainerKilled', message: '' }] });
  const relatedTo = indexRelated({ rollouts: [run], requests: [killed], pods: [] });
  const [ofRun, ofPod] = [viewOf(run), viewOf(killed)].map((view) => entryOf(view, undefined, relatedTo(view)));
  expect([ofRun.who, ofRun.result.text]).toEqual(['ann via crra/follow', 'Succeeded (SIGKILL)']);
  expect([ofPod.who, ofPod.result.text]).toEqual(['crra/follow', 'Succeeded (SIGKILL)']);
});

test.each([
  [verdict('True', 'Reloaded'), 'Reloaded'],
  [verdict('False', 'ConfigRejected'), 'Reload failed (ConfigRejected)'],
])('a reload is shown as one', (status, text) => {
  const both = [request(status), rollout(status)].map((one) => ({
    ...one,
    spec: { ...one.spec, containers: [{ name: 'app', reload: {} }] },
  }));
  expect(both.map((one) => entryOf(viewOf(one)).result.text)).toEqual([text, text]);
});

test('--since keeps what was under way in that time', async () => {
  const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
  const lasting = (name, from, to) =>
    request({ ...SUCCESS, completionTime: daysAgo(to) }, { name, creationTimestamp: daysAgo(from) });
  const requests = [lasting('old', 9, 8), lasting('long', 8, 6), lasting('new', 1, 1)];
  expect((await historyOf('history --since 7d', { requests })).stdout.match(/crr\/\w+/g)).toEqual([
    'crr/long',
    'crr/new',
  ]);
  expect((await historyOf('history --since 2d -o name', { requests })).stdout).toMatch(/^\S+\/new\n$/);
  expect((await historyOf('history --since 1h', { requests })).stderr).toContain('in the last 1h');
});
