import { now, sleep } from '../base/clock.js';
import type { LookupOptions, StartOptions } from '../options/command.js';
import type { Screen } from '../output/screen/types.js';
import type { Secrets } from '../output/scrub/scrub.js';
import type { Line, LineScanner } from '../output/text/lines.js';
import type { RunReport } from '../run/report.js';

/** A run as its probes see it, whether it is in this process or another. */
export interface RunView {
  /** The pids of the tree, now. */
  members(): readonly number[];
  /**
   * Pushes what has been printed, and then what is, until the signal aborts.
   * A promise resolves once the last byte of the run has been pushed.
   */
  output(scanner: LineScanner, signal: AbortSignal): void | Promise<void>;
  /** For a run with a terminal: its screen, while a full-screen program is up. */
  fullScreen?(signal: AbortSignal): Promise<Screen | undefined>;
  /** Settles when the run is over. */
  readonly ended: Promise<unknown>;
  /** For the command probe. */
  readonly commandOptions?: LookupOptions;
  /** Starts the probe's command, for a host that keeps a ledger of its trees. */
  readonly launch?: (file: string, args: readonly string[], options: StartOptions) => { done: Promise<RunReport> };
  /** Scrubbed from what the probe's command prints. */
  readonly secrets?: Secrets;
}

/** What a probe has seen so far. */
export interface ProbeResult {
  readonly ready: boolean;
  readonly saw: string;
  readonly port?: number;
  /** A row of a screen has no place in the output. */
  readonly line?: Pick<Line, 'text'> & Partial<Line>;
}

export interface Probe {
  /** Such as `port 3000`. */
  readonly name: string;
  /** The condition can still hold after the run has ended, as a line that it printed does. `watch` then resolves by itself. */
  readonly outlastsRun?: boolean;
  /** Reports as it goes. Resolves, with nothing left running, once it is ready or the signal has aborted. */
  watch(view: RunView, report: (finding: ProbeResult) => void, signal: AbortSignal): Promise<void>;
}

/** The pause between two looks grows with the time already waited, between these bounds. */
export interface Pace {
  readonly minMs: number;
  readonly maxMs: number;
}

const PAUSE_SHARE = 1 / 50;
/** After a very long wait the pause may exceed `maxMs`, since what is waited for is probably not coming. */
const LONG_WAIT = { share: 1 / 1000, maxMs: 250 };

export async function poll(
  look: () => ProbeResult | Promise<ProbeResult>,
  pace: () => Pace,
  report: (finding: ProbeResult) => void,
  signal: AbortSignal,
): Promise<void> {
  const started = now();
  while (!signal.aborted) {
    const finding = await look();
    if (signal.aborted) return;
    report(finding);
    if (finding.ready) return;
    const { minMs, maxMs } = pace();
    const waitedMs = now() - started;
    const pauseMs = Math.max(
      minMs,
      Math.min(maxMs, waitedMs * PAUSE_SHARE),
      Math.min(LONG_WAIT.maxMs, waitedMs * LONG_WAIT.share),
    );
    await sleep(pauseMs, signal);
  }
}

/** Time limits for attempts that may hang. Each one that runs out doubles the next, so a slow answer is heard too. */
export class AttemptLimit {
  ms: number;

  constructor(firstMs: number) {
    this.ms = firstMs;
  }

  ranOut(): string {
    const saw = `no answer within ${this.ms / 1000} s`;
    this.ms *= 2;
    return saw;
  }
}
