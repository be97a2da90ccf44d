/** Why a call was refused. Programs rely on these, so one is never renamed. docs/errors.md explains each. */
export type RefusalCode =
  | 'bad_option'
  | 'bad_suite'
  | 'no_such_run'
  | 'ambiguous_run'
  | 'no_such_log'
  | 'name_taken'
  | 'run_id_taken'
  | 'wrong_state'
  | 'input_closed'
  | 'damaged_run'
  | 'newer_format'
  | 'unsafe_root'
  | 'unusable_root'
  | 'unavailable'
  | 'busy';

export type ErrorCode = RefusalCode | 'run_failed' | 'suite_failed' | 'not_ready' | 'not_json' | 'timed_out' | 'failed';

/** The base of every error that runhold raises on purpose. Test `code`, since a message may be reworded. */
export class RunholdError extends Error {
  override readonly name: string = 'RunholdError';
  readonly code: ErrorCode;

  constructor(message: string, code: ErrorCode, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Bad input, or something this machine lacks. The message is one line with the value and the remedy. */
export class Refusal extends RunholdError {
  override readonly name = 'Refusal';
  declare readonly code: RefusalCode;

  constructor(message: string, code: RefusalCode = 'bad_option') {
    super(message, code);
  }
}

/** For `--json` and MCP results, where an error of the system or of Node is `failed`. */
export const codeOf = (error: unknown): ErrorCode => (error instanceof RunholdError ? error.code : 'failed');

const QUOTE_LIMIT = 200;

/** A user's value as it goes into a message: bounded, on one line, and harmless to a terminal. */
export function quote(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  if (typeof value !== 'string') return String(value);
  const shown = value.length > QUOTE_LIMIT ? `${value.slice(0, QUOTE_LIMIT)}…` : value;
  // JSON escapes the C0 controls but leaves DEL, the C1 controls and the line separators.
  return JSON.stringify(shown).replace(
    /[\u007f-\u009f\u2028\u2029]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** How a program's users write options. Options are known everywhere else by their names in the library. */
export interface Spelling {
  /** For the options of the call in hand. */
  readonly own: ReadonlyMap<string, string>;
  /** For an option of another call, which a remedy may advise. */
  other(option: string): string;
}

let spelling: Spelling = { own: new Map(), other: (option) => option };

/** A program has one kind of user, so the CLI and the MCP server each set this once. The library never does. */
export function setSpelling(theirs: Spelling): void {
  spelling = theirs;
}

/** An option as this program's users write it: `idleTimeout`, `--idle-timeout` or `idleTimeoutSeconds`. */
export function spell(option: string, value?: string | true): string {
  const name = spelling.own.get(option) ?? spelling.other(option);
  if (value === undefined) return name;
  if (name.startsWith('--')) return value === true ? name : `${name} ${value}`;
  return value === true ? `${name}: true` : `${name} ${quote(value)}`;
}

/** `what` is an option's name in the library, or else words such as "argument 2". */
export function refuse(what: string, value: unknown, remedy: string): never {
  throw new Refusal(`${spelling.own.get(what) ?? what} cannot be ${quote(value)}: ${remedy}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : typeof error === 'string' ? error : quote(error);
}
