import { clearInterval, now, setInterval, settlesBy } from '../base/clock.js';
import { messageOf, spell } from '../base/errors.js';
import { harmless } from '../base/say.js';
import { keepHeapSmall } from '../os/host/heap.js';
import type { Ending } from '../recorded/supervisor/ending.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { describeProcesses } from '../run/describe.js';
import type { StackContext } from '../stack/context.js';
import { RUN_FILES, runFile } from '../store/root/layout.js';
import { flushListed } from '../store/run/flush.js';
import { Scheduler } from '../suite/scenarios/scheduler.js';
import { commandTemplate } from './command.js';
import { batchContext } from './context.js';
import { conclude } from './ending.js';
import { inputOf } from './items/input.js';
import type { ItemGroups } from './items/items.js';
import { ItemQueue } from './items/queue.js';
import { type JobContext, nameOf, runJob } from './job.js';
import { GatheredWrites, Turns, type Write } from './output.js';
import type { BatchSpec } from './plan.js';
import { type Held, HeldOutput, replaying } from './record/held.js';
import { canRun, type Input, type Item, JobFile } from './record/job-file.js';
import { Receipts } from './record/receipts.js';
import type { BatchResult, JobResult } from './result.js';
import { type JobRunner, localRunner } from './runner.js';
import { Spool } from './spool.js';
import { type Progress, Tally } from './tally.js';

/** What a caller in the batch's own process gives beside the spec. A detached batch has no such caller. */
export interface BatchCaller {
  /** The process exists for this one run. */
  readonly isDedicated: boolean;
  readonly items?: ItemGroups;
  /** Gets the jobs' output as it is, and runhold's own lines. */
  readonly write?: Write;
  /** Resolves when the reader has all that `write` has got so far, or with false if it cannot be given that. */
  readonly delivered?: () => Promise<boolean>;
  readonly onJob?: (job: JobResult) => unknown;
}

const NOTE_EVERY_MS = 1000;
/** After a bail, the input gets this long to end, so that a resumed batch has all of it. */
const LAST_INPUT_MS = 1000;

/** Orders one batch: its input, its jobs, and one verdict. */
export class BatchRun {
  /** Set when it has ended. */
  result: BatchResult | undefined;
  readonly #halt = new AbortController();
  readonly #tally = new Tally();
  readonly #recording: Recording;
  readonly #spec: BatchSpec;
  readonly #caller: BatchCaller;
  readonly #context: StackContext;
  readonly #scheduler: Scheduler;
  readonly #queue: ItemQueue;
  readonly #turns: Turns;
  readonly #runner: JobRunner;
  /** The runner, once for each job that it takes at a time. */
  readonly #slots: readonly JobRunner[];
  readonly #file: JobFile;
  readonly #held: HeldOutput;
  readonly #receipts: Receipts;
  #shared: JobContext;
  #isMidLine = false;

  constructor(recording: Recording, spec: BatchSpec, caller: BatchCaller) {
    this.#recording = recording;
    this.#spec = spec;
    this.#caller = caller;
    const { run } = recording;
    const { file, args, options } = spec.command;
    const { isDedicated, onJob } = caller;
    const context = batchContext(recording, isDedicated, this.#halt.signal, (text) => this.#say(text));
    this.#context = context;
    this.#scheduler = new Scheduler(this.#halt.signal, spec.bail);
    this.#queue = new ItemQueue(this.#scheduler.closed);
    this.#turns = new Turns(spec.keepOrder, (error) => this.#breakOff(messageOf(error)));
    const pool = (): typeof import('./spread/pool.js') => require('./spread/pool.js');
    this.#runner = spec.hosts
      ? new (pool().HostPool)(recording, context, spec, (message) => this.#breakOff(message))
      : localRunner(context, spec);
    this.#slots = Array<JobRunner>(this.#runner.slots).fill(this.#runner);
    this.#file = new JobFile(run, this.#slots.length);
    this.#held = new HeldOutput(run, recording.secrets);
    this.#receipts = new Receipts(this.#file, this.#held, () => this.#arrived());
    this.#shared = {
      ...{ context, retries: spec.retries, write: this.#write, junit: undefined, onJob },
      commandOf: commandTemplate(file, args, options.shell === true),
      spool: new Spool(runFile(run, 'spool')),
    };
  }

  progress(): Progress {
    return this.#tally.progress(this.#slots.length);
  }

  /** Call it after `run`, once the caller's reader has taken everything. */
  noteDelivered(): void {
    this.#receipts.recordLate(this.#recording.run);
  }

  readonly #output = new GatheredWrites((bytes, stream) => {
    const [logged, shown] = [this.#recording.log.write(bytes, stream), this.#caller.write?.(bytes, stream)];
    return logged && shown ? Promise.all([logged, shown]) : (logged ?? shown);
  });

  readonly #write: Write = (bytes, stream) => {
    if (stream === 'stderr') this.#isMidLine = bytes.at(-1) !== 0x0a;
    return this.#output.write(bytes, stream);
  };

  async #arrived(): Promise<boolean> {
    this.#output.flush();
    if ((await this.#caller.delivered?.()) === false) return false;
    await this.#recording.log.written();
    return true;
  }

  #say(text: string): void {
    void this.#write(Buffer.from(`${this.#isMidLine ? '\n' : ''}runhold: ${harmless(text)}\n`), 'stderr');
  }

  #noteError(message: string): void {
    const text = this.#context.safe(message);
    this.#tally.noteError(text);
    this.#say(text);
  }

  /** Jobs that are under way finish, and no more start. */
  #breakOff(message: string): void {
    this.#noteError(message);
    this.#scheduler.close();
  }

  #count(item: Item): void {
    const tally = this.#tally;
    tally.total++;
    const why = item.held
      ? undefined
      : item.unknown
        ? `may have run before a crash, so it is run again only with ${spell('rerunUnknown')}`
        : item.withheld && 'held a secret and was not stored, so it cannot be run again';
    this.#shared.junit?.add(item, why ?? 'was not started');
    if (why === undefined) return;
    if (item.unknown) tally.unknown++;
    tally.list({ number: item.number, name: this.#context.safe(item.item), verdict: 'INCONCLUSIVE', message: why });
    this.#say(`${nameOf(this.#context, item)} ${why}`);
  }

  async #read(input: Input): Promise<void> {
    try {
      for await (const items of input.items) {
        for (const item of items) this.#count(item);
        await this.#queue.add(items.filter((item) => canRun(item) || item.held));
      }
    } catch (error) {
      if (this.#tally.isReading) this.#noteError(`the input broke off: ${messageOf(error)}`);
    }
    this.#tally.isReading = false;
    this.#queue.end();
  }

  /** Without its record, a job could be run twice, so it is not started. */
  async #recordStart({ number }: Item): Promise<boolean> {
    try {
      await this.#file.allowStart();
      if (this.#halt.signal.aborted) return false;
      this.#file.append([{ start: number }]);
      return true;
    } catch (error) {
      this.#breakOff(`the start of item ${number} could not be recorded: ${messageOf(error)}`);
      return false;
    }
  }

  #putBack({ number }: Item, place: number): Promise<void> | undefined {
    this.#tally.running--;
    try {
      this.#file.append([{ unstarted: number }]);
    } catch {
      // It then reads as a job that may have run, which is safe.
    }
    return this.#turns.take(place, undefined);
  }

  async #runItem(item: Item, runner: JobRunner): Promise<void> {
    const [tally, context, place] = [this.#tally, this.#context, this.#turns.nextPlace()];
    if (!item.held && !(await this.#recordStart(item))) return this.#turns.take(place, undefined);
    tally.running++;
    const source = item.held ? replaying(this.#recording.run, item.held) : runner;
    const { last, attempts, durationMs, wasCutShort, printed, turn } = await runJob(this.#shared, item, source);
    if (item.held?.scrubbed)
      this.#noteError(`${nameOf(context, item)} printed a secret, so its output is shown scrubbed`);
    if (last.isUnstarted) return this.#putBack(item, place);
    const { verdict, isUnknown } = last;
    const { number } = item;
    const message = last.message && context.safe(last.message);
    tally.noteEnd(isUnknown ? 'unknown' : verdict === 'PASS' ? 'passed' : 'failed', durationMs);
    tally.wasCutShort ||= wasCutShort;
    this.#scheduler.noteVerdict(verdict);
    if (verdict !== 'PASS') {
      tally.list({ number, name: context.safe(item.item), verdict, message });
      context.host.emit('job-failed', { number, verdict, attempts, message, durationMs: Math.round(durationMs) });
    }
    let held: Held | undefined = item.held;
    try {
      if (verdict === 'PASS' && printed.length > 0) held ??= await this.#held.add(this.#shared.spool, printed);
      if (!isUnknown) this.#file.end({ end: number, verdict, attempts, message, held });
    } catch (error) {
      this.#breakOff(`the result of item ${number} could not be recorded: ${messageOf(error)}`);
    }
    await this.#turns.take(place, () => turn().finally(() => held && this.#receipts.noteWritten(number, held)));
  }

  async #runJobs(): Promise<void> {
    const input = await inputOf(this.#recording, this.#spec, this.#file, this.#held, this.#caller.items).catch(
      (error: unknown) => this.#noteError(`nothing was started: ${messageOf(error)}`),
    );
    if (!input) return;
    try {
      void this.#recording.launched();
      const reading = this.#read(input);
      await this.#runner.open?.();
      await this.#scheduler.run(this.#queue, this.#slots, (item, runner) => this.#runItem(item, runner));
      if (this.#tally.isReading && !this.#halt.signal.aborted) await settlesBy(now() + LAST_INPUT_MS, reading);
      if (!this.#tally.isReading) return;
      this.#tally.isReading = false;
      this.#noteError(`the input had not ended, and nothing after item ${this.#tally.total} was read`);
    } finally {
      input.close();
      this.#queue.release();
    }
  }

  async #finish(): Promise<Ending<'batch'>> {
    const context = this.#context;
    this.#recording.enter('finalizing');
    await this.#runner.close();
    const spared = await context.spared.remaining();
    if (spared.length > 0) this.#say(context.safe(`left ${describeProcesses(spared, 'spared')}`));
    // The writing of a result has no limit.
    this.#recording.backstop.disarm();
    await this.#receipts.finish(this.#halt.signal);
    const decide = () => conclude(context, this.#tally, this.#recording.stop, spared);
    await this.#shared.junit?.write(decide()[0]);
    // Once more, since a report that could not be written is an error.
    const [result, ending] = decide();
    this.result = result;
    return ending;
  }

  async #prepareJunit(path: string): Promise<void> {
    const { file, args } = this.#spec.command;
    const { BatchJunit } = await import('./junit.js');
    const junit = new BatchJunit(this.#context, path, [file, ...args], (message) => this.#noteError(message));
    this.#shared = { ...this.#shared, junit };
  }

  async run(): Promise<Ending<'batch'>> {
    const recording = this.#recording;
    recording.snapshot = () => ({ manifest: { jobs: this.#tally.counts() } });
    recording.finishers.push(() =>
      flushListed(recording.run, RUN_FILES.jobs).then(() => ({ files: [RUN_FILES.jobs] })),
    );
    recording.onStop(() => this.#halt.abort());
    let noted = '';
    const noting = setInterval(() => {
      const jobs = this.#tally.counts();
      if (JSON.stringify(jobs) !== noted) void recording.note({ jobs });
      noted = JSON.stringify(jobs);
    }, NOTE_EVERY_MS);
    const restoreHeap = this.#caller.isDedicated ? keepHeapSmall() : undefined;
    try {
      if (this.#spec.junit !== undefined) await this.#prepareJunit(this.#spec.junit);
      await this.#runJobs();
      return await this.#finish();
    } finally {
      this.#context.hasConcluded = true;
      this.#halt.abort();
      this.#output.flush();
      clearInterval(noting);
      restoreHeap?.();
      this.#receipts.close();
      this.#held.close();
      this.#file.close();
    }
  }
}

export const batchWork = (recording: Recording, spec: BatchSpec): Promise<Ending<'batch'>> =>
  new BatchRun(recording, spec, { isDedicated: true }).run();
