import { spawnSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parseSync } from '@swc/core';
import { kubectlFor } from '../../../src/cli/cluster/session.ts';
import { about, findingLines } from '../../../src/cli/doctor/finding.ts';
import { shell } from '../../../src/kube/shell.ts';
import { clip } from '../../../src/kube/text.ts';
import { textOfLines } from '../../support/cli-fixtures.ts';

const NAMES = [
  'web$(echo${IFS}RAN)',
  '`echo RAN`',
  'a;echo RAN',
  "a';echo RAN;'",
  'a";echo RAN;"',
  'a\necho RAN',
  'a|echo RAN',
  'a  b ',
  ' a;  b ',
  'a\tb',
  'a\rb',
  '\u001b[31ma',
  'a\u202eb',
  'a\\',
  '*',
  '{a,b}',
  '~',
  '#a',
  '!!',
  '=a',
  '',
  'größe',
  ...Array.from({ length: 255 }, (_, index) => `a${String.fromCharCode(index + 1)}`),
];

/** Bash can start no program here, and its kubectl prints the arguments that it gets. */
function paste(text) {
  const script = `PATH=/nonexistent; kubectl() { printf '%s\\0' "$@"; }\n${text}`;
  return spawnSync('bash', ['--norc', '-c', script], { encoding: 'utf8' }).stdout;
}

const argumentsOf = (text) => paste(text).split('\0').slice(0, -1);

test.each([30, 80, Infinity])('bash passes on each name as it is, from a terminal of %d columns', (width) => {
  const commands = NAMES.map((name) => {
    const kubectl = kubectlFor({ namespace: 'shop', context: `c${name}`, kubeconfig: `-${name}` });
    const finding = about('budget').warn('it is spent', `loosen it; see ${kubectl`get pdb/${name}`}`);
    return /kubectl .*/.exec(textOfLines(findingLines([finding], width)))[0];
  });
  expect(argumentsOf(commands.join('\n'))).toEqual(
    NAMES.flatMap((name) => ['get', `pdb/${name}`, '-n', 'shop', '--context', `c${name}`, '--kubeconfig', `-${name}`]),
  );
});

test('a name that begins with a dash is not taken for a flag', () => {
  const kubectl = kubectlFor({ namespace: 'shop' });
  expect(kubectl`logs ${'--server=x'} -c ${'-c'}`).toBe('kubectl logs -c -c -n shop -- --server=x');
});

test('ordinary values stay readable', () => {
  expect(shell`kubectl get ${['a', 'b']} ${[]} --kubeconfig ${'/my files/größe'}`).toBe(
    "kubectl get a b --kubeconfig '/my files/größe'",
  );
  expect(shell`sh -c ${'cd /etc; nginx -t'}`).toBe("sh -c $'cd /etc\\x3b nginx -t'");
});

test('a command runs nothing if it was clipped and is pasted twice, or is copied out of JSON', () => {
  const damaged = NAMES.slice(0, 7).flatMap((name) => {
    const command = shell`kubectl get pdb/${`${name} end`}`;
    const cut = clip(command, command.length - 2);
    return [`${cut}\n${cut}`, JSON.stringify(command).slice(1, -1)];
  });
  expect(damaged.filter((text) => /RAN\n|webRAN/.test(paste(text)))).toEqual([]);
});

/** Text that ends inside a command. Punctuation that is followed by a space ends one. */
const OPEN_COMMAND = /\b(kubectl|helm) (?:(?![,.;:] |`).)*$/;

function handMadeCommands(source) {
  const found = [];
  const visit = (node) => {
    if (!node || typeof node !== 'object') return;
    if (node.type === 'TaggedTemplateExpression' && node.tag.value === 'shell') return visit(node.template.expressions);
    if (node.type === 'TemplateLiteral') found.push(...node.quasis.slice(0, -1).map(({ cooked }) => cooked));
    if (node.type === 'BinaryExpression' && node.operator === '+')
      found.push(node.left.value ?? node.left.quasis?.at(-1).cooked ?? '');
    Object.values(node).forEach(visit);
  };
  if (/kubectl|helm/.test(source)) visit(parseSync(source, { syntax: 'typescript' }));
  return found.filter((text) => OPEN_COMMAND.test(text));
}

test.each([
  ['`see kubectl get pdb ${name}`', 1],
  ['`helm -n ${namespace} test`', 1],
  ["'kubectl logs ' + pod", 1],
  ['`see ${shell`kubectl get pdb ${name}`}`', 0],
  ['`run helm test, as ${user}`', 0],
])('%s has %d commands that are made by hand', (source, amount) => {
  expect(handMadeCommands(source)).toHaveLength(amount);
});

test('every command in src/ gets its values through shell``', () => {
  const found = globSync('src/**/*.ts').flatMap((file) =>
    handMadeCommands(readFileSync(file, 'utf8')).map((text) => `${file}: ${text}`),
  );
  expect(found).toEqual([]);
});
