import { now } from '../../../base/clock.js';

/** Pids cannot go all the way round between two samples that are this close. */
const SAMPLE_EVERY_MS = 500;
const SAMPLE_GOOD_FOR_MS = 2000;

interface Sample {
  readonly pid: number;
  readonly time: number;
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

  /** `lastPid` says where the counter stands. Null when it cannot. */
  constructor(id: number, lastPid: () => number | null) {
    this.#id = id;
    this.#lastPid = lastPid;
  }

  /** Takes a sample, and says whether the id cannot have been handed out since the last. */
  #advance(): boolean {
    const previous = this.#sample;
    const pid = this.#lastPid();
    this.#sample = pid === null ? null : { pid, time: now() };
    if (previous === null || pid === null) return false;
    return now() - previous.time < SAMPLE_GOOD_FOR_MS && !passedThrough(previous.pid, pid, this.#id);
  }

  /** Call this when a proven member is seen in the session, which shows that the id is still the command's. */
  renew(): void {
    if (this.#sample === null || now() - this.#sample.time >= SAMPLE_EVERY_MS) this.#advance();
  }

  /**
   * Whether the id is still the command's, with no proven member in the session. Once false, it stays so until
   * `renew`.
   */
  holds(): boolean {
    if (this.#sample !== null && this.#advance()) return true;
    this.#sample = null;
    return false;
  }
}
