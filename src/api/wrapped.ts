// Runs that take over the calling process: its streams, terminal and signals, and in the end its exit. They are for
// runhold's own CLI, and no part of the package's exports. A plain run loads only the first.
export type { RecordIn } from '../foreground/recorded.js';
export { runInForeground } from '../foreground/run.js';
export type { ForegroundSuite } from '../foreground/suite.js';

export const runRemotely: typeof import('../foreground/remote.js').runRemotely = async (...args) =>
  (await import('../foreground/remote.js')).runRemotely(...args);

export const monitorInForeground: typeof import('../foreground/monitor.js').monitorInForeground = async (...args) =>
  (await import('../foreground/monitor.js')).monitorInForeground(...args);

export const suiteInForeground: typeof import('../foreground/suite.js').suiteInForeground = async (...args) =>
  (await import('../foreground/suite.js')).suiteInForeground(...args);

export const stackInForeground: typeof import('../foreground/stack.js').stackInForeground = async (...args) =>
  (await import('../foreground/stack.js')).stackInForeground(...args);
