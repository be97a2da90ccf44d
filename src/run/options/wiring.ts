// What follows from `stdio`, `stdin`, `stdout` and `stderr` together with the other options.
import { Refusal, refuse, spell } from '../../base/errors.js';
import type { RUN } from '../../options/command.js';
import type { Checked } from '../../options/table.js';
import { isFile, isWritable } from '../../options/wiring.js';
import type { StreamName } from '../../os/types.js';

type Options = Checked<typeof RUN>;
export type Wiring = Pick<Options, 'stdin' | 'stdout' | 'stderr'>;

/** The stream is between the command and a file or the host's own stream, so runhold never sees it. */
export const isDirect = (value: Wiring[keyof Wiring]): boolean => value === 'inherit' || isFile(value);

/** Whether the host reads this stream of the command's. */
export function isRead(wiring: Wiring, stream: StreamName): boolean {
  const value = wiring[stream];
  return value === undefined || value === 'pipe' || isWritable(value);
}

/** On Windows, a command that does not share the host's console cannot write to it. */
export const wantsTerminal = (stdio: Options['stdio'], { stdin, stdout, stderr }: Wiring): boolean =>
  stdio === 'inherit' || (process.platform === 'win32' && [stdin, stdout, stderr].includes('inherit'));

/** Fills in what `stdio` implies, and refuses an option that would then do nothing, or the wrong thing. */
export function wiringOf(options: Options): Wiring {
  const { stdio, input, pty, idleTimeout, witnesses, onOutput } = options;
  const inheritsStdin = stdio === 'inherit' && input === undefined;
  const { stdin = inheritsStdin ? stdio : undefined, stdout = stdio, stderr = stdio } = options;
  const wiring = { stdin, stdout, stderr };
  if ((stdin ?? stdout ?? stderr) === undefined) return wiring;
  if (input !== undefined && isDirect(stdin)) refuse('stdin', stdin, `give either it or ${spell('input')}`);
  const isAllRead = isRead(wiring, 'stdout') && (stderr === 'stdout' || isRead(wiring, 'stderr'));
  if (pty && (isDirect(stdin) || !isAllRead || isWritable(stderr))) {
    throw new Refusal(
      "pty takes the place of all three streams: use input, and a writable stream as the terminal's stdout",
    );
  }
  const isAnyRead = isRead(wiring, 'stdout') || isRead(wiring, 'stderr');
  const blind =
    (idleTimeout !== undefined && (!isAnyRead || isDirect(stdout) || isDirect(stderr)) && 'idleTimeout') ||
    (!isAnyRead && ((witnesses.length > 0 && 'witnesses') || (onOutput && 'onOutput')));
  if (blind) {
    throw new Refusal(
      `${blind} cannot see output that bypasses runhold: give a writable stream, such as process.stdout`,
    );
  }
  return wiring;
}
