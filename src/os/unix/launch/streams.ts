import { fchownSync, fstatSync } from 'node:fs';
import { throughFs } from '../../runtime/fs-numbers.js';
import { unless } from '../../system-error.js';
import type { Child, ChildListener, InputPipe, LaunchSpec, OutputPipe, StreamName, TerminalSize } from '../../types.js';
import { ensureBlocking, nullDevice, openPipe, setBlocking } from '../descriptors.js';
import { close, duplicate } from '../tracked.js';
import { hasUnreadInput, openTerminal, resizeTerminal } from './pty.js';
import { DRAIN_ARGV, helperEnvironment, SHELL } from './scripts.js';
import type { Spawner } from './spawner.js';
import { terminalInput } from './typing.js';

/** What the command gets for a stream that the host neither reads nor writes. `own` is the stream's number. */
function descriptorFor(mode: LaunchSpec['stdin' | 'stdout'], own: number): number {
  if (typeof mode !== 'number') return mode === 'inherit' ? own : nullDevice();
  // Node makes a pipe non-blocking when it first uses it, and most programs fail on EAGAIN. child_process does the same.
  ensureBlocking(mode);
  return mode;
}

/** Both ends of a command's standard streams. */
export class Streams {
  stdin: InputPipe | null = null;
  stdinPipe: Child['stdinPipe'];
  stdout: OutputPipe | null = null;
  stderr: OutputPipe | null = null;
  resize: Child['resize'];
  /** What the command gets as 0, 1 and 2. */
  readonly descriptors: readonly number[];
  readonly #commandEnds: number[] = [];
  #writer: InputPipe | null = null;
  readonly #spawner: Spawner;
  readonly #listener: ChildListener;

  constructor(spawner: Spawner, spec: LaunchSpec, listener: ChildListener) {
    this.#spawner = spawner;
    this.#listener = listener;
    try {
      this.descriptors = typeof spec.terminal === 'object' ? this.#openTerminal(spec.terminal) : this.#openPipes(spec);
      // Opening /dev/stdout is checked against the pipe's owner. A host that may not give it away fails at the launch.
      const uid = spec.user?.uid;
      if (uid !== undefined)
        for (const fd of this.#commandEnds)
          unless(['EPERM', 'EINVAL'], () => throughFs(fd, (known) => fchownSync(known, uid, -1)));
    } catch (error) {
      this.closeCommandEnds();
      this.close();
      throw error;
    }
  }

  #split(hostEnd: number, commandEnd: number): number {
    this.#commandEnds.push(commandEnd);
    setBlocking(hostEnd, false);
    return this.#adopt(hostEnd);
  }

  #adopt(fd: number): number {
    return this.#spawner.adopt?.(fd) ?? fd;
  }

  #read(fd: number, stream: StreamName, isTerminal = false): void {
    const reader = this.#spawner.reader(fd, stream, this.#listener, isTerminal);
    this[stream] = reader;
    reader.resume();
  }

  #openOutput(stream: StreamName): number {
    const { read, write } = openPipe();
    this.#read(this.#split(read, write), stream);
    return write;
  }

  #openInput(): number {
    const { read, write } = openPipe();
    this.#writer = this.#spawner.writer(this.#split(write, read));
    this.stdin = this.#writer;
    this.stdinPipe = String(BigInt.asUintN(64, throughFs(read, (fd) => fstatSync(fd, { bigint: true })).ino));
    return read;
  }

  #openPipes({ stdin, stdout, stderr }: LaunchSpec): number[] {
    const input = stdin === 'pipe' ? this.#openInput() : descriptorFor(stdin, 0);
    const output = stdout === 'pipe' ? this.#openOutput('stdout') : descriptorFor(stdout, 1);
    if (stderr === 'merge') return [input, output, output];
    return [input, output, stderr === 'pipe' ? this.#openOutput('stderr') : descriptorFor(stderr, 2)];
  }

  #openTerminal(size: TerminalSize): number[] {
    const { master, slave } = openTerminal(this.#spawner, size);
    // The writer's copy stays open to the end: closing the last one would hang up on the command.
    const fd = this.#split(master, slave);
    const writer = this.#spawner.writer(fd);
    this.#writer = writer;
    const hasUnread = (): boolean => this.#writer !== null && hasUnreadInput(this.#spawner, fd);
    this.stdin = { ...terminalInput(fd, writer), hasUnread };
    this.resize = (wanted) => this.#writer !== null && resizeTerminal(fd, wanted);
    this.#read(this.#adopt(duplicate(fd)), 'stdout', true);
    return [slave, slave, slave];
  }

  closeCommandEnds(): void {
    for (const fd of this.#commandEnds.splice(0)) close(fd);
  }

  close(): void {
    this.#writer?.close();
    this.#writer = null;
    this.stdout?.close();
    this.stderr?.close();
  }
}

/** Limits on the last reads, since a released process may never stop writing. No pipe or terminal holds as much. */
const FINAL_READS = 1024;
const FINAL_BYTES = 16 * 1024 * 1024;

/** Reads until the pipe is empty. `readOnce` returns the number of bytes that it delivered. */
export function readDry(readOnce: () => number): void {
  for (let reads = 0, bytes = 0, length = 1; length > 0 && reads < FINAL_READS && bytes < FINAL_BYTES; reads++) {
    length = readOnce();
    bytes += length;
  }
}

/** Starts a process that discards what comes through the pipe, so that its writers neither block nor get SIGPIPE. */
export function handToDrain(start: Spawner['start'], fd: number): void {
  setBlocking(fd, true);
  const descriptors = [nullDevice(), nullDevice(), nullDevice(), fd];
  start({ path: SHELL, argv: DRAIN_ARGV, env: helperEnvironment(), cwd: '/', descriptors, session: 'new' }).join();
}
