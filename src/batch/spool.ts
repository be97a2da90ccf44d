// Holds jobs' output until its turn comes: a little in memory, and the rest on disk.
import { closeSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { openPrivate } from '../os/files/private.js';

const MOST_IN_MEMORY = 8 * 1024 * 1024;
/** Space on the disk comes back a file at a time, when all that is in the file has been taken. */
const FILE_BYTES = 256 * 1024 * 1024;

interface SpoolFile {
  readonly fd: number;
  size: number;
  pieces: number;
}

/** A short piece is a string of Latin-1, since a buffer would cost more memory than its content. */
export type Piece = string | Buffer | { readonly file: SpoolFile; readonly offset: number; readonly length: number };

const SHORT_BYTES = 1024;

export class Spool {
  #inMemory = 0;
  #opened = 0;
  #current: SpoolFile | undefined;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Copies the bytes. It throws when the disk does not take them. */
  put(bytes: Buffer): Piece {
    const { length } = bytes;
    if (this.#inMemory + length <= MOST_IN_MEMORY) {
      this.#inMemory += length;
      return length < SHORT_BYTES ? bytes.toString('latin1') : Buffer.from(bytes);
    }
    const file = this.#current ?? this.#open();
    // After a write that fails, the file's size is not known, and nothing more may go into it.
    this.#current = undefined;
    try {
      writeFileSync(file.fd, bytes);
    } catch (error) {
      if (file.pieces === 0) closeSync(file.fd);
      throw error;
    }
    const offset = file.size;
    file.size += length;
    file.pieces++;
    if (file.size < FILE_BYTES) this.#current = file;
    return { file, offset, length };
  }

  read(piece: Piece): Buffer {
    if (typeof piece === 'string') return Buffer.from(piece, 'latin1');
    if (!('file' in piece)) return piece;
    const bytes = Buffer.allocUnsafe(piece.length);
    return bytes.subarray(0, readSync(piece.file.fd, bytes, 0, piece.length, piece.offset));
  }

  /** Reads a piece for the last time. */
  take(piece: Piece): Buffer {
    const bytes = this.read(piece);
    if (typeof piece === 'string' || !('file' in piece)) this.#inMemory -= piece.length;
    else if (--piece.file.pieces === 0) {
      if (piece.file === this.#current) this.#current = undefined;
      closeSync(piece.file.fd);
    }
    return bytes;
  }

  /** The output is not scrubbed yet, so its file loses its name before anything is written to it. */
  #open(): SpoolFile {
    // Windows may keep the name of a deleted file taken while it is open.
    const path = `${this.#path}${this.#opened++ || ''}`;
    const fd = openPrivate(path);
    rmSync(path);
    return { fd, size: 0, pieces: 0 };
  }
}
