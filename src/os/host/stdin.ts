import { fstatSync } from 'node:fs';
import { Refusal } from '../../base/errors.js';
import { once } from '../../base/once.js';
import { platform } from '../platform.js';
import { RUNTIME } from '../runtime/current.js';

/** The next program to use the same pipe expects it as it was, and `exitHost` skips Node's own clean-up. */
const restoreStdioAtExit = once(() => {
  const restore = platform.noteBlockingStdio?.();
  if (restore) process.on('exit', restore);
});

/**
 * This process's stdin, where its end means something. For a socket that a sandbox does not let it examine, Node makes
 * a stream that has ended already, and so would lose the input without a word.
 */
export function readableStdin(): NodeJS.ReadStream {
  restoreStdioAtExit();
  if (RUNTIME === 'node' && !('ref' in (process.stdin as object)) && fstatSync(0).isSocket()) {
    throw new Refusal('stdin is a socket that Node cannot read here, as in a sandbox: give it a pipe', 'unavailable');
  }
  return process.stdin;
}
