// One view of the progress of all shards: the run's log, its events, and its caller's screen.
import { durationInWords } from '../../base/wording.js';
import type { Verdict } from '../../lifecycle/outcome.js';
import type { StreamName } from '../../os/types.js';
import { LabelledLines, type LabelledSource } from '../../output/text/labelled.js';
import { cleanText } from '../../output/text/text-view.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import type { Printer } from '../../stack/context.js';
import type { RunEvent } from '../../store/streams/events.js';
import type { Display } from '../reports/display.js';
import { oneLine } from '../reports/narration.js';
import type { Caller } from '../suite-run.js';
import type { Attempt } from './journal.js';

export class ShardView implements Printer {
  readonly warnings: string[] = [];
  readonly #recording: Recording;
  readonly #shown: Printer | undefined;
  readonly #display: Display | undefined;
  readonly #isLive: boolean;
  readonly #lines: Record<StreamName, LabelledLines>;
  readonly #total: number;
  readonly #ended = new Set<unknown>();

  constructor(recording: Recording, { printer, display }: Caller, total: number) {
    this.#recording = recording;
    this.#shown = printer;
    this.#display = display;
    this.#isLive = display?.isLive === true;
    this.#total = total;
    const linesOf = (stream: StreamName): LabelledLines =>
      new LabelledLines((bytes) => {
        if (stream === 'stderr' && this.#isLive && bytes.length > 0)
          printer?.print(this.safe(bytes.toString()).replace(/\n$/, ''));
        return recording.log.write(bytes, stream);
      });
    this.#lines = { stdout: linesOf('stdout'), stderr: linesOf('stderr') };
  }

  safe(text: string): string {
    return cleanText(this.#recording.secrets.scrub(text));
  }

  print(text: string, verdict?: Verdict): void {
    const line = this.safe(text);
    this.#recording.console.write(`${line}\n`);
    void this.#recording.log.write(Buffer.from(`${line}\n`), 'stderr');
    this.#shown?.print(line, verdict);
  }

  readonly warn = (message: string): void => {
    this.warnings.push(this.safe(message));
    this.print(`warning: ${message}`);
  };

  busy(label: string): () => void {
    return this.#shown?.busy?.(label) ?? (() => {});
  }

  /** A shard's stdout is its steps' output, and its stderr is runhold's own lines. */
  sourcesOf(label: string, onLogged: (stream: StreamName, held: number) => void): Record<StreamName, LabelledSource> {
    const logged = this.#lines.stdout.source(label, (held) => onLogged('stdout', held));
    const shown = this.#display?.stepOutput(label, (text) => this.safe(text));
    const stdout: LabelledSource = {
      write(bytes) {
        // A screen that is not read must not keep the shard's result from coming.
        void shown?.write(bytes);
        return logged.write(bytes);
      },
      end() {
        shown?.end();
        logged.end();
      },
    };
    return { stdout, stderr: this.#lines.stderr.source(label, (held) => onLogged('stderr', held)) };
  }

  /** Takes an event of one of that attempt's scenarios. The log has the shard's own line for it. */
  hear(
    { shard, attempt }: Attempt,
    { type, scenarioId, name, file, tags, verdict, message, durationMs }: RunEvent,
  ): void {
    this.#recording.events.emit(type, { shard, attempt, scenarioId, name, file, tags, verdict, message, durationMs });
    if (type !== 'scenario-completed') return;
    this.#shown?.count?.(this.#ended.add(scenarioId).size, this.#total);
    const line = `${verdict} ${oneLine(String(name))} (${durationInWords(Number(durationMs))}, shard ${shard})`;
    if (!this.#isLive) this.#shown?.print(this.safe(line), verdict as Verdict);
  }
}
