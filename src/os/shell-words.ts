/** Linux takes 128 KiB in one argument. A piece of this many code points is at most 120,000 bytes. */
const PIECE = /.{1,30000}/gsu;
const LONGEST_ARGUMENT = 128 * 1024 - 1;

/**
 * The arguments with which a POSIX shell runs `text`, with `args` appended as literal words. Text that is too long for
 * one argument goes in several, which the shell joins. So it needs no file, and leaves stdin to the command.
 */
export function shellWords(name: string, text: string, args: readonly string[]): string[] {
  const script = args.length === 0 ? text : `${text.trimEnd()} "$@"`;
  if (Buffer.byteLength(script) <= LONGEST_ARGUMENT) {
    return args.length === 0 ? [name, '-c', script] : [name, '-c', script, name, ...args];
  }
  const pieces = script.match(PIECE) ?? [];
  const joined = pieces.map((_, index) => `\${${index + 1}}`).join('');
  return [name, '-c', `eval "shift ${pieces.length}; ${joined}"`, name, ...pieces, ...args];
}
