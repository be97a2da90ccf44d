import type { Refusal } from '../base/errors.js';
import type { Termination } from '../lifecycle/outcome.js';
import type { Phase } from '../lifecycle/phases.js';
import type { OutputMode, StreamName, TerminalSize } from '../os/types.js';
import type { TreeCleanup } from '../tree/abandoned.js';
import type { Guarded, TreeRequest } from '../tree/guarded-tree.js';

/** What runhold's own hosts (the CLI, a supervisor, a suite) may ask of an owner, beyond the public options. */
export interface Hosting {
  readonly id?: string;
  /** Takes the place of the one command's tree, for a pipeline. */
  readonly guard?: (request: TreeRequest) => Guarded;
  /** The host has found the command wrong, so the run is `rejected` with this. */
  readonly refusal?: Refusal;
  /** Names the cgroup or job. Default: the id. */
  readonly boundaryName?: string;
  /** `auto` means `cgroup` where one can be made. */
  readonly prefersCgroup?: boolean;
  /** The host process exists for this one run. It becomes a subreaper, and the orphans that it adopts are members. */
  readonly adoptsOrphans?: boolean;
  /** The tree is sampled for its peak memory, even if it has no limit. */
  readonly measures?: boolean;
  /** `leftovers: "wait"` holds only after an exit with 0; otherwise they are stopped. */
  readonly waitsOnlyAfterSuccess?: boolean;
  /** If the command exits with 0 and leaves processes that are waited for, the run ends as those do. */
  readonly isServer?: boolean;
  /** With `pipe`, the host writes to `owner.child.stdin` itself. */
  readonly stdin?: 'inherit' | 'pipe';
  readonly stdout?: Exclude<OutputMode, 'merge'>;
  readonly stderr?: OutputMode;
  readonly terminal?: 'host' | TerminalSize;
  readonly passedDescriptors?: readonly number[];
  /** Like `onOutput`, but without the copy: `chunk` is valid only until the call returns. */
  readonly sink?: (chunk: Buffer, stream: StreamName) => unknown;
  /** How to find and stop the tree: told before its boundary is made, and again with its leader. It may throw. */
  readonly onCleanup?: (cleanup: TreeCleanup) => void;
  /** The boundary exists and nothing has been spawned. If this throws or rejects, nothing will be. */
  readonly beforeLaunch?: (cleanup: TreeCleanup) => void | Promise<void>;
  /** `cleanup.tree.leader` is now the command. */
  readonly onLaunch?: (cleanup: TreeCleanup) => void;
  readonly onPhase?: (phase: Phase) => void;
  /** Stops the host's own clock for finalization while leftovers finish their work. Returns the way to restart it. */
  readonly pauseBudget?: () => (() => void) | undefined;
  /** The tree is gone, so no more output can come than the pipes hold. */
  readonly beforeLastRead?: () => void;
  /** The last chance to cancel, with the tree already stopped. It counts against the finalization budget. */
  readonly beforeCommit?: (termination: Termination) => void | Promise<void>;
}
