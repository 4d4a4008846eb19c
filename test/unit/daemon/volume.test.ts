// The daemon's reading of volumes, on folders that are laid out as the kubelet does it.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { kubeletVolumes } from '../../../src/daemon/config/volume.ts';
import { DigestKey, volumeDigest } from '../../../src/domain/config-digest.ts';

const VOLUME = { name: 'config', type: 'secret', skip: [] };
const REVISION = '..2030_01_01_00_00_00.1';
let root, folder, data;

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function pointDataAt(target) {
  rmSync(`${folder}/..data`, { force: true });
  symlinkSync(target, `${folder}/..data`);
}

const read = async (volume = {}, podUid = 'uid') =>
  (await kubeletVolumes(`${root}/pods`).read(podUid, [{ ...VOLUME, ...volume }]))[0];
const digestOf = (files) => ({
  digest: volumeDigest(new Map(Object.entries(files).map(([path, text]) => [path, hash('sha256', text, 'base64')]))),
});

beforeEach(() => {
  root = mkdtempSync(`${tmpdir()}/kubelet-`);
  folder = `${root}/pods/uid/volumes/kubernetes.io~secret/config`;
  data = `${folder}/${REVISION}`;
  write(`${data}/a`, 'one');
  write(`${root}/outside/a`, 'not of this volume');
  pointDataAt(REVISION);
});
afterEach(() => rmSync(root, { recursive: true }));

test('it digests each file under its path, but for those that the order skips', async () => {
  const large = 'x'.repeat(200_000);
  for (const [path, content] of Object.entries({ 'b/c/d': large, 'b/token': 'token', empty: '' }))
    write(`${data}/${path}`, content);
  expect(await read({ skip: ['b/token'] })).toEqual(digestOf({ empty: '', 'b/c/d': large, a: 'one' }));
  expect(digestOf({ a: 'one' })).not.toEqual(digestOf({ b: 'one' }));
});

test('without mount propagation a Secret volume is an empty folder, which is not taken for an empty Secret', async () => {
  rmSync(folder, { recursive: true });
  mkdirSync(folder);
  expect([await read(), await read({ absent: ['a'] })]).toEqual([{ problem: 'NotFound' }, { problem: 'NotFound' }]);
});

test('a refresh changes the revision', async () => {
  const revision = () => kubeletVolumes(`${root}/pods`).revisionOf('uid', VOLUME);
  const before = await revision();
  write(`${folder}/${REVISION}2/a`, 'two');
  pointDataAt(`${REVISION}2`);
  expect([await revision(), await read()]).toEqual([expect.not.stringMatching(`${before}$`), digestOf({ a: 'two' })]);
});

test.each([
  ['a file that is a link', () => symlinkSync(`${root}/outside/a`, `${data}/b`)],
  ['a folder that is a link', () => symlinkSync(`${root}/outside`, `${data}/b`)],
  ['a ..data that leads elsewhere', () => pointDataAt(`${root}/outside`)],
  ['a ..data that leads up', () => pointDataAt('..')],
  ['a revision that is a link', () => (rmSync(data, { recursive: true }), symlinkSync(`${root}/outside`, data))],
  ['a volume that is a link', () => (renameSync(folder, `${root}/moved`), symlinkSync(`${root}/moved`, folder))],
  ['a pipe, which would never end', () => execFileSync('mkfifo', [`${data}/b`])],
])('it refuses %s', async (_, prepare) => {
  prepare();
  expect(await read()).toEqual({ problem: 'Unreadable' });
});

test('it finds no volume of another name, nor one whose name or Pod is a path', async () => {
  const readings = [read({ name: 'other' }), read({ name: 'config/../config' }), read({}, '../pods/uid')];
  expect(await Promise.all(readings)).toEqual(Array(3).fill({ problem: 'NotFound' }));
});

test('the limit on bytes holds for all volumes of an order together', async () => {
  truncateSync(`${data}/a`, 40 * 1024 * 1024);
  const readings = await kubeletVolumes(`${root}/pods`).read('uid', [VOLUME, VOLUME]);
  expect(readings).toEqual([{ digest: expect.any(String) }, { problem: 'TooLarge' }]);
});

test('only the two holders of the keys get the same seal', () => {
  const [controller, daemon, reader] = [1, 2, 3].map(() => new DigestKey());
  const sealed = (own, other, volume = 'a') => own.sealWith(other.publicKey)(volume, 'digest');
  expect(sealed(controller, daemon)).toBe(sealed(daemon, controller));
  const others = [sealed(reader, daemon), sealed(reader, controller), sealed(controller, daemon, 'b')];
  expect(others).not.toContain(sealed(controller, daemon));
  expect(controller.sealWith('not a key')).toBeUndefined();
});
