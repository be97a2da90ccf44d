import type { StreamName } from '../os/types.js';
import { STREAMS } from '../output/log/format.js';
import type { LogWriter } from '../output/log/writer.js';
import { Scrubber, type Secrets } from '../output/scrub/scrub.js';
import { LF } from '../output/text/controls.js';
import { Excerpt } from '../output/text/excerpt.js';
import type { LabelledSource } from '../output/text/labelled.js';
import type { Hosting } from '../run/hosting.js';
import { Holdback } from '../run/streams/holdback.js';

const DEFAULT_LIMIT = 64 * 1024;

export type OutputTarget = Pick<LogWriter, 'write'>;

/** Passes output to a log and to a display, and pauses for the slower. */
export const logAndShow = (log: OutputTarget | undefined, shown: LabelledSource | undefined): OutputTarget => ({
  write(bytes, stream) {
    const [logging, showing] = [log?.write(bytes, stream), shown?.write(bytes)];
    return logging && showing ? logging.then(() => showing) : (logging ?? showing);
  },
});

/**
 * Takes the output of a service or a task to its log, and keeps an excerpt in memory to explain a failure. It
 * scrubs first: a cut must not leave half a secret, and in a run's log parallel steps interleave.
 */
export class CommandOutput {
  /** The output so far does not end with a line feed. */
  isMidLine = false;
  readonly #scrubbers: Record<StreamName, Scrubber>;
  readonly #log: OutputTarget | undefined;
  readonly #excerpt: Excerpt;

  constructor(secrets: Secrets, log: OutputTarget | undefined, limit = DEFAULT_LIMIT) {
    this.#scrubbers = { stdout: new Scrubber(secrets), stderr: new Scrubber(secrets) };
    this.#log = log;
    this.#excerpt = new Excerpt(limit);
  }

  /** What to launch the command with. The sink of `base` still gets the bytes as they came. */
  hosting(base: Hosting): Hosting {
    const holdback = new Holdback();
    return {
      ...base,
      sink: (chunk, stream) => {
        const passed = base.sink?.(chunk, stream);
        const logged = holdback.until(this.#keep(this.#scrubbers[stream].push(chunk), stream));
        return passed || logged ? Promise.all([passed, logged]) : undefined;
      },
      beforeLastRead() {
        holdback.end();
        base.beforeLastRead?.();
      },
    };
  }

  /** Call it only once the command has ended: until then, what the scrub holds back may be the start of a secret. */
  end(): void {
    for (const stream of STREAMS) void this.#keep(this.#scrubbers[stream].end(), stream);
  }

  /** Safe for a terminal. */
  text(): string {
    return this.#excerpt.text();
  }

  #keep(bytes: Buffer, stream: StreamName): Promise<void> | undefined {
    if (bytes.length === 0) return undefined;
    this.#excerpt.append(bytes);
    this.isMidLine = bytes.at(-1) !== LF;
    return this.#log?.write(bytes, stream);
  }
}
