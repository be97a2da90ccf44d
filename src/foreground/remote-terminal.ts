// The user's terminal, as the keyboard and window of a command that has its own terminal on another machine.
import { isatty } from 'node:tty';
import type { InputMessage } from '../recorded/supervisor/input.js';

export class RemoteTerminal {
  readonly #keys: NodeJS.ReadStream;
  #isLaunched = false;

  constructor(keys: NodeJS.ReadStream) {
    this.#keys = keys;
  }

  /** Until now Ctrl-C has been runhold's, to stop the setup with. */
  connect(tell: (message: InputMessage) => Promise<unknown>): void {
    this.#isLaunched = true;
    this.passKeys(true);
    process.on('exit', () => this.passKeys(false));
    this.#keys.on('error', () => {});
    this.#keys.on('data', (keys: Buffer) => void tell({ base64: keys.toString('base64') }));
    if (!isatty(1)) return;
    const { stdout } = process;
    stdout.on('resize', () => void tell({ size: { cols: stdout.columns, rows: stdout.rows } }));
  }

  /** While no key can reach the command, Ctrl-C must be runhold's again, or there would be no way out. */
  passKeys(passes: boolean): void {
    if (this.#isLaunched) this.#keys.setRawMode(passes);
  }
}
