// Compares what a container got for a subPath with what the kubelet would give its replacement.
import type { Stats } from 'node:fs';
import { lstat, readFile } from 'node:fs/promises';
import type { SubPath } from '../../domain/config-volumes.ts';

export interface VolumeFolders {
  /** Holds a link into `..data` for each key. */
  folder: string;
  /** What `..data` points to. */
  root: string;
  /** The kubelet's bind mounts of this volume's subPaths, as CONTAINER/INDEX. Each stays until the container's next start. */
  binds: string;
}

/** The indexes of those whose content a restart would lose. Undefined if the kubelet has left no trace of one. */
export async function goneSubPaths(
  folders: VolumeFolders,
  subPaths: readonly SubPath[],
): Promise<number[] | undefined> {
  const verdicts = [];
  for (const subPath of subPaths) verdicts.push(await isGone(folders, subPath));
  const gone = verdicts.flatMap((verdict, index) => (verdict ? index : []));
  return gone.length === 0 && verdicts.includes(undefined) ? undefined : gone;
}

async function isGone({ folder, root, binds }: VolumeFolders, subPath: SubPath): Promise<boolean | undefined> {
  const { container, index, path, isAbsent = false } = subPath;
  if (path === undefined) return undefined;
  const segments = path.split('/');
  const [first = ''] = segments;
  const bind = `${container}/${index}`;
  if ([...segments, ...bind.split('/')].includes('..')) return undefined;
  const had = await statsOf(`${binds}/${bind}`);
  if (!had) return undefined;
  const isCovered = await hasOwnFolder(folder, first);
  if (!had.isDirectory()) {
    const now = await statsOf([root, ...segments.slice(first === '..data' ? 1 : 0)].join('/'));
    return isAbsent || isCovered || !now?.isFile();
  }
  // It got a folder: one of `items`, or an empty one that the kubelet made for want of the key.
  if (isCovered || first === '..data') return false;
  return (isAbsent && segments.length === 1) || !(await statsOf(`${root}/${first}`));
}

/**
 * The kubelet makes a real folder in place of a key's link for a subPath that finds nothing, and for a mount that is
 * nested in the volume. It never replaces that folder with a link.
 */
export async function hasOwnFolder(folder: string, name: string): Promise<boolean> {
  return (await statsOf(`${folder}/${name}`))?.isDirectory() ?? false;
}

function statsOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
    return undefined;
  });
}

/** A volume in memory is a file system of its own, so its paths lack the first part. A refresh adds `//deleted`. */
const SOURCE = /^(?:.*?\/volumes\/kubernetes\.io~[^/]+\/[^/]+)?(?:\/\.\.\d[\d_.]*)?\/?(.*?)(?:\/\/deleted)?$/s;

/**
 * By each mount point below `folder`, the path in its volume that is bound there. The topmost mount wins. The kernel
 * remembers where a bind mount came from, so this shows what a subPathExpr stood for at the last start.
 */
export async function boundPaths(mountInfo: string, folder: string): Promise<Map<string, string>> {
  const paths = new Map<string, string>();
  for (const line of (await readFile(mountInfo, 'utf8')).split('\n')) {
    const [source = '', point = ''] = line.split(' ', 5).slice(3).map(unescaped);
    if (point.startsWith(`${folder}/`)) paths.set(point, SOURCE.exec(source)?.[1] ?? '');
  }
  return paths;
}

function unescaped(field: string): string {
  return field.replaceAll(/\\([0-7]{3})/g, (_, octal: string) => String.fromCodePoint(Number.parseInt(octal, 8)));
}
