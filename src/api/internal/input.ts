// A line to a run's stdin that stays open, as `attach` needs. `Runs.send` opens one for each call.
export { InputLine, observeListening } from '../../recorded/client/send.js';
export type { InputAnswer } from '../../recorded/supervisor/input.js';
export { KEYS_IN_WORDS, terminalKey } from '../../run/input/keys.js';
