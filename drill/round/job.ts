import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Journal } from '../oracle/journal.js';
import { descriptorsOf } from '../oracle/leaks.js';
import { ManifestWatch } from '../oracle/manifest.js';
import { type Seen, withWords } from '../oracle/processes.js';
import { noteOwnEndings } from '../oracle/result.js';
import { Trial } from '../oracle/trial.js';
import { type FaultPlan, isCompound, isDetached, type RunPlan } from '../plan/plan.js';
import type { Disk } from './arena.js';
import { Host } from './host.js';
import { delay, until } from './patience.js';
import type { Round } from './round.js';

const ROLE = 'runhold-supervisor';
/** A supervisor that tidies its root opens other runs' files too, but not this one. */
const OWN_FILE = /\/local\/console\.log/;

/** One planned run while it is being carried out. */
export class Job {
  readonly trial: Trial;
  readonly disk: Disk;
  readonly manifest: ManifestWatch;
  readonly mayBePruned: () => boolean;
  /** Unless the run is detached, this is its owner too. */
  launcher: Host | undefined;
  isLaunching = true;
  isOver = false;
  /** Its fault has struck, or has missed. */
  isFaultSpent = false;

  constructor(
    readonly round: Round,
    readonly plan: RunPlan,
  ) {
    this.trial = new Trial(plan, new Journal(round.arena.journalOf(plan.id), plan.index));
    this.disk = round.arena.disks[plan.disk] as Disk;
    this.manifest = new ManifestWatch(this.trial, join(this.disk.root, plan.id));
    this.mayBePruned = this.disk.pruning.fromNow();
  }

  /** The run's id, which only a stack chooses for itself. */
  get id(): string {
    return basename(this.manifest.folder);
  }

  startCli(words: readonly string[], input?: string): { host: Host; stdout: () => string } {
    const { arena } = this.round;
    const stdin = input === undefined ? 'ignore' : 'pipe';
    const host = new Host(arena.spawn(process.execPath, [arena.cli, ...words], [stdin, 'pipe', 'pipe']));
    host.child.stdin?.on('error', () => {}).end(input);
    const chunks: Buffer[] = [];
    host.child.stdout?.on('data', (chunk: Buffer) => chunks.push(chunk));
    return { host, stdout: () => Buffer.concat(chunks).toString('latin1') };
  }

  /** The supervisor of this run in a root whose path has that text. */
  supervisorIn(place: string): Seen | undefined {
    const isRunFile = (file: string): boolean => file.includes(place) && file.includes(`/${this.id}/`);
    // One that was kept waiting, or came by way of a shell, does not have the run among its arguments.
    const isNamed = (argv: readonly string[]): boolean => this.plan.kind !== 'remote' && argv.includes(this.id);
    const isIt = ({ pid, argv }: Seen): boolean =>
      argv[0] === ROLE && (isNamed(argv) || descriptorsOf(pid).some((file) => OWN_FILE.test(file) && isRunFile(file)));
    return withWords(ROLE).find(isIt);
  }

  owner(): Seen | undefined {
    return isDetached(this.plan.way) ? this.supervisorIn(this.disk.root) : this.launcher?.process;
  }

  hasStarted(): boolean {
    return this.trial.journal.anySaid('started');
  }

  /** Lets a command that waits at its gate go on. */
  openGate(): void {
    writeFileSync(`${this.trial.journal.path}.go`, '');
  }

  private isEnding(): boolean {
    const { trial, plan } = this;
    const last = isCompound(plan.kind) ? plan.parts.at(-1)?.name : '';
    return trial.journal.ending(last) !== undefined || trial.mayBeStopped;
  }

  /** Waits for a moment of the run's life, or for its end if that moment never comes. */
  async reach(from: FaultPlan['from'], afterMs: number): Promise<void> {
    const isThere = {
      before: () => true,
      launch: () => this.launcher !== undefined,
      start: () => this.hasStarted(),
      gate: () => this.trial.journal.anySaid('waiting'),
      end: () => this.isEnding(),
    }[from];
    await until(isThere, () => this.isOver, Number.POSITIVE_INFINITY);
    if (afterMs > 0) await delay(afterMs);
  }

  /** Notes a reason to stop, and first what has ended before there was one. */
  askToStop(cause: string): void {
    noteOwnEndings(this.trial);
    this.trial.asked.add(cause);
  }

  /** For a tree whose owner has gone without a word. */
  async expectGoneSoon(why: string): Promise<void> {
    // An owner that was killed in the middle of a launch may leave a command that has not yet said a thing.
    const isGone = (): boolean =>
      withWords(this.trial.journal.path).length === 0 && this.trial.journal.survivors().length === 0;
    if (!(await until(isGone))) this.trial.expectGone(why);
  }
}
