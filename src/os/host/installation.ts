// runhold's own programs: where their scripts are, and how they are recognised.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quote, Refusal } from '../../base/errors.js';

/** Words by which an enclosing run knows runhold's own processes among its members. */
export const ROLE = {
  /** The argv[0] of a detached run's supervisor. */
  supervisor: 'runhold-supervisor',
  /** The `$0` of the shell that outlives a dead owner. */
  guardian: 'runhold-guardian',
  /** The `$0` of the shell that discards what released processes write. */
  drain: 'runhold-drain',
  /** The `$0` of the shell that keeps a systemd scope alive for a host that is not in it. */
  placeholder: 'runhold-placeholder',
} as const;

/** Only bash can give a program its argv[0], and Bun cannot rename itself. So through a shell, the word comes last too. */
export const isSupervisor = (commandLine: readonly string[]): boolean =>
  commandLine[0] === ROLE.supervisor ||
  (commandLine.at(-1) === ROLE.supervisor && commandLine.at(-3)?.endsWith('/supervisor.js') === true);

let entryFolder: string | undefined;

/** Each file of entry/ calls this first, with the folder that holds it and its siblings. */
export function setEntryFolder(folder: string): void {
  entryFolder = folder;
}

export const isOwnScript = (path: string): boolean => dirname(path) === entryFolder;

/** The script for one of runhold's own processes, such as `reaper`. */
export function entryScript(name: string): string {
  const path = join(entryFolder ?? '', name);
  // Inside another program's bundle the folder is that program's, where a `supervisor.js` may be anything.
  if (entryFolder !== undefined && existsSync(`${path}.bundle.js`)) return `${path}.js`;
  throw new Refusal(
    `runhold's ${name} is not at ${quote(`${path}.js`)}: if runhold was removed or moved, restart this program; if it is bundled, mark "runhold" as external`,
    'unavailable',
  );
}
