import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { expect, test } from '@jest/globals';
import { kubeletVolumes } from '../../../src/daemon/config/volume.ts';

/** A name that ends in a slash is a folder. `had` is the container's bind mount, and `own` a folder beside the links. */
async function read({ had, files = [], own, source, ...subPath }, fields = {}) {
  const pods = mkdtempSync(`${tmpdir()}/kubelet-`);
  const folder = `${pods}/uid/volumes/kubernetes.io~secret/config`;
  const make = (path) => {
    mkdirSync(path.endsWith('/') ? path : dirname(path), { recursive: true });
    if (!path.endsWith('/')) writeFileSync(path, '');
  };
  try {
    for (const path of ['', ...files]) make(`${folder}/..1/${path}`);
    symlinkSync('..1', `${folder}/..data`);
    if (own) make(`${folder}/${own}/`);
    if (had) make(`${pods}/uid/volume-subpaths/config/app/1${had === 'folder' ? '/' : ''}`);
    const bind = `${pods}/uid/volume-subpaths/config/app/${source ? 1 : 2}`;
    writeFileSync(`${pods}/mountinfo`, `9 1 8:1 ${source ?? '/v'} ${bind} rw shared:1 - ext4 /dev/sda1 rw\n`);
    const subPaths = 'path' in subPath ? [{ container: 'app', index: 1, ...subPath }] : undefined;
    return (
      await kubeletVolumes(pods, `${pods}/mountinfo`).read('uid', [
        { name: 'config', type: 'secret', skip: [], subPaths, ...fields },
      ])
    )[0];
  } finally {
    rmSync(pods, { recursive: true });
  }
}

test.each([
  ['is still there', { path: 'v', had: 'file', files: ['v'] }, []],
  ['is still there, through ..data', { path: '..data/v', had: 'file', files: ['v'] }, []],
  ['has gone from the node', { path: 'v', had: 'file' }, [0]],
  ['has gone only from the source so far', { path: 'v', had: 'file', files: ['v'], isAbsent: true }, [0]],
  ['has gone from a folder that stays', { path: 'dir/v', had: 'file', files: ['dir/other'] }, [0]],
  ["is hidden by another container's start", { path: 'v', had: 'file', files: ['v'], own: 'v' }, [0]],
  ['is a folder of items that is still there', { path: 'dir', had: 'folder', files: ['dir/v'] }, []],
  ['is a folder of items that has gone', { path: 'dir', had: 'folder' }, [0]],
  ['was never there', { path: 'v', had: 'folder', own: 'v', isAbsent: true }, []],
  ['was never there, through ..data', { path: '..data/v', had: 'folder', isAbsent: true }, []],
  ['was never in a folder of items', { path: 'dir/v', had: 'folder', files: ['dir/other'], isAbsent: true }, []],
  ['has left no bind mount', { path: 'v', isAbsent: true }, undefined],
  ['leads out of the volume', { path: '../v', had: 'file' }, undefined],
])('what a subPath names %s', async (_, state, gone) => {
  expect((await read(state)).goneSubPaths).toEqual(gone);
});

const DISK = '/var/lib/kubelet/pods/uid/volumes/kubernetes.io~configmap/config';
test.each([
  ['is still there', { source: `${DISK}/..2029_01.1/v`, files: ['v'] }, []],
  ['has been refreshed', { source: `${DISK}/..2029_01.0/v//deleted`, files: ['v'] }, []],
  ['has gone', { source: `${DISK}/..2029_01.0/v//deleted`, files: ['other'] }, [0]],
  ['is in memory', { source: '/..2029_01.0/dir/a\\040b//deleted', files: ['dir/a b'] }, []],
  ['has gone from memory', { source: '/..2029_01.0/dir/v//deleted', files: ['dir/other'] }, [0]],
  ['was never there', { source: `${DISK}/v`, had: 'folder', own: 'v' }, []],
  ['is the whole volume', { source: DISK, had: 'folder' }, []],
  ['is not among the mounts', {}, undefined],
])('what an unresolved subPathExpr stood for %s', async (_, state, gone) => {
  expect((await read({ path: undefined, had: 'file', ...state })).goneSubPaths).toEqual(gone);
});

test('files that the controller cannot compare are not digested', async () => {
  expect(await read({ path: 'v', had: 'file', files: ['v'] }, { skipDigest: true })).toEqual({ goneSubPaths: [] });
});

test("the kubelet's own folder over a folder of items hides it only from a subPath", async () => {
  const state = { files: ['dir/v'], own: 'dir', had: 'folder' };
  expect(await read(state)).toEqual({ digest: expect.any(String) });
  expect(await read({ ...state, path: 'dir' })).toMatchObject({ problem: 'SubPathHidden' });
});
