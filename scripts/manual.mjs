// Reads the code blocks and links of the manual, for the tests that check them.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const readPage = (page) => readFileSync(join(import.meta.dirname, '..', page), 'utf8');

/** In order. A block with a `title` is the file of that name, and `section` is the heading above it. */
export function codeBlocks(page) {
  const blocks = [];
  let section;
  const parts = readPage(page).matchAll(/^## ([^\n]*)|^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$/gms);
  for (const [, heading, language, title, code] of parts) {
    if (heading) section = heading;
    else blocks.push({ section, language, title, code });
  }
  return blocks;
}

/** The text of each file that the blocks show, by its name. */
export const filesOf = (blocks) =>
  Object.fromEntries(blocks.filter(({ title }) => title).map(({ title, code }) => [title, code]));

/** The one recipe whose SDK is too large for `npm test`. `npm run compat` runs it. */
export const isCodingRecipe = ({ section }) => section === 'A coding agent';

const proseOf = (path) => readFileSync(path, 'utf8').replace(/^```.*?^```$/gms, '');

const anchorsOf = (path) =>
  Array.from(proseOf(path).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** The relative links of a Markdown file that lead to no file, or to no heading of it. */
export function brokenLinks(path) {
  const links = Array.from(proseOf(path).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g));
  const broken = links.filter(([, file, anchor]) => {
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(target) || (anchor !== '' && !anchorsOf(target).includes(anchor));
  });
  return broken.map(([link]) => link.slice(2, -1));
}
