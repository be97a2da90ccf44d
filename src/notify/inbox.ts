// The notifications of the runs that a server holds by a lease. They are read from the runs themselves, so only each
// run's marks are stored, and only once the answer that carried its notifications has left this process.
import { messageOf } from '../base/errors.js';
import type { HostedRun, HostedRuns } from '../recorded/client/hosted-runs.js';
import { hasEnded } from '../recorded/client/wait.js';
import type { RunRef } from '../store/root/layout.js';
import { hasServices } from '../store/run/kinds.js';
import { isLive, type Observed } from '../store/run/status.js';
import { type Alert, readAlerts } from '../store/streams/alerts.js';
import { readObservations, type StoredObservation } from '../store/streams/observations.js';
import { ENDING, LOSSES, Marks, OBSERVATIONS } from './marks.js';

/** What a reply says of a run by itself, so that no notification needs to. */
export interface Told {
  readonly runId: string;
  readonly ended: boolean;
  /** The reply says that the run is going. If it has ended since, that is for a later answer to tell. */
  readonly isGoing?: boolean;
  /** The observations that the reply shows, by ordinal: above the first number, and up to the second. */
  readonly observations?: readonly [number, number];
  /** How many losses of services the reply covers. */
  readonly losses?: number;
}

export interface Delivery {
  readonly notifications: readonly string[];
  /** Says whether the answer went out. Only the first call counts. */
  settle(delivered: boolean): void;
}

/** Gives the text for an observation of a run, for the loss of one of its services or, with neither, for its ending. */
export type Wording = (run: RunRef, state: Observed, about?: StoredObservation | Alert) => string;

interface Progress {
  readonly hosted: HostedRun;
  readonly marks: Marks;
  /** The run is over, and will have nothing more to deliver. */
  readonly isLast: boolean;
}

/** For the notifications of one answer, as JSON. The rest wait for the next answer. */
const ROOM_BYTES = 3000;
const MOST_AT_ONCE = 20;

export const toldBy = (run: Observed): [Told] => [
  { runId: run.runId, ended: hasEnded(run) && !run.service, isGoing: !hasEnded(run) },
];

/** An id may be used again once its run is pruned. */
const keyOf = ({ run, observed }: HostedRun): string => `${run.id} ${observed.createdAt}`;

export class Inbox {
  readonly #hosted: HostedRuns;
  readonly #wording: Wording;
  readonly #say: (message: string) => void;
  /** In the order of delivery. This server goes by these, which a full disk cannot fail. The files are for the next. */
  readonly #marks = new Map<string, Marks>();
  /** Runs that a call is waiting for, and will report on itself. */
  readonly #attended = new Set<{ readonly id: string }>();
  /** Runs in an answer that is on its way. A second answer could overtake it, and move their marks too soon. */
  readonly #inTransit = new Set<string>();

  constructor(hosted: HostedRuns, wording: Wording, say: (message: string) => void) {
    this.#hosted = hosted;
    this.#wording = wording;
    this.#say = say;
  }

  /** How many of a monitor's observations have been delivered. */
  observed(run: RunRef): number {
    const hosted = this.#hosted.all().find((each) => each.run.id === run.id);
    return hosted ? this.#marksOf(hosted).reached(OBSERVATIONS) : 0;
  }

  /** Until the returned function is called, no other call's result reports on the run. */
  attend({ id }: RunRef): () => void {
    const entry = { id };
    this.#attended.add(entry);
    return () => this.#attended.delete(entry);
  }

  /** Takes what is due, so that no other answer carries it. It never throws. */
  collect(told: readonly Told[] = [], room = ROOM_BYTES): Delivery {
    const notifications: string[] = [];
    const pending: Progress[] = [];
    let isFull = room === 0;
    const take = (make: () => string): boolean => {
      if (isFull) return false;
      const text = make();
      isFull = notifications.length > 0 && Buffer.byteLength(JSON.stringify([...notifications, text])) > room;
      if (!isFull) notifications.push(text);
      return !isFull;
    };

    const collectFrom = (hosted: HostedRun): void => {
      const { id } = hosted.run;
      const own = told.find(({ runId }) => runId === id);
      if (this.#inTransit.has(id)) return;
      if (own === undefined && [...this.#attended].some((entry) => entry.id === id)) return;
      const from = this.#marksOf(hosted);
      const [first, last] = own?.observations ?? [0, 0];
      // A reply that skipped some observations moves no mark, or those would never be delivered.
      const withReply = from.with(OBSERVATIONS, first <= from.reached(OBSERVATIONS) ? last : 0);
      const progress = this.#advance(
        hosted,
        withReply.with(LOSSES, own?.losses ?? 0).with(ENDING, own?.ended ? 1 : 0),
        take,
        own?.isGoing !== true,
      );
      if (progress.marks === from && !progress.isLast) return;
      this.#inTransit.add(id);
      pending.push(progress);
    };
    const failure = 'notifications could not be read';
    this.#attempt(failure, () => {
      for (const hosted of this.#inTurn()) this.#attempt(failure, () => collectFrom(hosted));
    });
    return {
      notifications,
      settle: (delivered) => {
        for (const progress of pending.splice(0)) {
          this.#inTransit.delete(progress.hosted.run.id);
          if (delivered) this.#attempt('a notification may come again after a restart', () => this.#save(progress));
        }
      },
    };
  }

  #marksOf(hosted: HostedRun): Marks {
    return this.#marks.get(keyOf(hosted)) ?? Marks.read(hosted.lease.fileOf(hosted.run)) ?? new Marks();
  }

  /** Moves the marks past each notification that `take` accepts, in order. */
  #advance(hosted: HostedRun, from: Marks, take: (make: () => string) => boolean, mayEnd: boolean): Progress {
    const { run, observed: state } = hosted;
    let marks = from;
    const after = from.reached(OBSERVATIONS);
    const due = state.kind === 'monitor' ? readObservations(run, { after, limit: MOST_AT_ONCE }) : [];
    for (const observation of due) {
      if (!take(() => this.#wording(run, state, observation))) return { hosted, marks, isLast: false };
      marks = marks.with(OBSERVATIONS, observation.ordinal);
    }
    if (due.length === MOST_AT_ONCE) return { hosted, marks, isLast: false };
    // Once a run's ending is told, which names the services that failed, their losses are no news.
    const alerts = hasServices(state) && (isLive(state) || marks.reached(ENDING) === 0) ? readAlerts(run) : [];
    for (const alert of alerts.slice(marks.reached(LOSSES))) {
      if (!take(() => this.#wording(run, state, alert))) return { hosted, marks, isLast: false };
      marks = marks.with(LOSSES, marks.reached(LOSSES) + 1);
    }
    const ended = marks.reached(ENDING) > 0 || (mayEnd && hasEnded(state) && take(() => this.#wording(run, state)));
    return { hosted, marks: marks.with(ENDING, ended ? 1 : 0), isLast: ended && !isLive(state) };
  }

  /** The run whose last delivery is oldest comes first, so that a monitor's backlog holds back no other run. */
  #inTurn(): HostedRun[] {
    const delivered = [...this.#marks.keys()];
    const turnOf = (hosted: HostedRun): number => delivered.indexOf(keyOf(hosted));
    return this.#hosted
      .all()
      .sort((a, b) => turnOf(a) - turnOf(b) || a.observed.createdAt.localeCompare(b.observed.createdAt));
  }

  #attempt(what: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#say(`${what}: ${messageOf(error)}`);
    }
  }

  #save({ hosted, marks, isLast }: Progress): void {
    this.#marks.delete(keyOf(hosted));
    if (isLast && hosted.lease.drop(hosted.run)) return;
    this.#marks.set(keyOf(hosted), marks);
    marks.save(hosted.lease.fileOf(hosted.run));
  }
}
