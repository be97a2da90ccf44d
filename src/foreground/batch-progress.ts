import { isatty } from 'node:tty';
import { briefDuration } from '../base/wording.js';
import type { Write } from '../batch/output.js';
import type { Progress } from '../batch/tally.js';

const CLEAR_LINE = '\r\x1b[K';

function describe({ total, passed, failed, running, isReading, msLeft }: Progress): string {
  const parts = [
    `[${passed + failed}/${total}${isReading ? '+' : ''}] ${running} running`,
    failed > 0 && `${failed} failed`,
    msLeft !== undefined && `about ${briefDuration(Math.max(1, Math.round(msLeft / 1000)) * 1000)} left`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** One line at the foot of a terminal on stderr. The jobs' output scrolls up above it. */
export class ProgressLine {
  readonly #send: Write;
  readonly #sharesTerminal = isatty(1);
  #shown = '';
  /** To draw now would erase the start of a job's line. */
  #isMidLine = false;

  constructor(send: Write) {
    this.#send = send;
  }

  readonly write: Write = (bytes, stream) => {
    if (stream === 'stderr' || this.#sharesTerminal) {
      this.erase();
      this.#isMidLine = bytes.at(-1) !== 0x0a;
    }
    return this.#send(bytes, stream);
  };

  draw(progress: Progress): void {
    // A line that wraps cannot be erased.
    if (!this.#isMidLine) this.#show(describe(progress).slice(0, (process.stderr.columns || 80) - 1));
  }

  erase(): void {
    this.#show('');
  }

  #show(text: string): void {
    if (text !== this.#shown) void this.#send(Buffer.from(CLEAR_LINE + text), 'stderr');
    this.#shown = text;
  }
}
