// The runs of one loan. Each is an ordinary detached run, so it needs neither the agent nor a channel.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../base/errors.js';
import { createDirectory } from '../../os/files/private.js';
import type { Position } from '../../output/log/format.js';
import { cancel } from '../../recorded/client/cancel.js';
import { InputLine } from '../../recorded/client/send.js';
import { launchDetached } from '../../recorded/launcher/launch.js';
import { admit, type RecordingPlan } from '../../recorded/launcher/request.js';
import { reapOnceFree } from '../../recorded/reaper/force.js';
import { markedLive } from '../../store/index/live.js';
import { changesIn, retry } from '../../store/root/changes.js';
import { isRunId } from '../../store/root/ids.js';
import { type RunRef, runFile, runRef } from '../../store/root/layout.js';
import { isSupervised } from '../../store/root/locks.js';
import { DuplicateRun } from '../../store/root/reserve.js';
import { isSettled } from '../../store/run/manifest.js';
import { isLive, makeRequest, mustObserve, type Observed, observe, readStatus } from '../../store/run/status.js';
import { logReaderOf } from '../../store/streams/logs.js';
import { type ArgsOf, type HostWorks, type LogPiece, PIECE_BYTES, type Reply } from '../protocol.js';
import type { Loan } from './loan.js';

/** By kind, how the host plans a piece of work. `cwd` is its directory in the workspace. */
export type Planners = {
  readonly [Kind in keyof HostWorks]: (work: HostWorks[Kind], cwd: string) => Promise<RecordingPlan>;
};

const planOf = <Kind extends keyof HostWorks>(planners: Planners, kind: Kind, work: HostWorks[Kind], cwd: string) =>
  planners[kind](work, cwd);

const MOST_PIECES = 4096;
/** A supervisor holds its lock for a moment after its last manifest. */
const EXIT_PATIENCE_MS = 2000;

function readPieces(run: RunRef, observed: Observed, from: Position): [LogPiece[], Buffer[], isAll: boolean] {
  return logReaderOf(run, observed).walk({ raw: true, ended: !isLive(observed) }, (walk) => {
    const [at, pieces, parts] = [{ ...from }, [] as LogPiece[], [] as Buffer[]];
    let step = walk.next(at);
    for (let room = PIECE_BYTES; step && room > 0 && pieces.length < MOST_PIECES; step = walk.next(at)) {
      const { stream } = step;
      const bytes = step.kept && Buffer.from(walk.take(step, at[stream], PIECE_BYTES).bytes);
      const length = bytes?.length ?? step.end - at[stream];
      pieces.push(bytes ? [stream, length] : [stream, length, true]);
      if (bytes) parts.push(bytes);
      at[stream] += length;
      room -= bytes?.length ?? 0;
    }
    return [pieces, parts, step === undefined];
  });
}

export class HostRuns {
  readonly #loan: Loan;
  readonly #workspace: string;
  readonly #planners: Planners;
  readonly #starting = new Map<string, Promise<unknown>>();
  readonly #inputs = new Map<string, Promise<InputLine>>();

  constructor(loan: Loan, workspace: string, planners: Planners) {
    this.#loan = loan;
    this.#workspace = workspace;
    this.#planners = planners;
  }

  find(id: string): RunRef {
    if (!isRunId(id)) throw new Refusal(`${id} is not a run id`);
    return runRef(this.#loan.root, id);
  }

  /** A run that is not there gets an empty directory, which refuses a start that is still on its way and reads as never started. */
  async #findOrForbid(id: string): Promise<RunRef> {
    await this.#starting.get(id);
    const run = this.find(id);
    createDirectory(run.path);
    return run;
  }

  start(args: ArgsOf<'start'>): Promise<Reply<'start'>['answer']> {
    const started = this.#start(args).finally(() => this.#starting.delete(args.id));
    this.#starting.set(
      args.id,
      started.catch(() => {}),
    );
    return started;
  }

  async #start({ id, work, cwd, record, secrets = [] }: ArgsOf<'start'>): Promise<Reply<'start'>['answer']> {
    const directory = join(this.#workspace, cwd);
    this.#loan.checkLatest();
    if (observe(this.find(id))) return {};
    mkdirSync(directory, { recursive: true });
    const plan = await planOf(this.#planners, work.kind, work, directory);
    this.#loan.checkLatest();
    try {
      const { request, ...rest } = await admit(this.#loan.root, plan, { ...record, runId: id }, directory);
      const all = [...request.secrets, ...secrets.map((value) => ({ name: '', value }))];
      const { warning } = await launchDetached({ ...rest, request: { ...request, secrets: all } });
      return { warning };
    } catch (error) {
      if (error instanceof DuplicateRun) return {};
      throw error;
    }
  }

  async read({ id, from, isLaunched: knowsLaunch }: ArgsOf<'read'>): Promise<Reply<'read'>> {
    const run = await this.#findOrForbid(id);
    for await (const _ of changesIn([run.path, runFile(run, 'logs')])) {
      let observed = mustObserve(run);
      if (!isLive(observed) && !isSettled(observed)) {
        await reapOnceFree(run).catch(() => {});
        observed = mustObserve(run);
      }
      const [pieces, parts, isAll] = readPieces(run, observed, from);
      const { receipt, phase } = observed;
      const isLaunched = receipt !== null || phase === 'running';
      const status = isAll && !isLive(observed) ? readStatus(run, observed) : undefined;
      if (status) void this.#closeInput(id);
      if (status || pieces.length > 0 || (isLaunched && !knowsLaunch)) {
        return { answer: { pieces, isLaunched, receipt, status }, body: Buffer.concat(parts) };
      }
    }
    throw new Error(`run ${id} could not be watched`);
  }

  async cancel({ id }: ArgsOf<'cancel'>): Promise<void> {
    makeRequest(await this.#findOrForbid(id), 'cancel');
  }

  async input({ id, message }: ArgsOf<'input'>): Promise<Reply<'input'>['answer']> {
    const line = this.#inputs.get(id) ?? this.#findOrForbid(id).then((run) => InputLine.open(run));
    this.#inputs.set(id, line);
    return (await line).ask(message);
  }

  async #closeInput(id: string): Promise<void> {
    (await this.#inputs.get(id)?.catch(() => undefined))?.close();
  }

  /** Throws unless every tree is proven gone. */
  async stopAll(): Promise<void> {
    await Promise.all(this.#starting.values());
    const stop = async (run: RunRef): Promise<void> => {
      const observed = observe(run);
      if (observed && !isSettled(observed) && !(await cancel(run, { force: true })).treeGone) {
        throw new Error(`the processes of its run ${run.id} are not proven gone`);
      }
      await retry(EXIT_PATIENCE_MS, () => !isSupervised(run) || undefined);
    };
    await Promise.all(markedLive(this.#loan.root).map(stop));
  }
}
