import { now } from '../../../base/clock.js';
import type { ProcessTable } from '../types.js';

const SAMPLE_EVERY_MS = 500;
/** Too short for the pids of macOS and FreeBSD to go all the way round. Linux's can, but it counts its forks. */
const SAMPLE_GOOD_FOR_MS = 2000;

interface Sample {
  readonly pid: number;
  readonly time: number;
  readonly mayHaveGoneRound: (() => boolean) | undefined;
}

/** Whether a counter that wraps went through `id` on its way from one pid to the other. */
export function passedThrough(from: number, to: number, id: number): boolean {
  return from <= to ? from < id && id <= to : from < id || id <= to;
}

/**
 * Whether a session id is still the command's, once the command has been collected. The id stays taken while anyone is
 * in the session, but between two looks the session can empty and a stranger can start another under the same id.
 * That takes the system's pid counter through the id, so this samples the counter.
 */
export class SessionIdGuard {
  #sample: Sample | null = null;
  readonly #id: number;
  readonly #lastPid: () => number | null;
  readonly #watchForTurn: ProcessTable['watchForTurn'];

  /** `lastPid` says where the counter stands. Null when it cannot. */
  constructor(id: number, lastPid: () => number | null, watchForTurn?: ProcessTable['watchForTurn']) {
    this.#id = id;
    this.#lastPid = lastPid;
    this.#watchForTurn = watchForTurn;
  }

  /** The pid is read last, so that a sample which was held up counts as old. */
  #take(): Sample | null {
    const [time, mayHaveGoneRound] = [now(), this.#watchForTurn?.()];
    const pid = this.#lastPid();
    return pid === null ? null : { pid, time, mayHaveGoneRound };
  }

  /** `isHeld` says whether a proven member is in the session. It is asked last, so that it covers the sample. */
  renew(isHeld: () => boolean): void {
    if (this.#sample !== null && now() - this.#sample.time < SAMPLE_EVERY_MS) return;
    const sample = this.#take();
    if (isHeld()) this.#sample = sample;
  }

  /**
   * Whether the id is still the command's, with no proven member in the session. Once false, it stays so until
   * `renew`.
   */
  holds(): boolean {
    const previous = this.#sample;
    if (previous === null) return false;
    const sample = this.#take();
    const isRecent = now() - previous.time < SAMPLE_GOOD_FOR_MS && !previous.mayHaveGoneRound?.();
    this.#sample = sample && isRecent && !passedThrough(previous.pid, sample.pid, this.#id) ? sample : null;
    return this.#sample !== null;
  }
}
