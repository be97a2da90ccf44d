import { chmodSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { REPO } from './paths.js';
import { scratchRoot } from './recorded.js';

/** A copy of the root that a release wrote. Users have such roots, so the original is never edited or written again. */
export function storedRoot(version: string) {
  const at = scratchRoot();
  cpSync(join(REPO, 'test/store/stored', version), at.root, { recursive: true });
  chmodSync(at.root, 0o700);
  return { ...at, text: async (...args: string[]) => (await at.runhold(args)).stdout };
}

/** A supervisor goes on tidying its root after its result is out, so a name that was listed may have gone. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  }
}

/** Everything below a folder, with the text of each file. */
export function storedEntries(folder: string, below = '') {
  return (unlessGone(() => readdirSync(join(folder, below))) ?? []).flatMap((base) => {
    const name = join(below, base);
    const stats = unlessGone(() => statSync(join(folder, name)));
    if (stats === undefined) return [];
    const text = (stats.isFile() && unlessGone(() => readFileSync(join(folder, name), 'utf8'))) || '';
    return [{ name, stats, text }, ...(stats.isDirectory() ? storedEntries(folder, name) : [])];
  });
}

export function storedText(folder: string): string {
  const entries = storedEntries(folder);
  if (entries.length === 0) throw new Error(`nothing is stored in ${folder}`);
  return entries.map(({ text }) => text).join('\n');
}
