import { ROLE } from '../../host/installation.js';
import { hostVariables } from '../../host/own-start.js';
import { forOwnProgram } from '../../runtime/variables.js';

export const SHELL = '/bin/sh';

// Descriptor 3 is the ledger, and 4 a pipe that only the host can write to. The stop signal of an enclosing run must
// not end the guardian before its host. The shell stays as the reaper's parent, so that such a run still knows both.
const GUARD = `trap '' HUP INT QUIT TERM; read -r _ <&4
while read -r cleanup; do case $cleanup in '{'*) "$@"; exit;; esac; done <&3`;

/** With `orphaned`, the shell exits at once and leaves the guardian to init. */
export function guardianArgv(reaper: readonly string[], orphaned: boolean): string[] {
  return ['sh', '-c', orphaned ? `(${GUARD}) &` : GUARD, ROLE.guardian, ...reaper];
}

/** Leaves behind a process that reads descriptor 3 until its last writer has gone. */
export const DRAIN_ARGV: readonly string[] = ['sh', '-c', "trap '' HUP INT QUIT TERM; (cat <&3; exit) &", ROLE.drain];

/** The host's environment, less what would slow or alter a process of our own. */
export function helperEnvironment(): string[] {
  const { PATH, ...rest } = forOwnProgram(hostVariables());
  const environment = { ...rest, PATH: `${PATH ? `${PATH}:` : ''}/usr/bin:/bin` };
  return Object.entries(environment).map(([name, value]) => `${name}=${value}`);
}
