import { once } from 'node:events';
import type { Command } from 'commander';
import { type InputAnswer, InputLine, observeListening, terminalKey } from '../../../api/internal/input.js';
import { cursorOfAnswer, withoutQueries } from '../../../api/internal/screen.js';
import { exitCodeOf, idOf, isLive, type RunRef, readStatus } from '../../../api/internal/status.js';
import { describeRun, sparedClause } from '../../../api/internal/wording.js';
import type { LogPage } from '../../../api/recorded.js';
import { messageOf, Refusal } from '../../../base/errors.js';
import { say } from '../../../base/say.js';
import { type Given, readOptions, type Table } from '../../../options/table.js';
import * as is from '../../../options/values.js';
import { addFlags, ROOT_FLAGS } from '../../flags.js';
import { plain, print } from '../../print.js';
import { runOf, runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

const FLAGS = {
  detachKey: { type: is.text, default: 'ctrl-]', flag: '<key>', help: 'the key that leaves the run going' },
  tail: { type: is.count(), default: 40, flag: '-n, --tail <n>', help: 'how many earlier lines to show first' },
  ...ROOT_FLAGS,
} satisfies Table;
type Flags = Given<typeof FLAGS>;

/** Undoes what a full-screen program leaves on: colours, margins, a hidden cursor, and what keys and mouse send. */
const RESET_MODES = '\x1b[0m\x1b7\x1b[r\x1b8\x1b[4l\x1b>\x1b[?7;25h\x1b[?1;9;1000;1002;1003;1004;1006;2004l';
const [ENTER_ALTERNATE, LEAVE_ALTERNATE] = ['\x1b[?1049h', '\x1b[?1049l'];

/** Passes the caller's keys on until the detach key. It never waits for the command, so that key always works. */
function forwardKeys(line: InputLine, detachKey: string, leave: () => void): void {
  let typing = Promise.resolve();
  const leaveOnceSent = (): void => {
    const timer = setTimeout(leave, 500);
    void typing.then(leave).finally(() => clearTimeout(timer));
  };
  process.stdin.on('end', leaveOnceSent).on('error', leave);
  process.stdin.on('data', (keys: Buffer) => {
    const end = keys.indexOf(detachKey);
    const before = end < 0 ? keys : keys.subarray(0, end);
    if (before.length > 0) typing = line.write(before).catch((error) => say(plain(messageOf(error))));
    if (end >= 0) leaveOnceSent();
  });
}

function followSize(line: InputLine): void {
  const { stdout } = process;
  const resize = (): void => void line.ask({ size: { cols: stdout.columns, rows: stdout.rows } }).catch(() => {});
  if (stdout.isTTY) stdout.on('resize', resize).emit('resize');
}

/** Paints a full-screen program's screen, or sets another's modes. Returns where the log goes on from a painted screen. */
async function repaint(run: RunRef, line: InputLine): Promise<{ paint: string; cursor?: string }> {
  // A run that has just ended still has its last lines to show.
  const answer = await line.ask({ wants: 'paint' }).catch((): InputAnswer => ({}));
  const { paint = '' } = answer;
  print(paint);
  return { paint, cursor: answer.fullScreen ? cursorOfAnswer(run, answer) : undefined };
}

/** Says whether the alternate screen was left on. */
async function show(pages: AsyncIterable<LogPage>, paint: string): Promise<boolean> {
  let alternate = paint.includes(ENTER_ALTERNATE);
  for await (const { bytes } of pages) {
    const [entered, left] = [bytes.lastIndexOf(ENTER_ALTERNATE), bytes.lastIndexOf(LEAVE_ALTERNATE)];
    if (entered !== left) alternate = entered > left;
    // The supervisor has answered them already.
    if (!print(withoutQueries(bytes))) break;
  }
  return alternate;
}

async function attach(id: string, given: Flags): Promise<void> {
  const flags = readOptions(FLAGS, given);
  const run = runOf(id, flags);
  const detachKey = terminalKey('detachKey', flags.detachKey);
  const hasTerminal = Boolean(observeListening(run).request.pty);
  if (!process.stdin.isTTY)
    throw new Refusal('attach needs a terminal: use "runhold send" and "runhold logs --follow"');
  const line = await InputLine.open(run);
  const leaving = new AbortController();
  const leave = (): void => leaving.abort();
  // A service's log goes on for as long as its stack does.
  if (run.service !== undefined) void line.closed.then(leave);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, leave);
  // Without a terminal of its own, the command needs the caller's to echo and edit lines.
  if (hasTerminal) process.stdin.setRawMode(true);
  say(`attached to run ${idOf(run)}: ${hasTerminal ? flags.detachKey : 'ctrl-c'} leaves it going`);
  try {
    if (hasTerminal) followSize(line);
    const painting = hasTerminal && process.stdout.isTTY ? repaint(run, line) : undefined;
    forwardKeys(line, detachKey, leave);
    // The detach key must work even if the supervisor is stopped.
    const { paint = '', cursor } =
      (await Promise.race([painting, once(leaving.signal, 'abort').then(() => undefined)])) ?? {};
    const from = cursor === undefined ? { tail: flags.tail } : { cursor };
    const alternate = await show(
      runsOf(flags).logs(idOf(run), { ...from, raw: true, follow: true, signal: leaving.signal }),
      paint,
    );
    if (process.stdout.isTTY) print(`${alternate ? LEAVE_ALTERNATE : ''}${RESET_MODES}\n`);
  } finally {
    if (hasTerminal && !process.stdin.destroyed) process.stdin.setRawMode(false);
    process.stdin.destroy();
    line.close();
  }
  const status = readStatus(run);
  const hasLeft = leaving.signal.aborted && (run.service === undefined || isLive(status));
  say(plain(`${hasLeft ? 'detached: ' : ''}run ${idOf(run)} ${describeRun(status)}${sparedClause(status)}`));
  if (!hasLeft) process.exitCode = exitCodeOf(status);
}

export function define(command: Command): void {
  addFlags(command.argument('<id>', 'a run id or name'), FLAGS).action(attach);
  withExamples(command, 'runhold run --detach --pty --name repl -- python3; runhold attach repl');
}
