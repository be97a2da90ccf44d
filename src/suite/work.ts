// A suite as the work of a recorded run, in a supervisor or in its caller's process.
import type { Ending } from '../recorded/supervisor/ending.js';
import { publishKept } from '../recorded/supervisor/publish.js';
import type { Recording, Work } from '../recorded/supervisor/recording.js';
import type { Printer } from '../stack/context.js';
import type { ServiceLogEntry } from '../store/run/suite-fields.js';
import { endingOf } from './ending.js';
import { KeptServices } from './kept.js';
import { ReportFiles, type Written, writtenForManifest } from './reports/files.js';
import type { SuiteRequest } from './request.js';
import type { SuiteResult } from './result.js';
import type { Caller } from './suite-run.js';
import { type Conclusion, SuiteRun } from './suite-run.js';

/** In the log, the progress lines say whose output lies between them. */
function recordedPrinter(recording: Recording, logsProgress: () => boolean, shown: Printer | undefined): Printer {
  return {
    busy: shown?.busy,
    count: shown?.count,
    print(text, verdict) {
      recording.console.write(`${text}\n`);
      if (logsProgress() || verdict !== undefined) void recording.log.write(Buffer.from(`${text}\n`), 'stderr');
      shown?.print(text, verdict);
    },
  };
}

export class RecordedSuite {
  readonly #run: SuiteRun;
  #conclusion: Conclusion | undefined;
  /** The logs that are kept. It is set at the verdict. */
  #serviceLogs: readonly ServiceLogEntry[] = [];
  #written: Written = { files: [], unwritten: [] };
  #kept: KeptServices | undefined;
  readonly #recording: Recording;
  readonly #caller: Caller;

  constructor(recording: Recording, request: SuiteRequest, caller: Caller) {
    this.#recording = recording;
    this.#caller = caller;
    const { events, secrets, run: place } = recording;
    const { isDedicated = false, onEvent } = caller;
    const printer = recordedPrinter(recording, () => this.#run.activity.logsProgress, caller.printer);
    const emit = (type: string, fields: object): void => {
      // A kept run's own teardown adds no event.
      if (!events.emit(type, fields) && type.startsWith('service-') && !run.context.halt.aborted)
        this.#kept?.emitLate(type, fields);
    };
    const run: SuiteRun = new SuiteRun(
      request,
      { id: place.id, secrets, printer, isDedicated, recording, emit },
      caller,
      {
        decided: ({ verdict }, willKeep) => {
          if (willKeep) this.#serviceLogs = run.context.logs.entries();
          else this.#closeLogs(verdict !== 'PASS');
        },
        kept: (summary, keptUntil, group) => {
          this.#kept = new KeptServices(run.context, recording, group);
          return this.#keep({ summary, stopReason: 'finished', teardown: 'pending' }, keptUntil);
        },
        tearingDown: () => recording.enter('finalizing'),
      },
    );
    this.#run = run;

    const reports = new ReportFiles(request.reports, place.path, (message) => run.context.warn(message));
    reports.keepCurrent(() => {
      recording.manifest.checkDirectory();
      return run.snapshot();
    });
    for (const listener of [reports.add.bind(reports), ...(onEvent ? [onEvent] : [])]) {
      listener(events.first);
      events.subscribe(listener);
    }
    recording.finishers.push(() => this.#finish(reports));
    recording.snapshot = () => this.#endingOf(run.backstop());
  }

  #closeLogs(hasFailed: boolean): void {
    const { logs, request } = this.#run.context;
    const entries = logs.close();
    this.#serviceLogs = request.captureLogs === 'always' || hasFailed ? entries : [];
  }

  #endingOf(conclusion: Conclusion): Ending<'suite'> {
    this.#conclusion = conclusion;
    const ending = endingOf(conclusion);
    const manifest = { ...ending.manifest, serviceLogs: this.#serviceLogs };
    return { ...ending, termination: this.#run.activity.commandReport?.termination, manifest };
  }

  async #keep(conclusion: Conclusion, keptUntil: string): Promise<void> {
    const recording = this.#recording;
    const ending = this.#endingOf(conclusion);
    await publishKept(recording, { ...ending, manifest: { ...ending.manifest, keptUntil } });
    const line = `the environment is kept until ${keptUntil}; to end it sooner: runhold teardown ${recording.run.id}`;
    this.#run.context.host.printer.print(line);
  }

  async #finishLogs(): Promise<Written | undefined> {
    const { context } = this.#run;
    if (this.#serviceLogs.length === 0) return void (await context.logs.remove());
    const written = await context.logs.flush();
    const failures = written.unwritten.length;
    if (failures > 0) context.warn(`${failures} of the service logs could not be written`);
    return written;
  }

  async #finish(reports: ReportFiles): Promise<Written> {
    const tallies = await Promise.all([
      reports.finish((this.#conclusion as Conclusion).summary),
      this.#kept ? undefined : this.#finishLogs(),
    ]);
    const all = (key: keyof Written): string[] => tallies.flatMap((tally) => tally?.[key] ?? []);
    const [files, unwritten] = [all('files'), all('unwritten')];
    this.#written = { files, unwritten };
    return writtenForManifest(this.#written);
  }

  /** A kept run's service logs go on until its teardown, and so are listed only by its last manifest. */
  async #endKeeping(kept: KeptServices, { summary }: Conclusion): Promise<void> {
    const { manifest, keeping } = this.#recording;
    kept.close();
    this.#closeLogs(summary.verdict !== 'PASS' || kept.hasLostAny);
    const [logs] = await Promise.all([this.#finishLogs(), keeping]);
    const withLogs = (written: Readonly<Record<keyof Written, readonly string[]>>): Written => ({
      files: [...written.files, ...(logs?.files ?? [])],
      unwritten: [...written.unwritten, ...(logs?.unwritten ?? [])],
    });
    this.#written = withLogs(this.#written);
    manifest.set({ ...withLogs(manifest.current), serviceLogs: this.#serviceLogs });
  }

  async work(): Promise<Ending<'suite'>> {
    const recording = this.#recording;
    const run = this.#run;
    recording.onStop(({ cause, reason }) => run.stop(cause, reason));
    recording.requests.on('teardown', () => run.release('teardown-requested'));
    this.#caller.onStart?.((cause) => recording.requestStop(cause), run);
    void recording.launched();
    const conclusion = await run.run();
    if (this.#kept) {
      // The writing of a result has no limit.
      recording.backstop.disarm();
      await this.#endKeeping(this.#kept, conclusion);
    }
    return this.#endingOf(conclusion);
  }

  /** Call it once the run is recorded. `exitCode` is the one on record, which a kept run fixed at its verdict. */
  result(exitCode: number): SuiteResult {
    const { summary, stopReason, teardown } = this.#conclusion as Conclusion;
    const { run } = this.#recording;
    return {
      ...{ ...summary, exitCode, stopReason, teardown },
      ...{ directory: run.path, ...this.#written, lastLines: this.#run.context.lastLines || undefined },
    };
  }
}

/** The work of a suite, whether that runs here or on other machines. */
export async function recordedSuite(
  recording: Recording,
  request: SuiteRequest,
  caller: Caller,
): Promise<Pick<RecordedSuite, 'work' | 'result'>> {
  const Suite = request.spread ? (await import('./spread/work.js')).SpreadSuite : RecordedSuite;
  return new Suite(recording, request, caller);
}

export const suiteWork: Work<'suite'> = async (recording, request) =>
  (await recordedSuite(recording, request, { isDedicated: true })).work();
