// The built product and the tour, as an environment gets them.
import { copyFileSync, cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { REPO, scratch } from '../../test/support/paths.js';
import { must } from './fetch.js';

/** What the tour needs beside the product. */
export const TOUR_FILES = ['build/labs/tour', 'build/test/support'];

/** What an environment should offer. The tour reads it from its first argument. */
export interface Expectation {
  readonly boundaries: readonly string[];
  readonly noSockets?: boolean;
  /** /dev/tty cannot be opened there, even by a process that has a terminal. */
  readonly noDevTty?: boolean;
}

export const tourWords = (product: string, expectation: Expectation): string[] => [
  'node',
  '--test-reporter=spec',
  join(product, 'build/labs/tour/tour.js'),
  JSON.stringify(expectation),
];

/** Copies the product, with koffi's addon for one platform, and the tour. */
export function copyProduct(folder: string, addon: string, architecture: string): void {
  const filter = (path: string): boolean => !path.endsWith('dist/cache') && !path.endsWith('.map');
  for (const part of ['package.json', 'dist', ...TOUR_FILES]) {
    cpSync(join(REPO, part), join(folder, part), { recursive: true, filter });
  }
  cpSync(addon, join(folder, `node_modules/@koromix/koffi-linux-${architecture}`), { recursive: true });
}

/** As `prefix`/bin/node. A Node such as conda-forge's finds its libraries in the `lib` beside that folder. */
export function copyNode(prefix: string): void {
  for (const folder of ['bin', 'lib']) mkdirSync(join(prefix, folder), { recursive: true });
  copyFileSync(process.execPath, join(prefix, 'bin/node'));
  for (const library of must('ldd', [process.execPath]).match(/\S+\/bin\/\.\.\/lib\/\S+/g) ?? [])
    copyFileSync(library, join(prefix, 'lib', basename(library)));
}

/** A copy for this machine that any user can read, as a checkout and its Node need not be. `bin` is for the PATH. */
export function stage(): { product: string; bin: string } {
  const product = scratch(0o755);
  const bin = join(product, 'bin');
  copyProduct(product, join(REPO, 'node_modules/@koromix/koffi-linux-x64'), 'x64');
  copyNode(product);
  symlinkSync('../dist/cli.js', join(bin, 'runhold'));
  return { product, bin };
}

/** `tourWords` for a shell. */
export const tourLine = (product: string, expectation: Expectation): string =>
  tourWords(product, expectation)
    .map((word) => `'${word}'`)
    .join(' ');
