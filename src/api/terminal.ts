// The screen and the size of a run that this process owns.
import { Refusal, spell } from '../base/errors.js';
import type { RunOptions } from '../options/command.js';
import type { Screen } from '../output/screen/types.js';
import type { Owner } from '../run/owner.js';
import { sizeOf } from '../run/terminal/size.js';
import type { RunChild } from '../run/terminal/terminal.js';

export interface TerminalHandle {
  /** For a run with `pty`: what its terminal shows now, or showed last, without the secrets of its variables. */
  screen(): Promise<Screen>;
  /** For a run with `pty`: the command gets SIGWINCH. After the run has ended it does nothing. */
  resize(cols: number, rows: number): void;
}

export function terminalHandle(owner: Owner, settings: RunOptions): TerminalHandle {
  function terminalOf(): RunChild['terminal'] {
    if (!settings.pty) throw new Refusal(`the run has no terminal: start it with ${spell('pty', true)}`, 'wrong_state');
    return owner.child?.terminal;
  }
  return {
    async screen() {
      const terminal = terminalOf();
      if (terminal === undefined) throw new Refusal('there is no screen: the command was not launched', 'wrong_state');
      const [{ Secrets }, { secretsOfCommand }] = await Promise.all([
        import('../output/scrub/scrub.js'),
        import('../output/scrub/secrets.js'),
      ]);
      return terminal.display.read(new Secrets(secretsOfCommand(owner.plan?.env, {}, owner.plan?.cwd)));
    },
    resize(cols, rows) {
      const size = sizeOf(cols, rows);
      if (terminalOf() && owner.phase !== 'finished') owner.child?.resize?.(size);
    },
  };
}
