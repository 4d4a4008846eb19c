// Reads a ConfigMap, Secret or projected volume as the kubelet's atomic writer leaves it: `..data` is a link to a
// folder beside it, which holds the files. A refresh writes a new folder, moves the link and deletes the old folder.
import { createHash } from 'node:crypto';
import { constants, open, opendir, readlink, realpath } from 'node:fs/promises';
import type { ConfigOrder, ConfigReport } from '../../api/request.ts';
import { volumeDigest } from '../../domain/config-digest.ts';
import { boundPaths, goneSubPaths, hasOwnFolder, type VolumeFolders } from './sub-paths.ts';

type Volume = ConfigOrder['volumes'][number];

/** Its digest is not sealed yet. */
export type VolumeReading = Omit<ConfigReport['volumes'][number], 'name'>;

/** What a check needs of the node's files. */
export interface Volumes {
  /** Changes whenever the kubelet has written the volume. It is cheap enough to poll. */
  revisionOf: (podUid: string, volume: Volume) => Promise<string | undefined>;
  /** In the order of the volumes. If a revision changes meanwhile, the result is worthless. */
  read: (podUid: string, volumes: readonly Volume[]) => Promise<VolumeReading[]>;
}

/** For all volumes of one order. Folders count as entries too. */
const LIMIT = { entries: 20_000, bytes: 64 * 1024 * 1024 };
const NAME = /^[a-z0-9][-a-z0-9]*$/;
const REVISION = /^\.\.\d[\d_.]*$/;
const LASTING_ERRORS = new Set(['EACCES', 'EPERM', 'EINVAL', 'ELOOP', 'ENOTDIR', 'ENAMETOOLONG']);

class TooLarge extends Error {}

/** `podsFolder` is where the kubelet's folder `pods` is mounted. */
export function kubeletVolumes(podsFolder: string, mountInfo = '/proc/self/mountinfo'): Volumes {
  const folderOf = (podUid: string, { type, name }: Volume): string | undefined =>
    [podUid, type, name].every((part) => NAME.test(part))
      ? `${podsFolder}/${podUid}/volumes/kubernetes.io~${type}/${name}`
      : undefined;
  return {
    async revisionOf(podUid, volume) {
      const folder = folderOf(podUid, volume);
      return folder && readlink(`${folder}/..data`).catch(() => undefined);
    },
    async read(podUid, volumes) {
      const left = { ...LIMIT };
      const readings: VolumeReading[] = [];
      const allBinds = `${podsFolder}/${podUid}/volume-subpaths`;
      const lacksPath = volumes.some(({ subPaths }) => subPaths?.some(({ path }) => path === undefined));
      const bound = lacksPath ? await boundPaths(mountInfo, allBinds) : undefined;
      for (const ordered of volumes) {
        const folder = folderOf(podUid, ordered);
        const binds = `${allBinds}/${ordered.name}`;
        const subPaths = ordered.subPaths?.map((one) => ({
          ...one,
          path: one.path ?? bound?.get(`${binds}/${one.container}/${one.index}`),
        }));
        const volume = { ...ordered, subPaths };
        readings.push(
          folder ? await readVolume(folder, binds, volume, left).catch(problemOf) : { problem: 'NotFound' },
        );
      }
      return readings;
    },
  };
}

/** Any other error may pass, as a lack of memory does. It is thrown, so that the files are read again. */
function problemOf(error: NodeJS.ErrnoException): VolumeReading {
  if (error instanceof TooLarge) return { problem: 'TooLarge' };
  if (error.code === 'ENOENT') return { problem: 'NotFound' };
  if (LASTING_ERRORS.has(error.code ?? '')) return { problem: 'Unreadable' };
  throw error;
}

/** It follows no link but `..data`, and that only to a folder of the volume itself. */
async function readVolume(folder: string, binds: string, volume: Volume, left: typeof LIMIT): Promise<VolumeReading> {
  const revision = await readlink(`${folder}/..data`);
  const root = `${folder}/${revision}`;
  if (!REVISION.test(revision) || (await realpath(root)) !== root) return { problem: 'Unreadable' };
  const folders = { folder, root, binds };
  return {
    ...(!volume.skipDigest && (await digest(folders, volume, left).catch(problemOf))),
    goneSubPaths: volume.subPaths && (await goneSubPaths(folders, volume.subPaths)),
  };
}

async function digest({ folder, root }: VolumeFolders, volume: Volume, left: typeof LIMIT): Promise<VolumeReading> {
  const mounted = new Set(volume.subPaths?.map(({ path }) => path?.split('/', 1)[0]));
  const skip = new Set(volume.skip);
  const files = new Map<string, string>();
  const buffer = Buffer.allocUnsafe(64 * 1024);
  for (const prefixes = ['']; prefixes.length > 0;) {
    const prefix = prefixes.pop();
    for await (const entry of await opendir(`${root}/${prefix}`)) {
      const path = `${prefix}${entry.name}`;
      if (--left.entries < 0) throw new TooLarge();
      if (skip.has(path)) continue;
      // Over a folder of `items` that no subPath names, the kubelet's own folder belongs to a nested mount.
      const mayBeHidden = prefix === '' && (!entry.isDirectory() || mounted.has(path));
      if (mayBeHidden && (await hasOwnFolder(folder, path))) return { problem: 'SubPathHidden' };
      if (entry.isDirectory()) prefixes.push(`${path}/`);
      else if (entry.isFile()) files.set(path, await fileDigest(`${root}/${path}`, buffer, left));
      else return { problem: 'Unreadable' };
    }
  }
  return { digest: volumeDigest(files) };
}

async function fileDigest(path: string, buffer: Buffer, left: typeof LIMIT): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const hash = createHash('sha256');
    for (let length; (length = (await file.read(buffer, 0, buffer.length)).bytesRead) > 0;) {
      if ((left.bytes -= length) < 0) throw new TooLarge();
      hash.update(buffer.subarray(0, length));
    }
    return hash.digest('base64');
  } finally {
    await file.close();
  }
}
