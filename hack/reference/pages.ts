// Fills the blocks of docs/reference/ that stand between <!-- generated: NAME --> and <!-- end -->.
// The text around them is edited in place.
import { globSync, readFileSync } from 'node:fs';
import { fieldBlocks } from './fields.ts';
import { flagBlocks } from './flags.ts';
import { limitBlocks } from './limits.ts';
import { valueBlocks } from './values.ts';

const BLOCK = /<!-- generated: (.+?) -->\n.*?<!-- end -->/gs;

/** Throws if a block has no place, so that a new kind or command cannot be left out of the reference. */
export async function referenceFiles(): Promise<[string, string][]> {
  const blocks = new Map([...fieldBlocks(), ...(await flagBlocks()), ...limitBlocks(), ...valueBlocks()]);
  const unplaced = new Set(blocks.keys());
  const files = globSync('docs/reference/*.md').map((path): [string, string] => [
    path,
    readFileSync(path, 'utf8').replace(BLOCK, (_, name: string) => {
      const block = blocks.get(name);
      if (block === undefined) throw new Error(`${path}: nothing generates "${name}"; rename or remove that block`);
      unplaced.delete(name);
      return `<!-- generated: ${name} -->\n${block}\n\n<!-- end -->`;
    }),
  ]);
  for (const name of unplaced) {
    throw new Error(`add the lines <!-- generated: ${name} --> and <!-- end --> to a page in docs/reference/`);
  }
  return files;
}
