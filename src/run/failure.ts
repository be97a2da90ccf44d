// The message of a `RunError`. It is often logged or shown to a model, so it is scrubbed and harmless to a terminal.
import { quote } from '../base/errors.js';
import { shellLine } from '../base/wording.js';
import { Secrets } from '../output/scrub/scrub.js';
import { secretsInArguments, secretsOfCommand } from '../output/scrub/secrets.js';
import { cleanText } from '../output/text/text-view.js';
import type { RunReport } from './report.js';

const LAST_LINES = 10;
const LONGEST_PART = 2000;
/** Far more than is shown, so that the cut does not leave half a secret in what is. */
const SCRUBBED_BYTES = 256 * 1024;

export interface Failure {
  /** The program and its arguments. A pipeline has several. */
  readonly commands: readonly (readonly unknown[])[];
  /** The place of the one whose ending failed a pipeline. */
  readonly culprit?: number;
  readonly env: unknown;
  readonly cwd: string | undefined;
  /** The rest of a sentence about the program. */
  readonly problem: string;
  /** The stream that has the command's complaints. */
  readonly complaints: RunReport['stderr'];
}

const harmless = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, '?');

export function describeFailure({ commands, culprit, env, cwd, problem, complaints }: Failure): string {
  const variables = Object.entries(env ?? {}).map(([name, value]) => [
    name,
    typeof value === 'number' ? `${value}` : value,
  ]);
  const given = commands.map((command) => command.map((word) => (typeof word === 'string' ? word : quote(word))));
  const secrets = new Secrets([
    ...secretsOfCommand(Object.fromEntries(variables), {}, cwd),
    ...given.flatMap((command) => secretsInArguments(command, cwd)),
  ]);
  const words = given.map((command) => command.map((word) => secrets.scrub(word)));
  const programs = words.map(([program]) => quote(program));
  const subject =
    culprit === undefined ? programs.join(' | ') : `${programs[culprit]} (stage ${culprit + 1} of ${programs.length})`;
  const lines = [`${subject} ${secrets.scrub(problem)}`];
  // A plain word is known for a password only by the option before it.
  const line = secrets.scrub(words.map(shellLine).join(' | ')).replaceAll('\n', '\\n');
  if (words.flat().length > 1)
    lines.push(`command: ${line.length > LONGEST_PART ? `${line.slice(0, LONGEST_PART)}…` : line}`);
  // Scrubbed again once it is clean, since colours or a redrawn line can hide a secret from the first pass.
  const clean = secrets.scrub(cleanText(secrets.scrub(complaints.text.slice(-SCRUBBED_BYTES))));
  const last = clean.trimEnd().slice(-LONGEST_PART).split('\n').slice(-LAST_LINES);
  if (last.join('') !== '') lines.push(...last.map((text) => `  ${text}`.trimEnd()));
  return harmless(lines.join('\n'));
}
