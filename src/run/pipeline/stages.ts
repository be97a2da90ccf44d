// Launches a pipeline's stages as one tree. A cgroup or a job takes them all. The other boundaries know a tree by its one
// command, so there each stage has its own, and one stop routine works on them together.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Pipe } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import { LaunchError } from '../../os/system-error.js';
import type { Boundary, Child, ChildListener, CommandRequest, ProcessRecord } from '../../os/types.js';
import type { TreeCleanup } from '../../tree/abandoned.js';
import { type Guarded, GuardedTree, type TreeRequest } from '../../tree/guarded-tree.js';
import { ExplainedLaunchError, explainLaunchFailure, type Stdio } from '../../tree/launch.js';
import type { CommandSession } from '../../tree/sparing/list.js';
import { Tree } from '../../tree/tree.js';
import { NOT_STARTED } from '../execution.js';
import { JoinedBoundary } from './joined-boundary.js';
import { joinChildren } from './joined-child.js';
import { isSigpipe, type StageReport, type StageStatus, statusOfAll } from './stage.js';

export type Words = Pick<CommandRequest, 'file' | 'args'>;

/** Where an earlier stage's stderr goes. Merged, that is the pipeline's stdout, and never the next stage. */
function earlierStderr({ stdout, stderr }: Stdio): Stdio['stderr'] {
  if (stderr !== 'merge') return stderr;
  return stdout === 'inherit' ? 1 : stdout;
}

/** `locate` takes a path on trust. `diagnose` does not, but also finds fault with some scripts that do run. */
function mustExist(command: CommandRequest): void {
  const { path } = platform.commands.locate(command);
  const problem = existsSync(resolve(command.cwd ?? '', path)) ? null : platform.commands.diagnose(command);
  if (problem !== null) throw new LaunchError(problem.step, problem.errno);
}

export class Stages implements Guarded {
  tree: Tree;
  boundary: Boundary;
  readonly #first: GuardedTree;
  readonly #others: GuardedTree[] = [];
  readonly #children: Child[] = [];
  readonly #statuses: StageStatus[];
  /** By the stage that writes to each. */
  readonly #pipes = new Map<number, Pipe>();
  #running: number;
  readonly #request: TreeRequest;
  readonly #words: readonly Words[];

  constructor(request: TreeRequest, words: readonly Words[]) {
    this.#request = request;
    this.#words = words;
    this.#running = words.length;
    this.#statuses = words.map(() => ({ ...NOT_STARTED, wasCutOff: false }));
    this.#first = new GuardedTree(request);
    this.boundary = this.#first.boundary;
    this.tree = this.#first.tree;
  }

  get cleanup(): TreeCleanup {
    return this.#first.cleanup;
  }

  get reports(): StageReport[] {
    return this.#statuses.map(({ termination, wasCutOff }) => ({ termination, wasCutOff }));
  }

  #setTermination(place: number, termination: StageReport['termination']): void {
    this.#statuses[place] = { ...NOT_STARTED, termination, wasCutOff: false };
  }

  #explained<Result>(place: number, command: CommandRequest, step: () => Result): Result {
    try {
      return step();
    } catch (error) {
      const problem = explainLaunchFailure(error, command);
      this.#setTermination(place, { kind: 'launch_failed', ...problem });
      throw new ExplainedLaunchError(problem);
    }
  }

  #treeFor(place: number): GuardedTree {
    const { boundary: kind } = this.#first.boundary.identity;
    if (place === 0 || kind === 'cgroup' || kind === 'job') return this.#first;
    const tree = new GuardedTree({ ...this.#request, name: `${this.#request.name}-${place}`, boundaries: [kind] });
    this.#others.push(tree);
    return tree;
  }

  /**
   * The host keeps each pipe's writing end until the writer has ended, so the reader cannot see end of file before that.
   * A reader that has gone by then left of its own accord. Without this, a writer that died of some other SIGPIPE, such
   * as a socket's, would pass for one that was cut off, and its reader would succeed on half the data.
   */
  #listenerFor(place: number, listener: ChildListener, mergesStderr: boolean): ChildListener {
    return {
      output: (chunk, stream) => listener.output(chunk, mergesStderr ? 'stdout' : stream),
      fault: (error) => listener.fault(error),
      exit: (status) => {
        const pipe = this.#pipes.get(place);
        const wasCutOff = pipe !== undefined && isSigpipe(status.termination) && platform.files.hasHungUp(pipe.write);
        pipe?.close('write');
        this.#statuses[place] = { ...status, wasCutOff };
        if (--this.#running === 0) listener.exit(statusOfAll(this.#statuses));
      },
    };
  }

  #launchStage(place: number, command: CommandRequest, listener: ChildListener, stdio: Stdio): void {
    const [from, isLast] = [this.#pipes.get(place - 1), place === this.#words.length - 1];
    const to = isLast ? undefined : platform.files.openPipe();
    if (to) this.#pipes.set(place, to);
    const streams = {
      stdin: from?.read ?? stdio.stdin,
      stdout: to?.write ?? stdio.stdout,
      stderr: isLast ? stdio.stderr : earlierStderr(stdio),
    };
    const stageListener = this.#listenerFor(place, listener, stdio.stderr === 'merge');
    this.#children.push(this.#treeFor(place).launch(command, stageListener, streams));
    this.#setTermination(place, { kind: 'unknown' });
    from?.close('read');
  }

  /** Each stage leads a session, so a member is judged against the one that it is in. */
  #originOf(member?: ProcessRecord): CommandSession {
    const stage = this.#children.find(({ pid }) => pid === member?.pid || pid === member?.sessionId);
    return { ...this.#first.origin(), leaderPid: (stage ?? this.#children.at(-1))?.pid };
  }

  #join(): void {
    const [first, others] = [this.#first.boundary, this.#others.map(({ boundary }) => boundary)];
    this.boundary = others.length === 0 ? first : new JoinedBoundary([first, ...others]);
    this.tree = new Tree(this.boundary, this.#request.policy, (member) => this.#originOf(member));
  }

  /** `shared` gives every stage its directory and variables. */
  launch(shared: CommandRequest, listener: ChildListener, descriptors?: Partial<Stdio>): Child {
    const stdio = { ...this.#request.stdio, ...descriptors };
    const commands = this.#words.map((words) => ({ ...shared, ...words }));
    // A misspelt program is found before any stage has had an effect.
    for (const [place, command] of commands.entries()) this.#explained(place, command, () => mustExist(command));
    try {
      for (const [place, command] of commands.entries())
        this.#explained(place, command, () => this.#launchStage(place, command, listener, stdio));
    } catch (error) {
      this.#join();
      // The owner takes a failed launch to have started nothing, and might release or wait for what it finds.
      this.boundary.kill(() => false);
      throw error;
    }
    this.#join();
    return joinChildren(this.#children, stdio.stderr === 'merge');
  }

  announceLeader(): void {
    for (const tree of [this.#first, ...this.#others]) tree.announceLeader();
  }

  members(since?: number): readonly ProcessRecord[] {
    return this.boundary.listMembers(since).members;
  }

  async dispose(isSettled: boolean, deadline: number): Promise<void> {
    for (const child of this.#children) {
      child.lookForExit();
      child.dispose();
    }
    for (const pipe of this.#pipes.values()) for (const end of ['read', 'write'] as const) pipe.close(end);
    await Promise.all([this.#first, ...this.#others].map((tree) => tree.dispose(isSettled, deadline)));
  }
}
