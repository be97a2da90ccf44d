import type { BigIntStats } from 'node:fs';
import type { Readable, Writable } from 'node:stream';

/** Locks on single bytes of a file, which the kernel releases when their holder dies. Two opens exclude each other. */
export interface LockFile {
  readonly fd: number;
  /** Takes the lock if it is free, and never waits. */
  tryLock(byte: number): boolean;
  /** Whether another open of the file holds the byte. Asking never makes a `tryLock` fail. */
  isLocked(byte: number): boolean;
  close(): void;
}

/** A kernel pipe, as two descriptors that no command inherits unless it is given them. */
export interface Pipe {
  readonly read: number;
  readonly write: number;
  /** Does nothing for an end that has been closed. */
  close(end: 'read' | 'write'): void;
}

export interface FilePlatform {
  /** Set where a directory cannot be renamed while a file in it is open. */
  readonly pinsOpenFiles?: true;
  /** Tells one file from another, on a system where the device and the inode number do not. */
  fileIdentity?(stats: { readonly ino: bigint }): string;
  /** Makes a `LockFile` of an open descriptor, which it then owns. */
  lockFile(fd: number): LockFile;
  /** Where the user's programs keep their data. */
  dataDirectory(): string;
  /** Throws a `Refusal` if another user could swap this absolute path, which need not exist, or if it is remote. */
  checkRoot(path: string): void;
  /** Makes a directory that was just created its owner's alone. */
  protectDirectory(path: string): void;
  /** Makes the directory's entries survive a power cut. */
  flushDirectory(path: string): Promise<void>;
  /**
   * Set where each flush empties the whole drive's cache. This only writes a file or directory into that cache, so that
   * the next flush of anything on the drive makes it survive a power cut too.
   */
  handToDrive?(path: string): void;
  openPipe(): Pipe;
  /** Whether the reader of a pipe, socket or terminal has gone, found out without writing to it. */
  hasHungUp(fd: number): boolean;
  /**
   * For a busy pipe or socket that other processes share. The function writes what fits without waiting, and returns
   * how many bytes that was. It takes an error for none.
   */
  eagerWriter?(fd: number): (bytes: Buffer) => number;
  /** Renames over an existing file, atomically. */
  replace(from: string, to: string): Promise<void>;
}

/** A two-way link between two processes of one user. What passes through it touches no disk and no network. */
export interface Channel {
  /** Ends or fails once the other side has closed or died. */
  readonly incoming: Readable;
  /** It already has a listener for errors. */
  readonly outgoing: Writable;
  close(): void;
}

/** The reading end of a FIFO that a shell writes to by name. It does not keep this process alive. */
export interface Receiver {
  /** Delivers what is still in the FIFO, and removes it. */
  finish(): void;
}

/** Both sides name the same `folder`: an absolute path that exists, in a run's private directory. */
export interface ChannelPlatform {
  /** Accepts callers until the returned function is called. */
  listen(folder: string, onCaller: (channel: Channel) => void): () => void;
  /** Succeeds even with no listener, which may be yet to start. The caller decides how long to wait for an answer. */
  call(folder: string): Promise<Channel>;
  /** Makes a FIFO at this path. Absent where there are none. */
  receive?(path: string, onChunk: (chunk: Buffer) => void): Receiver;
}

/** It takes bigints because, as numbers, the ids of two NTFS files can round to the same value. */
export const isSameFile = (a: BigIntStats, b: BigIntStats): boolean => a.dev === b.dev && a.ino === b.ino;
