import type { RefusalCode } from '../base/errors.js';
import type { Outcome, Termination } from '../lifecycle/outcome.js';
import type { Cause, StopReason } from '../lifecycle/stop-reason.js';
import type { StreamReport } from '../output/capture.js';
import type { WitnessSighting } from '../output/witnesses.js';
import type { LiveProcess } from '../tree/doing.js';
import type { LimitsReport, PassedLimit } from '../tree/limits/report.js';
import type { TreeReport } from '../tree/tree.js';

export type { NamedProcess } from '../tree/tree.js';
export type { LimitsReport, PassedLimit, StreamReport, TreeReport, WitnessSighting };

export interface Usage {
  readonly wallMs: number;
  /** Of the whole tree, as far as that is known. At least of the command and the descendants that it waited for. */
  readonly cpuMs: number | null;
  /** Of the whole tree where the kernel counts that or the tree was sampled, and else of its largest process. */
  readonly peakMemoryBytes: number | null;
}

export interface RunFault {
  readonly stage: 'options' | 'launch' | 'input' | 'output' | 'supervision' | 'cleanup';
  /** Why the run was refused. Only the stage `options` has it. */
  readonly code?: RefusalCode;
  readonly message: string;
}

export interface RunReport {
  readonly id: string;
  readonly outcome: Outcome;
  /** Present when the outcome is `cancelled`. */
  readonly cause?: Cause;
  /** Why it ended, as in a recorded run's manifest. It tells `timeout` from `idle-timeout`. */
  readonly stopReason: StopReason;
  readonly exitCode: number;
  readonly termination: Termination;
  readonly stdout: StreamReport;
  readonly stderr: StreamReport;
  readonly witnesses: readonly WitnessSighting[];
  readonly tree: TreeReport;
  /** After a timeout: the processes at that moment, and what each was doing. */
  readonly liveAtTimeout?: readonly LiveProcess[];
  readonly usage: Usage;
  /** Present when a command was started with a limit. */
  readonly limits?: LimitsReport;
  /** Why a run was rejected, and failures beside the command's own. */
  readonly errors: readonly RunFault[];
}
