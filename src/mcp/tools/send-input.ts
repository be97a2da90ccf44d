import * as z from 'zod/v4';
import { checkCursor } from '../../api/internal/logs.js';
import { toldBy } from '../../api/internal/serving/news.js';
import { awaitMatch, awaitResponse, checkPattern } from '../../api/internal/serving/response.js';
import { idOf, mustObserve, readStatus } from '../../api/internal/status.js';
import { Refusal } from '../../base/errors.js';
import { SEND } from '../../options/queries.js';
import { runAnswer, withReadiness } from '../answers/run-answer.js';
import { drawingSince } from '../answers/screen.js';
import * as fields from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, EXECUTES } from '../tool.js';

const SEND_SECONDS = 10;
const PAUSE_SECONDS = 3;
const UNTIL_SECONDS = 30;

/** The lines of the text that end with Enter. */
const linesOf = (text: string, enter: boolean): string[] =>
  `${text}${enter ? '\n' : ''}`.split(/\r\n?|\n/).slice(0, -1);

export const sendInputTool = defineTool({
  name: 'send_input',
  title: 'Send input',
  description:
    'Type text, keys, enter and eof, in that order, into a run. Returns its unseen output or its screen once that pauses.',
  input: {
    runId: fields.runId,
    ...fieldsOf(SEND, 'send_input'),
    until: z.string().optional().describe('Instead wait for a line that matches this regex'),
    cursor: fields.cursor,
    waitSeconds: fields.waitSeconds(`Default ${PAUSE_SECONDS}, or ${UNTIL_SECONDS} with until`),
  },
  output: { ...fields.runOutput, ...fields.textOutput, ready: fields.readyOutput },
  annotations: EXECUTES,
  async handle(args, { workspace, shown, signal, msLeftOf, waitsFor }) {
    const { runId, text, enter, keys, eof, until } = args;
    const { waitSeconds = until === undefined ? PAUSE_SECONDS : UNTIL_SECONDS } = args;
    if (!text && !enter && !keys?.length && !eof) throw new Refusal('give text, enter, keys or eof');
    const run = workspace.findTarget(runId);
    // These are refused before anything is sent.
    checkCursor(run, args.cursor);
    if (until !== undefined) await checkPattern('until', until);
    waitsFor(run, 'answer');
    const timeout = msLeftOf(Math.max(SEND_SECONDS, waitSeconds));
    const { cursor } = await workspace.runs.send(idOf(run), {
      ...optionsOf(SEND, 'send_input', args),
      timeout,
      signal,
    });
    const hasEnter = enter === true || keys?.[0] === 'enter';
    const sent = { cursor, echoed: mustObserve(run).request.pty ? linesOf(text ?? '', hasEnter) : [] };
    const readiness =
      until === undefined
        ? void (await awaitResponse(run, sent, msLeftOf(waitSeconds), signal))
        : await awaitMatch(run, sent, until, msLeftOf(waitSeconds), signal);
    const status = readStatus(run);
    const from = args.cursor ?? shown.cursorOf(run);
    // Keys or text with no Enter move about in a menu or a pager, or edit a line.
    const endsLine = enter || keys?.includes('enter') || /[\r\n]/.test(text ?? '');
    const pressedAt = (text || keys?.length) && !endsLine ? cursor : undefined;
    const drawing = await drawingSince(run, status, from, pressedAt);
    return {
      told: toldBy(status),
      render: (room) => withReadiness(runAnswer(run, status, room, from, drawing), readiness),
    };
  },
});
