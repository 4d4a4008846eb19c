import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';

const FOLDERS = '{bench,charts,docs,examples,hack,src,test}';
const PAGES = globSync(['*.md', `${FOLDERS}/**/*.md`]);

const read = (path) => readFileSync(path, 'utf8');
const proseOf = (page) => read(page).replace(/^ *```.*?^ *```/gms, '');

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function resolves(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

test('every relative link and anchor in the Markdown resolves', () => {
  const links = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => [page, link]),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(([page, link]) => !resolves(page, link))).toEqual([]);
});

test('every page that a comment, a message or a test names exists', () => {
  const files = globSync(['Makefile', `${FOLDERS}/**/*.{ts,yaml,tpl,txt,sh}`]);
  const named = files.flatMap((file) =>
    (read(file).match(/(?<![\w/])docs\/[\w/-]+\.md/g) ?? []).map((page) => [file, page]),
  );
  expect(named.length).toBeGreaterThan(5);
  expect(named.filter(([, page]) => !existsSync(page))).toEqual([]);
});
