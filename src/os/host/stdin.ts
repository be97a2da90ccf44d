import { fstatSync } from 'node:fs';
import { Refusal } from '../../base/errors.js';
import { RUNTIME } from '../runtime/current.js';

/**
 * This process's stdin, where its end means something. For a socket that a sandbox does not let it examine, Node makes
 * a stream that has ended already, and so would lose the input without a word.
 */
export function readableStdin(): NodeJS.ReadStream {
  if (RUNTIME === 'node' && !('ref' in (process.stdin as object)) && fstatSync(0).isSocket()) {
    throw new Refusal('stdin is a socket that Node cannot read here, as in a sandbox: give it a pipe', 'unavailable');
  }
  return process.stdin;
}
