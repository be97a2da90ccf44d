import { cFunction } from '../libc.js';
import { signalNumber } from '../signals.js';
import { RUNTIME } from './current.js';

const setDisposition = cFunction('intptr_t signal(int, intptr_t)');
const SIG_DFL = 0;

/** Has the signal end this process at once. Deno would keep its handler, and act later from another thread. */
export function restoreDefaultAction(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal);
  if (RUNTIME === 'deno') setDisposition(signalNumber(signal), SIG_DFL);
}
