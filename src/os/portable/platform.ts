import { once } from '../../base/once.js';
import type { Platform } from '../types.js';
import type { UnixParts } from '../unix/platform.js';
import { randomHex } from './random.js';
import type { ProcessPath, ProcessTable } from './types.js';

/** Wraps a path so that it is loaded only when a process is first launched, watched or stopped. */
export function lazily(path: () => ProcessPath): Omit<ProcessPath, 'session'> & Pick<Platform, 'boundaries'> {
  return {
    boundaries: {
      session: {
        obstacle: () => path().session().obstacle(),
        create: (request) => path().session().create(request),
        reopen: (identity) => path().session().reopen(identity),
      },
    },
    openGuardian: (reaper) => path().openGuardian(reaper),
    holdTerminal: () => path().holdTerminal(),
    watchProcess: (process, onGone) => path().watchProcess(process, onGone),
    killProcess: (process, signal) => path().killProcess(process, signal),
  };
}

/** The parts of a system that has only the portable path. */
export function portableParts(table: ProcessTable): Omit<UnixParts, 'files' | 'detach' | 'listeners' | 'activity'> {
  return {
    ...lazily(once(() => (require('./path.js') as typeof import('./path.js')).portablePath(table, randomHex))),
    pidScope: table.pidScope,
    inspect: table.inspect,
    commandLine: table.commandLine,
    environment: table.environment,
    randomHex,
  };
}
