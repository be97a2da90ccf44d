// The shell's side of a session: it tells the MCP server its directory and exported variables through a FIFO.
import type { CommandSpec } from '../launcher/command-plan.js';

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** The braces keep it out of a `set -x` trace, and the `&&` keeps `set -e` from acting on the status that it passes on. */
const TELL = '{ __runhold_tell && :; } 2>/dev/null';

/**
 * Writes `=DIRECTORY`, each variable and `=`, all ended by a NUL, and leaves `$?` as it was. The FIFO is opened for
 * reading first, so that with the server gone a write fails and does not block. If the FIFO has gone too, the opening
 * makes a file, and so it is tested again before anything is written.
 */
const teller = (fifo: string): string =>
  `__runhold_tell() { set -- "$?"; [ -p ${fifo} ] && (exec 9<>${fifo} >|${fifo} 9<&- && [ -p ${fifo} ] && ` +
  `printf '=%s\\0' "\${PWD-}" && /usr/bin/env -0 && printf '=\\0') || :; return "$1"; }`;

/**
 * `exec` runs no trap, and `exit` may run the command's own. So in bash each gets a first argument that expands to
 * nothing. It keeps `$?` by itself, since an exported function takes it to shells that have no teller.
 */
const NOTHING = `$({ set -- "$?"; [ "$BASH_SUBSHELL" = 1 ] && __runhold_tell || :; \\exit "$1"; } 2>/dev/null)`;
const ALIASES = `alias exec=${quoted(`exec ${NOTHING}`)} exit=${quoted(`exit ${NOTHING}`)}`;

/**
 * `set -e` may end bash in the command's own `EXIT` trap, but runs this one first. `set -E` passes it to subshells.
 * Where the shell goes on it runs no simple command, which would change `$_`.
 */
const ON_ERROR = `trap 'if [[ $- == *e* && $BASH_SUBSHELL == 0 ]]; then __runhold_tell; fi 2>/dev/null' ERR`;

/** Gives the text from one line, since a shell counts the lines of an `eval` from the line on which that ends. */
const fromOneLine = (text: string): string =>
  `"$(printf %b ${quoted(text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n'))})"`;

/** The text to run, which tells the state before the command and after it. */
export function textOf({ file, session }: CommandSpec): string {
  if (session?.fifo === undefined) return file;
  const forBash = `if [ "\${BASH_VERSION-}" ]; then shopt -s expand_aliases; ${ALIASES}; ${ON_ERROR}; fi`;
  return [teller(quoted(session.fifo)), forBash, TELL, `trap '${TELL}' EXIT`, `eval ${fromOneLine(file)}`, TELL].join(
    '; ',
  );
}
