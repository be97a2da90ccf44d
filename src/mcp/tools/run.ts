import { basename } from 'node:path';
import * as z from 'zod/v4';
import { unlessInputIsNeeded } from '../../api/internal/quiet.js';
import { awaitRunReady } from '../../api/internal/readiness.js';
import type { CommandWork } from '../../api/internal/serving/sessions.js';
import type { Place } from '../../api/internal/serving/starter.js';
import { readStatus } from '../../api/internal/status.js';
import { Refusal } from '../../base/errors.js';
import { COMMAND, TERMINAL } from '../../options/command.js';
import { RECORD } from '../../options/recording.js';
import { REMOTE } from '../../options/remote.js';
import { withReadiness } from '../answers/run-answer.js';
import * as fields from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, EXECUTES } from '../tool.js';
import { unattended } from '../unattended.js';
import { commandOf, startedReply, streamsOf, untilEnded } from './starting.js';

const WAIT_SECONDS = 10;

/** Another machine may keep the server's shell in another folder. */
const onAnyHost = (shell: string | true): string | true => shell === true || basename(shell, '.exe');

export const runTool = defineTool({
  name: 'run',
  title: 'Run a command',
  description:
    'Run a command. Returns its result, or after waitSeconds its id and output so far. ' +
    'For a server give name and ready. Use no "&": what outlives the command is stopped.',
  input: {
    command: fields.commandInput.command.describe('Shell text, for bash if there is one'),
    argv: fields.commandInput.argv.describe('Or words, with no shell'),
    session: z.string().min(1).max(100).optional().describe('Any name: cd and export last between its runs'),
    ...fieldsOf(COMMAND, 'run'),
    ...fieldsOf(RECORD, 'run'),
    ...fieldsOf(REMOTE, 'run'),
    ...fieldsOf(TERMINAL, 'run'),
    restart: z.boolean().optional().describe('First stop the live run of this name'),
    input: z.string().optional().describe('Its whole stdin'),
    separateStreams: fields.separateStreams.describe('Keep stderr apart'),
    waitSeconds: fields.waitSeconds(`Default ${WAIT_SECONDS}, most ${fields.MAX_WAIT}`),
    ready: fields.readyInput('run').describe('Return once all hold'),
    lifetime: fields.lifetime.describe('detached outlives this server'),
    maxBytes: fields.maxBytes,
  },
  output: { ...fields.startOutput, ready: fields.readyOutput },
  annotations: EXECUTES,
  async handle(args, call) {
    const { ready, pty, cols, rows, stdin, input, maxBytes, waitSeconds = WAIT_SECONDS } = args;
    const { signal } = call;
    if (args.restart && args.name === undefined) throw new Refusal('restart needs a name to look for');
    if (!pty && (cols ?? rows) !== undefined) throw new Refusal('cols and rows need pty');
    const { file, words, shell } = commandOf(args, args.on ? { shell: onAnyHost(call.shell) } : call);
    const options = {
      ...optionsOf({ ...COMMAND, ...REMOTE }, 'run', args),
      ...streamsOf(args),
      shell,
      ready,
      input,
      pty: pty && { cols, rows },
    };
    const work = (place: Place): CommandWork => ({
      kind: 'command',
      file,
      args: words,
      options: { ...options, ...unattended(place, Boolean(pty)) },
    });
    const started = await (args.session === undefined
      ? call.starter.start(args, { kind: 'command', work }, signal)
      : call.sessions.start(args.session, args, work, signal));
    const { run } = started;
    // Whoever started a conversation with a program needs its prompt now, and not a task's result at its end.
    if (ready === undefined)
      return { ...(await untilEnded(started, call, waitSeconds, !pty && stdin !== 'open')), maxBytes };

    call.waitsFor(run, 'be ready');
    const limits = { timeout: call.msLeftOf(waitSeconds), signal };
    const { result: readiness } = await unlessInputIsNeeded([run], limits, (own) =>
      awaitRunReady(run, { ...ready, ...own }),
    );
    const reply = startedReply(started, readStatus(run), call);
    const searches = new Map(
      ready.output === undefined ? [] : [[run, { pattern: String(ready.output), from: undefined }]],
    );
    return { ...reply, maxBytes, render: async (room) => withReadiness(await reply.render(room), readiness, searches) };
  },
});
