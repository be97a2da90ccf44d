import { quote, Refusal, RunholdError, refuse } from '../base/errors.js';
import { isVariables, type RunOptions } from '../options/command.js';
import type { TemplateValue } from '../run/options/template.js';
import type { RunReport } from '../run/report.js';
import { type RunHandle, startWithHandle } from './start.js';

export type { TemplateValue };

/** A command that `$` has started. Awaiting it gives its report, and looping over it its lines. */
export interface TemplateRun
  extends RunHandle,
    AsyncIterable<string>,
    Pick<Promise<RunReport>, 'then' | 'catch' | 'finally'> {
  /** Its stdout, without the last newline. */
  text(): Promise<string>;
  /** Its stdout, parsed. */
  json<Value = unknown>(): Promise<Value>;
}

export interface TemplateOptions extends Omit<RunOptions, 'shell'> {}

export interface Template {
  (strings: TemplateStringsArray, ...values: readonly TemplateValue[]): TemplateRun;
  /** Another `$`, with these options over this one's. Variables are merged. */
  (options: TemplateOptions): Template;
}

const templates = (): typeof import('../run/options/template.js') => require('../run/options/template.js');

function startTemplate(strings: TemplateStringsArray, values: readonly unknown[], options: RunOptions): TemplateRun {
  let words: string[] = [];
  let refusal: Refusal | undefined;
  try {
    if (options.shell) refuse('shell', options.shell, '$ runs no shell; use run(text, { shell: true })');
    words = templates().expandTemplate(strings, values);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refusal = error;
  }
  const [file = '', ...args] = words;
  const { handle, wholeStdout } = startWithHandle(
    file,
    args,
    { ...options, check: options.check ?? true },
    { refusal },
  );
  const { done } = handle;
  const text = async (): Promise<string> => templates().withoutLastNewline(await wholeStdout());

  async function json<Value>(): Promise<Value> {
    const printed = await text();
    try {
      // A file that was saved on Windows may start with a byte order mark.
      return JSON.parse(printed.replace(/^\ufeff/, ''));
    } catch {
      // The parser's own message quotes the output, which may be a secret.
      throw new RunholdError(
        `${quote(file)} printed ${printed === '' ? 'nothing' : 'something that is not JSON'}: see text()`,
        'not_json',
      );
    }
  }

  // biome-ignore lint/suspicious/noThenProperty: it is meant to be awaited
  const promise = { then: done.then.bind(done), catch: done.catch.bind(done), finally: done.finally.bind(done) };
  return Object.assign(handle, promise, { text, json, [Symbol.asyncIterator]: () => handle.lines() });
}

/** An option that is `undefined` is left out, as anywhere else, and so does not undo an earlier `cwd` or `timeout`. */
function merged(earlier: RunOptions, later: RunOptions): RunOptions {
  const given = Object.fromEntries(Object.entries(later).filter(([, value]) => value !== undefined));
  // Any other `env` is kept as it is, for the run to refuse.
  if (isVariables(earlier.env) && isVariables(later.env)) given.env = { ...earlier.env, ...later.env };
  return { ...earlier, ...given };
}

function templateWith(options: RunOptions): Template {
  return ((first: TemplateStringsArray | RunOptions, ...values: unknown[]) => {
    if (Array.isArray(first) && 'raw' in first) return startTemplate(first as TemplateStringsArray, values, options);
    if (typeof first !== 'object' || first === null || Array.isArray(first)) {
      throw new Refusal('$ takes a template, as in $`git status`, or an object of options');
    }
    return templateWith(merged(options, first as RunOptions));
  }) as Template;
}

/**
 * Starts a command with no shell. Each value is one literal argument, and a list is several. It rejects unless the
 * command succeeds.
 *
 * @example
 * const branch = await $`git branch --show-current`.text();
 * await $({ cwd: 'site' })`git push origin ${branch}`;
 */
export const $: Template = templateWith({});
