// Which Pods and workloads a command line of `restart` takes, and how a sweep ends.
import { describe, expect, test } from '@jest/globals';
import { Command } from 'commander';
import { restartFlags } from '../../../src/cli/flags.ts';
import { normalizeArguments, suggestFlag } from '../../../src/cli/input/arguments.ts';
import { questionFor } from '../../../src/cli/restart/confirm.ts';
import { draftRollout } from '../../../src/cli/restart/draft.ts';
import { chooseContainers } from '../../../src/cli/restart/manifest.ts';
import { chooseNodes } from '../../../src/cli/restart/narrowing.ts';
import { planSearch } from '../../../src/cli/restart/search.ts';
import { parseInput, parseSelection } from '../../../src/cli/restart/selection.ts';
import { exitCodeOf } from '../../../src/cli/restart/sweep-report.ts';
import { assertDisjoint, readTargets, withPodNames } from '../../../src/cli/restart/target.ts';
import { pod } from '../../support/cli-fixtures.ts';

function parseLine(line) {
  const program = new Command();
  const command = program.command('restart').argument('[names...]').exitOverride();
  for (const option of restartFlags()) command.addOption(option);
  program.parse(normalizeArguments(['restart', ...line.split(' ')], program), { from: 'user' });
  return [command.args, command.opts()];
}
const select = (line) => parseSelection(...parseLine(line));
const names = (...words) => ({
  by: 'names',
  names: words.map((word) => ({ kind: word.split('/')[0], name: word.split('/')[1] })),
});

describe('arguments', () => {
  test.each([
    ['deploy', { by: 'pod', name: 'deploy' }],
    ['pods a', { by: 'pod', name: 'a' }],
    ['pods a b', names('pods/a', 'pods/b')],
    ['deploy a b', names('deploy/a', 'deploy/b')],
    ['rollout/a pod/b', names('rollout/a', 'pod/b')],
    ['deploy/x -l tier=web', names('deploy/x')],
    ['a b c', { by: 'words', words: ['a', 'b', 'c'] }],
    ['pods -l a=b', { by: 'selectors' }],
    ['--field-selector a=b', { by: 'selectors' }],
    ['deploy,sts -l a=b', { by: 'search', kinds: ['deploy', 'sts'] }],
    ['pods --all -c a', { by: 'search', kinds: [] }],
    ['-A -l a=b --all-containers', { by: 'search', kinds: [] }],
  ])('%s', (line, selection) => expect(select(line)).toEqual(selection));

  test.each([
    ['-A -c a', 'say what to restart'],
    ['--node n', 'say what to restart'],
    ['--all=false -c a', 'say what to restart'],
    ['--all', '--all needs a container'],
    ['a b --all -c a', 'names or --all'],
    ['deploy/a -A -c a', 'names or -A'],
    ['pods a b -l x=y', 'names or -l'],
    ['deploy/a b', 'some names have a kind'],
    ['a -', 'names or -'],
    ['pods,deploy --all -c a', 'Pods or workloads'],
    ['a --node n', '--node is for a workload or several Pods'],
    ['a --interval 0', 'not for one Pod'],
    ['ds/a --node-selector a!=b', '--node-selector cannot take'],
    ['sts/a --last=', 'cannot read the selector'],
  ])('%s is refused', (line, message) => expect(() => select(line)).toThrow(message));

  test('one name on stdin is a list all the same', () => expect(parseInput('pod/a\r\n', {})).toEqual(names('pod/a')));

  test.each([
    ['\n', 'no names'],
    ['NAME READY\nweb 1/1\n', 'a table'],
  ])('%j on stdin is refused', (text, message) => expect(() => parseInput(text, {})).toThrow(message));

  test.each([
    ['a', true],
    ['--wait', true],
    ['--wait=false', false],
    ['--wait=0', false],
    ['--no-wait', false],
    ['--no-wait=false', true],
    ['--no-wait --wait=True', true],
  ])('with %s, waiting is %s', (line, expected) => expect(parseLine(line)[1].wait).toBe(expected));

  test.each([
    ['--selctor=app=web', 'Did you mean --selector?'],
    ['--force', 'Did you mean --force-recreate?'],
    ['--containers', 'Did you mean --container?'],
    ['--wait=no', 'Write --wait, --wait=true or --wait=false.'],
    ['--xyzzy', undefined],
  ])('the remedy for %s', (flag, hint) => expect(suggestFlag(`unknown option '${flag}'`, restartFlags())).toBe(hint));
});

describe('a first word that may be a kind', () => {
  const resources = [{ resource: 'redises', responseKind: { kind: 'Redis' }, scope: 'Namespaced' }];
  const groups = { items: [{ metadata: { name: 'db.test' }, versions: [{ version: 'v1', resources }] }] };
  function read(...existing) {
    const get = async ({ kind }, { name }) => (existing.includes(`${kind}/${name}`) ? {} : undefined);
    const client = { get, transport: { json: async () => groups } };
    return readTargets(select('redis web'), {}, { client, namespace: 'shop' });
  }

  test('is the kind if no Pod has that name', async () => {
    expect(await read()).toEqual([{ targetRef: { apiVersion: 'db.test/v1', kind: 'Redis', name: 'web' } }]);
  });
  test('is the Pod if there is one', async () =>
    expect(await read('Pod/redis')).toEqual([{ podNames: ['redis', 'web'] }]));
  test('is refused if it could be both', () =>
    expect(read('Pod/redis', 'Redis/web')).rejects.toThrow('both a Pod and a kind'));
});

describe('--node', () => {
  const node = (name, hostname) => ({ name, labels: hostname && { 'kubernetes.io/hostname': hostname } });
  const nodes = [node('ip-1.ec2.internal', 'ip-1'), node('a', 'twin'), node('b', 'twin'), node('bare')];

  test('becomes the hostname label, which may differ from the name', () => {
    expect(chooseNodes({ node: ['ip-1.ec2.internal'] }, nodes)).toMatchObject({
      nodeSelector: { 'kubernetes.io/hostname': 'ip-1' },
      needsPodNames: false,
    });
  });

  test.each([
    ['a shared label', ['a'], nodes],
    ['no label', ['bare'], nodes],
    ['several nodes', ['ip-1.ec2.internal', 'a'], nodes],
    ['no right to list nodes', ['a'], undefined],
  ])('lists the Pods by name with %s', (_, wanted, known) => {
    expect(chooseNodes({ node: wanted }, known)).toEqual({
      names: new Set(wanted),
      needsPodNames: true,
      lacksNodeLabels: false,
    });
  });

  test('does not take the label for the name', () =>
    expect(() => chooseNodes({ node: ['ip-1'] }, nodes)).toThrow('no node'));
});

describe('a search', () => {
  const owner = (kind, name, apiVersion = 'apps/v1') => ({
    apiVersion,
    kind,
    name,
    uid: `uid-${name}`,
    controller: true,
  });
  const owned = (name, by, { metadata, ...more } = {}) =>
    pod(name, { containers: ['app', 'mesh'], ...more, metadata: { ownerReferences: by && [by], ...metadata } });
  const replicaSetOwners = new Map([['uid-web-1', owner('Rollout', 'web', 'argoproj.io/v1alpha1')]]);
  const plan = (pods, { chosen, ...flags } = {}) =>
    planSearch({ pods, replicaSetOwners, chosen }, { fields: {} }, { all: true, container: ['mesh'], ...flags });
  const targets = ({ drafts }) =>
    drafts.map(({ manifest: { metadata, spec } }) => [metadata.namespace, spec.targetRef?.name, spec.podNames]);

  test('makes a rollout for each top owner that has the container, and for the bare Pods of each namespace', () => {
    const pods = [
      owned('x'),
      owned('y', undefined, { metadata: { namespace: 'bank' } }),
      owned('z'),
      owned('web-1-a', owner('ReplicaSet', 'web-1')),
      owned('lone-a', owner('ReplicaSet', 'lone')),
      owned('db-0', owner('StatefulSet', 'db'), { containers: ['app'] }),
    ];
    expect(targets(plan(pods))).toEqual([
      ['bank', undefined, ['y']],
      ['shop', 'web', undefined],
      ['shop', 'lone', undefined],
      ['shop', undefined, ['x', 'z']],
    ]);
    expect(targets(plan(pods, { chosen: new Set(['uid-web-1']) }))).toEqual([['shop', 'web-1', undefined]]);
  });

  test.each([
    ['static Pod', owned('a', owner('Node', 'n', 'v1'))],
    ["Job's", owned('a', owner('Job', 'j', 'batch/v1'), { containers: ['app'], sidecars: ['mesh'] })],
    ['restartPolicy OnFailure', owned('a', undefined, { spec: { restartPolicy: 'OnFailure' } })],
    [
      'restartPolicy Never',
      owned('a', undefined, { spec: { containers: [{ name: 'mesh', restartPolicy: 'Never' }] } }),
    ],
    ['not started', owned('a', undefined, { statuses: { mesh: { containerID: undefined } } })],
  ])('leaves out: %s', (why, target) => {
    expect(plan([target])).toEqual({ drafts: [], leftOut: [{ pod: target, why: expect.stringContaining(why) }] });
  });

  test("names a workload's Pods if it leaves out some of them", () => {
    const by = owner('Cluster', 'db', 'db.test/v1');
    const pods = [owned('db-1', by), owned('backup', by, { spec: { restartPolicy: 'Never' } })];
    expect(targets(plan(pods))).toEqual([['shop', 'db', ['db-1']]]);
  });

  test('asks each workload only for the containers that it has, and refuses one that none has', () => {
    const pods = [
      owned('a', owner('StatefulSet', 'a')),
      owned('b', owner('StatefulSet', 'b'), { containers: ['app'] }),
    ];
    const { drafts } = plan(pods, { container: ['mesh', 'app'] });
    expect(drafts.map(({ manifest }) => manifest.spec.containers.map(({ name }) => name))).toEqual([
      ['mesh', 'app'],
      ['app'],
    ]);
    expect(() => plan(pods, { container: ['app', 'mseh'] })).toThrow('has a container "mseh"');
  });
});

test('the new flags reach the rollout', () => {
  const [, flags] = parseLine('--last role=primary --pause-after 2 --interval 1m --require-current-config');
  const { manifest } = draftRollout({ target: { podNames: ['a'] }, pods: [pod('a')] }, flags, 'shop');
  expect(manifest.spec).toMatchObject({
    last: { matchLabels: { role: 'primary' } },
    pauseAfter: 2,
    intervalSeconds: 60,
    strategy: { requireCurrentConfig: true },
  });
});

test.each([
  ['app=web', undefined],
  ['app=wbe', 'No Pod matches --last in Pods without an owner. Restart them in the usual order?'],
])('the question for --last %s', (last, question) => {
  const draft = draftRollout({ target: { podNames: ['a'] }, pods: [pod('a')] }, { last }, 'shop');
  expect(questionFor([draft])).toBe(question);
});

test('two targets may not share a Pod', () => {
  const groups = ['Deployment', 'ReplicaSet'].map((kind) => ({
    target: { targetRef: { kind, name: 'w' } },
    pods: [pod('a')],
  }));
  expect(() => assertDisjoint(groups)).toThrow('deploy/w and rs/w would both take Pod a');
});

test('a list of Pods is never cut to fit', () => {
  expect(() => withPodNames({}, Array(1001).fill(pod()))).toThrow('would need 1001');
});

test.each([
  ['b', 'add -c b,'],
  ['gone', 'Choose with -c NAME,'],
])('the default container %s is offered if it exists, and never taken', (name, hint) => {
  const annotations = { 'kubectl.kubernetes.io/default-container': name };
  const pods = [pod('a', { containers: ['a', 'b'], metadata: { annotations } })];
  expect(() => chooseContainers(pods, {}, 'it')).toThrow(
    expect.objectContaining({ hint: expect.stringContaining(hint) }),
  );
});

test.each([
  [['succeeded', 'gone', 'succeeded'], 0],
  [['created', 'created'], 0],
  [['failed', 'running', 'never started'], 1],
  [['succeeded', 'refused'], 1],
  [['gone', 'refused', 'never started'], 2],
  [['never started'], 2],
  [['succeeded', 'never started'], 3],
  [['unknown', 'never started'], 3],
])('a sweep that ends %j exits %d', (states, code) =>
  expect(exitCodeOf(states.map((state) => ({ state })))).toBe(code),
);

test.each([
  ['-c probed', true],
  ['-c probed,plain', undefined],
  ['-c probed --min-started 10', undefined],
  ['-c probed --serve-while-settling=false', undefined],
  ['-c plain --serve-while-settling --min-started 30', true],
])('with %s, serveWhileSettling is %s', (line, expected) => {
  const pods = [pod('a', { spec: { containers: [{ name: 'probed', readinessProbe: {} }, { name: 'plain' }] } })];
  const { manifest } = draftRollout({ target: { podNames: ['a'] }, pods }, parseLine(line)[1], 'shop');
  expect(manifest.spec.strategy.serveWhileSettling).toBe(expected);
});
