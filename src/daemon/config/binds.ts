// The kernel remembers where a bind mount came from, so the node knows what a subPathExpr stood for at the last start.
import { readFile } from 'node:fs/promises';

/** A volume in memory is a file system of its own, so its paths lack the first part. A refresh adds `//deleted`. */
const SOURCE = /^(?:.*?\/volumes\/kubernetes\.io~[^/]+\/[^/]+)?(?:\/\.\.\d[\d_.]*)?\/?(.*?)(?:\/\/deleted)?$/s;

/** By each mount point below `folder`, the path in its volume that is bound there. The topmost mount wins. */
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
