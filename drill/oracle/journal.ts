import { constants, openSync, readSync } from 'node:fs';
import { describe, withWords } from './processes.js';

type Word =
  'started' | 'overlapped' | 'printed' | 'waiting' | 'read' | 'overran' | 'exited' | 'signaled' | 'wrote' | 'drained';

const buffer = Buffer.alloc(4096);

/** What a run's command says of itself, through a FIFO that the product knows nothing of. */
export class Journal {
  private readonly fd: number;
  private text = '';
  /** Where a resumed batch's lines begin. */
  private resumedAt: number | undefined;

  constructor(
    readonly path: string,
    private readonly index: number,
  ) {
    this.fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  }

  /** Says whether anyone still has it open, which shows even a process that never lives long enough to be listed. */
  private drain(): boolean {
    for (;;) {
      try {
        const length = readSync(this.fd, buffer);
        if (length === 0) return false;
        this.text += buffer.toString('latin1', 0, length);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return true;
        throw error;
      }
    }
  }

  private everyLine(): string[] {
    this.drain();
    return this.text.split('\n').slice(0, -1);
  }

  /** A part's lines start with its name and a colon. */
  lines(): string[] {
    return this.everyLine().slice(0, this.resumedAt);
  }

  /** Whatever is said from now on belongs to another run. Returns the way to read that. */
  turnPage(): () => string[] {
    this.resumedAt = this.everyLine().length;
    return () => this.everyLine().slice(this.resumedAt);
  }

  /** What follows the word, in each line of the run's own command that starts with it, or else of that part. */
  said(word: Word, part = ''): string[] {
    const start = part === '' ? word : `${part}: ${word}`;
    return this.lines().flatMap((line) => (line.startsWith(start) ? [line.slice(start.length + 1)] : []));
  }

  anySaid(word: Word): boolean {
    return this.lines().some((line) => line.replace(/^\w+: /, '').startsWith(word));
  }

  /** How the command's, or the part's, latest attempt says that it ended, such as `exited 0`. */
  ending(part = ''): string | undefined {
    const prefix = part === '' ? '' : `${part}: `;
    const turns = this.lines().filter((line) => new RegExp(`^${prefix}(?:started|exited|signaled) `).test(line));
    const last = turns.at(-1)?.slice(prefix.length);
    return last?.startsWith('started') ? undefined : last;
  }

  survivors(): string[] {
    const isHeld = this.drain();
    const marked = withWords(`55.0${this.index}1`).map(describe);
    return isHeld && marked.length === 0 ? ['a process that holds its journal'] : marked;
  }
}
