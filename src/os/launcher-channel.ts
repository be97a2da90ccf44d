// How a launcher starts a detached supervisor, sends it one line and gets one back.

import { readSync, writeSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { throughFs } from './runtime/fs-numbers.js';

export interface SupervisorProgram {
  /** The path of the executable that runs the supervisor's script. */
  readonly runtime: string;
  /** These end with the script and the run's id, which is there only so that `ps` shows it. */
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
}

export interface SupervisorStart extends SupervisorProgram {
  /** Becomes the supervisor's stdout and stderr. */
  readonly consoleFd: number;
  /** The supervisor inherits this descriptor's locks, where the system allows. */
  readonly reservationFd: number;
  /** One line for the supervisor. It may hold secrets, so it goes to neither the disk nor a command line. */
  readonly message: string;
  /** Gets the supervisor's pid, which is still the supervisor's while `isAlive()` is true. It must not throw. */
  readonly onSpawn?: (pid: number, isAlive?: () => boolean) => void;
  /** Stops waiting for the answer. */
  readonly signal: AbortSignal;
  /** Told when the supervisor is less independent of its caller than it should be. */
  readonly warn?: (message: string) => void;
}

/** A supervisor that was started before its run existed. Exactly one of its methods may be called, once. */
export interface WaitingSupervisor {
  /**
   * As `startSupervisor`. Resolves with undefined, and has done nothing for the run, if this supervisor has died or
   * differs in any way from one that would be started now.
   */
  handOver(start: SupervisorStart): Promise<string | null | undefined>;
  dismiss(): void;
}

/** A launcher as its supervisor sees it. */
export interface LauncherChannel {
  readonly message: string;
  readonly reservation: { readonly fd: number; close(): void };
  /** Sends one line and hangs up. Later calls, and a launcher that has gone, are ignored. */
  answer(line: string): void;
  /** For a supervisor that was started with no id among its arguments. */
  showRunId?(runId: string): void;
}

export interface DetachPlatform {
  /**
   * Starts a supervisor that outlives this process, never keeps it alive and never becomes its zombie. On Unix it is
   * not this process's descendant either, since some programs signal all of those as they exit. Resolves with the
   * answer, or with null once the signal aborts. Rejects when the supervisor ends without one.
   */
  startSupervisor(start: SupervisorStart): Promise<string | null>;
  /** Starts a supervisor that waits for a run, and ends if this process does first. Null where none may wait. */
  startAhead?(describe: (runId: string) => SupervisorProgram): WaitingSupervisor | null;
  /**
   * The supervisor calls this to read its message, and `warmUp` is called if it has to wait for that. Null when the
   * launcher died, or dismissed it, before it had sent it all.
   */
  meetLauncher(warmUp: () => Promise<void>): LauncherChannel | null | Promise<LauncherChannel | null>;
  /** What will stop a run that is detached from here, short of a shutdown, with the remedy. Null when nothing will. */
  lifetimeLimit?(): string | null;
}

export const DIED_STARTING = 'its supervisor died while starting';
const NEWLINE = 0x0a;

/** Sends the message, waits for the answer, and closes the channel. */
export function exchange(channel: Duplex | undefined, { message, signal }: SupervisorStart): Promise<string | null> {
  return new Promise<string | null>((resolve, reject) => {
    let answer = '';
    signal.addEventListener('abort', () => resolve(null));
    channel?.setEncoding('utf8').on('data', (text: string) => {
      answer += text;
      if (answer.endsWith('\n')) resolve(answer);
    });
    channel?.on('error', () => {}).on('close', () => reject(new Error(DIED_STARTING)));
    channel?.write(`${message}\n`);
  }).finally(() => channel?.destroy());
}

export function readLine(fd: number): string | null {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const buffer = Buffer.allocUnsafe(64 * 1024);
    const length = readSync(fd, buffer);
    if (length === 0) return null;
    chunks.push(buffer.subarray(0, length));
  }
  return Buffer.concat(chunks).toString();
}

export function answerOnce(fd: number, hangUp?: (fd: number) => void): LauncherChannel['answer'] {
  let open = true;
  return (line) => {
    if (!open) return;
    open = false;
    try {
      throughFs(fd, (known) => writeSync(known, `${line}\n`));
    } catch {
      // The run goes on even if its launcher has gone.
    }
    hangUp?.(fd);
  };
}
