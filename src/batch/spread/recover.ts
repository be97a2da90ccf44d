// A new supervisor for a batch on other machines whose own has died. It starts no job, since `resume` does that. It lets
// those under way finish, records every result that the hosts have, and gives the hosts back.

import type { Ending } from '../../recorded/supervisor/ending.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { Fleet } from '../../remote/fleet.js';
import type { LentHost } from '../../remote/lent-host.js';
import type { StackContext } from '../../stack/context.js';
import { RUN_FILES, runFile } from '../../store/root/layout.js';
import { flushListed } from '../../store/run/flush.js';
import { batchContext } from '../context.js';
import { conclude } from '../ending.js';
import { BatchJunit } from '../junit.js';
import { type Printed, writeOut } from '../output.js';
import { type Fate, readFates } from '../record/fates.js';
import { isHeldWhole, readHeld } from '../record/held.js';
import { canRun, type Item, JobFile, type JobLine, readJobLines } from '../record/job-file.js';
import type { JobAttempt } from '../runner.js';
import { Spool } from '../spool.js';
import { Tally } from '../tally.js';
import { closeWorker, readWorker } from './host-jobs.js';
import { readProgress, releaseHosts } from './progress.js';
import { type WorkerNews, workerId } from './protocol.js';

/** One launch of a job that has no end on record here. */
interface Launch {
  readonly printed: Printed;
  attempt?: JobAttempt;
}

class Recovery {
  readonly tally = new Tally();
  readonly context: StackContext;
  readonly fleet: Fleet;
  readonly junit: BatchJunit | undefined;
  /** The hosts that had a worker. */
  readonly used: LentHost[] = [];
  readonly #recording: Recording;
  readonly #spool: Spool;
  /** By the item's number. */
  readonly #launches = new Map<number, Launch[]>();
  /** Some host may have run more than it could tell. */
  #isInDoubt = false;

  constructor(recording: Recording) {
    const say = (text: string): void => void recording.log.write(Buffer.from(`runhold: ${text}\n`), 'stderr');
    this.#recording = recording;
    this.context = batchContext(recording, true, new AbortController().signal, say);
    this.fleet = new Fleet(recording, (message) => this.context.warn(message));
    this.#spool = new Spool(runFile(recording.run, 'spool'));
    const { junit } = readProgress(recording);
    this.junit =
      junit && new BatchJunit(this.context, junit.path, [junit.command], (message) => this.tally.noteError(message));
  }

  /** Reading a worker that was never started keeps it from starting, so no job can begin there afterwards. */
  async #readHost(host: LentHost, fates: ReadonlyMap<number, Fate>): Promise<void> {
    const signal = this.fleet.orphaned;
    const bySerial = new Map<number, Launch>();
    let id = '';
    let isClosed = false;
    const onNews = (news: WorkerNews, body: Buffer): void => {
      // Only a worker that has spoken is sure to be listening. One that has not ends when it has been idle.
      if (!isClosed) void closeWorker(host, id, signal);
      isClosed = true;
      if ('took' in news && typeof fates.get(news.number) !== 'object') {
        const launch = { printed: [] };
        bySerial.set(news.took, launch);
        this.#launches.set(news.number, [...(this.#launches.get(news.number) ?? []), launch]);
      } else if ('output' in news) {
        bySerial.get(news.output)?.printed.push({ stream: news.stream, piece: this.#spool.put(body) });
      } else if ('ended' in news) Object.assign(bySerial.get(news.ended) ?? {}, { attempt: news.attempt });
    };
    for (let count = 1; ; count++) {
      const worker = workerId(count);
      [id, isClosed] = [worker, false];
      this.#recording.onStop(() => void host.cancel(worker, signal).catch(() => {}));
      const { hasStarted, doubt } = await readWorker(host, worker, onNews, signal);
      if (hasStarted && count === 1) this.used.push(host);
      if (doubt !== undefined) {
        this.#isInDoubt = true;
        this.context.warn(`${host.address.name} cannot account for its jobs: ${doubt}`);
      }
      if (!hasStarted || doubt !== undefined) return;
    }
  }

  /** Records what the hosts know of a job that has no end here. `mayHaveStarted` holds after a power cut too. */
  async #lineFor(number: number, fate: Fate | undefined, mayHaveStarted: boolean): Promise<JobLine | undefined> {
    const launches = this.#launches.get(number) ?? [];
    const { log } = this.#recording;
    const last = launches.find(({ attempt }) => attempt?.verdict === 'PASS') ?? launches.at(-1);
    for (const launch of launches) {
      await writeOut(this.#spool, launch.printed, (bytes, stream) =>
        log.write(bytes, launch === last ? stream : 'stderr'),
      );
    }
    if (last?.attempt && (last.attempt.verdict === 'PASS' || launches.every(({ attempt }) => attempt))) {
      const { verdict, message } = last.attempt;
      return { end: number, verdict, attempts: launches.length, message };
    }
    if (last || (this.#isInDoubt && mayHaveStarted)) return { start: number };
    return fate && { unstarted: number };
  }

  #count(item: Item, fate: Fate | undefined): void {
    const { tally, context, junit } = this;
    tally.total++;
    if (fate === undefined) return void junit?.add(item, 'was not started');
    const { verdict, message } =
      fate === 'started' ? { verdict: 'INCONCLUSIVE' as const, message: 'may have run, and has no result' } : fate;
    tally[fate === 'started' ? 'unknown' : verdict === 'PASS' ? 'passed' : 'failed']++;
    if (verdict !== 'PASS') tally.list({ number: item.number, name: context.safe(item.item), verdict, message });
    junit?.add(item, message && context.safe(message), verdict);
  }

  async settleJobs(): Promise<void> {
    const recording = this.#recording;
    const { fates, unshown, mayStart, isInputWhole } = await readFates(recording.run);
    const isFinal = readProgress(recording).unfetched !== undefined;
    const hosts = this.fleet.recall().filter(({ contact }) => !isFinal && contact.token !== undefined);
    await Promise.all(hosts.map((host) => this.#readHost(host, fates)));
    const added: JobLine[] = [];
    let place = 0;
    for await (const lines of readJobLines(recording.run)) {
      for (const line of lines) {
        if (!('item' in line)) continue;
        let fate = fates.get(line.number) ?? (line.unknown && 'started');
        const mayHaveStarted = (canRun(line) && ++place <= mayStart) || fate !== undefined;
        const isOpen = !isFinal && !line.unknown && typeof fate !== 'object';
        const news = isOpen ? await this.#lineFor(line.number, fate, mayHaveStarted) : undefined;
        if (news) {
          added.push(news);
          fate = 'end' in news ? news : 'start' in news ? 'started' : undefined;
        }
        // It stays on record as not shown, since a reader of the batch's stdout has not had it either.
        const held = isFinal ? undefined : unshown.get(line.number);
        if (held && !isHeldWhole(recording.run, held)) fate = 'started';
        else if (held) await readHeld(recording.run, held, (bytes, stream) => void recording.log.write(bytes, stream));
        this.#count(line, fate);
      }
    }
    const file = new JobFile(recording.run, 0);
    file.append(added);
    file.close();
    if (!isInputWhole) this.tally.noteError(`its supervisor died, and nothing after item ${this.tally.total} was read`);
    else if (this.tally.counts().notStarted > 0) this.tally.noteError('its supervisor died: resume it to run the rest');
  }
}

export async function recoverBatch(recording: Recording): Promise<Ending<'batch'>> {
  const recovery = new Recovery(recording);
  const { context, tally, fleet, used, junit } = recovery;
  await recovery.settleJobs();
  await recording.log.written();
  await flushListed(recording.run, RUN_FILES.logs).catch(() => {});
  await releaseHosts(recording, context, fleet, used, (message) => tally.noteError(message));
  recording.finishers.push(() => ({ files: [RUN_FILES.jobs] }));
  await junit?.write(conclude(context, tally, recording.stop, [])[0]);
  // Once more, since a report that could not be written is an error.
  return conclude(context, tally, recording.stop, [])[1];
}
