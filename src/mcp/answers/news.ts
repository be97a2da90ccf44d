// Words what is new in a run since a cursor: its output, or for a monitor its observations. News that no call
// asked for rides on a later result as a notification.
import {
  endingNotification,
  envelopeOf,
  lossNotification,
  type NewsTarget,
  observationCursor,
  observationNotification,
  readObservations,
  type StoredObservation,
  type Told,
  toldBy,
  type Wording,
} from '../../api/internal/serving/news.js';
import type { ShownOutput } from '../../api/internal/serving/shown.js';
import { hasEnded, type Observed, type RunRef, readStatus, summarize } from '../../api/internal/status.js';
import type { RunStatus } from '../../api/recorded.js';
import type { Workspace } from '../workspace.js';
import { cut, fitting, sizeOf } from './budget.js';
import { briefStatus, handleOf, headline, shortId } from './describe.js';
import { callOf, outputSince, type RunAnswer, sentences } from './run-answer.js';

export interface News {
  readonly told: Told;
  render(room: number): RunAnswer;
}

/** For all the monitors of one result. It is fixed, since what has been told must be known before a result is sized. */
const OBSERVATION_BYTES = 3600;
const OBSERVATIONS_READ = 50;

/** A monitor's log has every line of its command, and nothing at all when it watches another run. */
export const callForObservations = (run: RunRef): string =>
  callOf('wait', { runIds: [shortId(run.id)], cursor: observationCursor(run, 0), waitSeconds: 0 });

function textOf(observation: StoredObservation, room: number): string {
  const { lines, leftOut, leftOutCursor, cursor } = observation;
  const whole = lines.map(({ text }) => `${text}\n`).join('');
  const size = sizeOf(whole);
  if (size > room)
    return `${cut(whole, Math.ceil((whole.length * room) / size))}\n[cut: ${callToRead(observation, cursor)}]\n`;
  return leftOut === 0 ? whole : `${whole}[${leftOut} more left out: ${callToRead(observation, leftOutCursor)}]\n`;
}

function observedSince(run: RunRef, status: RunStatus, after: number, room: number): News {
  const found = readObservations(run, { after, limit: OBSERVATIONS_READ });
  const texts = fitting(
    found.map((observation) => textOf(observation, room)),
    room,
  );
  const last = found[texts.length - 1]?.ordinal ?? after;
  const more = texts.length < found.length || found.length === OBSERVATIONS_READ;
  const [output, nextCursor] = [texts.join(''), observationCursor(run, last)];
  const answer: RunAnswer = {
    handle: handleOf(status),
    isOver: hasEnded(status) && !more,
    nextCursor,
    summary: sentences(headline(status), `New observations: ${texts.length}${more ? ', and more follow' : ''}.`),
    body: output,
    data: { ...briefStatus(status), output, nextCursor },
    shows: [{ run, observed: last }],
  };
  return { told: { ...toldBy(status)[0], ended: answer.isOver, observations: [after, last] }, render: () => answer };
}

export function newsOf({ run, cursor, observed }: NewsTarget, status: RunStatus, monitors = 1): News {
  if (observed !== undefined) return observedSince(run, status, observed, OBSERVATION_BYTES / monitors);
  return { told: toldBy(status)[0], render: (room) => outputSince(run, status, room, cursor) };
}

const RESULT_CHARACTERS = 1200;

/** The call that reads an observation's lines from the log, those that it left out included. */
const callToRead = ({ logRunId }: StoredObservation, cursor: string | null): string =>
  callOf('read_output', { runId: logRunId && shortId(logRunId), cursor });

function observationEnvelope(run: RunRef, observed: Observed, observation: StoredObservation): string {
  // Without this, its summary would offer a command line.
  const notice = observationNotification(summarize(run, observed), { ...observation, leftOut: 0 });
  const isWhole = observation.leftOut === 0 && notice.result.length <= RESULT_CHARACTERS / 2;
  const summary = isWhole
    ? notice.summary
    : `${notice.summary}; in full: ${callToRead(observation, observation.cursor)}`;
  return envelopeOf({ ...notice, summary }, RESULT_CHARACTERS);
}

/** Words each notification as a `<task-notification>` element. */
export const envelopesFor =
  (workspace: Workspace, shown: ShownOutput): Wording =>
  (run, state, about) => {
    if (about && 'ordinal' in about) return observationEnvelope(run, state, about);
    const notice = about
      ? lossNotification(summarize(run, state), about)
      : endingNotification(run, readStatus(run, state), shown.cursorOf(run));
    return envelopeOf({ ...notice, summary: workspace.shorten(notice.summary) }, RESULT_CHARACTERS);
  };
