// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it looks for them
// The sequences by which a program asks its terminal something. Texts here have one character for each byte.

/** Status and cursor position, device attributes, a mode's state, and the size. The emulator answers these. */
export const ANSWERED = /\x1b\[(?:\??[56]n|>?0?c|\??\d+\$p|18t)/;

/** Keyboard protocols, version, other sizes, title, capabilities, colours and clipboard. */
const UNANSWERED =
  /\x1b\[(?:\?u|\?\d+[mn]|>0?q|=0?c|(?:1[13-69]|2[01])(?:;\d)?t)|\x1b(?:P[$+]q[ -~]*|\][\w;]+;\?)(?:\x07|\x1b\\)/;
const ANY = new RegExp(`${ANSWERED.source}|${UNANSWERED.source}`, 'g');

/**
 * For output that the emulator has seen and a real terminal is about to. Even a query that only the real one can answer
 * goes, since a program takes the answer to a later query as proof that no answer to an earlier one will come.
 */
export function withoutQueries(bytes: Buffer): Buffer {
  return bytes.includes(0x1b) ? Buffer.from(bytes.toString('latin1').replace(ANY, ''), 'latin1') : bytes;
}
