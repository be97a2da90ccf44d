import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { KEYS_IN_WORDS, observeListening } from '../../../api/internal/input.js';
import { idOf } from '../../../api/internal/status.js';
import { now, settlesBy } from '../../../base/clock.js';
import { Refusal } from '../../../base/errors.js';
import { say } from '../../../base/say.js';
import { SEND } from '../../../options/queries.js';
import { type Given, pickOptions, type Table } from '../../../options/table.js';
import { readableStdin } from '../../../os/host/stdin.js';
import { addFlags, ROOT_FLAGS } from '../../flags.js';
import { printJson } from '../../print.js';
import { runOf, runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

const FLAGS = {
  ...SEND,
  key: { ...SEND.key, help: `after the text: ${KEYS_IN_WORDS}` },
  ...ROOT_FLAGS,
} satisfies Table;
type Flags = Given<typeof FLAGS>;

const SOCKET_PATIENCE_MS = 250;

/** With no text and no key, piped input is the text. */
async function readsStdin(text: string | undefined, { enter, key, eof, secret }: Flags): Promise<boolean> {
  if (text !== undefined) return text === '-';
  if (secret || !(enter || key || eof)) return true;
  if (key || process.stdin.isTTY) return false;
  if (!fstatSync(0).isSocket()) return true;
  // A program that starts runhold often leaves this open, with nothing ever to come.
  if (await settlesBy(now() + SOCKET_PATIENCE_MS, once(process.stdin, 'readable'))) return true;
  process.stdin.destroy();
  say('stdin is open but silent, so it is not sent: give - as the text to wait for it');
  return false;
}

async function sendTo(id: string, given: string | undefined, flags: Flags): Promise<void> {
  const run = runOf(id, flags);
  observeListening(run);
  const { secret } = flags;
  const piped = await readsStdin(given, flags);
  if (piped && readableStdin().isTTY)
    throw new Refusal('there is nothing to send: give text or a key, or pipe input in');
  // A secret must be known whole before any of it can be echoed.
  const text = piped ? (secret ? await buffer(process.stdin) : '') : given;
  const stream = piped && !secret ? process.stdin : undefined;
  const sent = await runsOf(flags).send(idOf(run), { ...pickOptions(SEND, flags), text, stream });
  if (flags.json) printJson(sent);
}

export function define(command: Command): void {
  command.argument('<id>', 'a run id or name').argument('[text]', 'taken literally; - reads it from stdin');
  addFlags(command, FLAGS).action(sendTo);
  withExamples(
    command,
    "runhold send repl 'print(6 * 7)' --enter",
    'runhold send repl --key ctrl-c',
    'runhold send importer - --eof < rows.csv',
    'printenv PASSWORD | runhold send deploy --secret',
  );
}
