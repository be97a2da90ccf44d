// Gives each shard to a free place, and sees each attempt to an end that is on record.
import { messageOf } from '../../base/errors.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import { HostGone } from '../../remote/channel/connection.js';
import type { Fleet } from '../../remote/fleet.js';
import type { LentHost } from '../../remote/lent-host.js';
import { startOf } from '../../remote/prepare.js';
import type { RunStatus } from '../../store/run/status.js';
import { type Attendance, attend } from './attend.js';
import { type Cursor, cursorsOf } from './cursors.js';
import { type Absence, type Attempt, type CommonWork, idOf, type JournalLine, type Outline } from './journal.js';
import { freePlace, type Place, placeOn, vacate } from './places.js';

const MOST_LOSSES = 3;

type End = Extract<JournalLine, { end: Attempt }>;

export interface ShardState {
  attempts: number;
  losses: number;
  /** How its latest attempt ended. */
  last?: End;
}

export class Dispatch {
  readonly shards: readonly ShardState[];
  /** Why files could not be fetched. */
  readonly unfetched: string[] = [];
  /** Why a shard that is still waiting at the end was never started. */
  whyUnstarted = 'no host was left';
  readonly #shared: Attendance;
  readonly #fleet: Fleet;
  readonly #outline: Outline;
  readonly #work: CommonWork | undefined;
  readonly #places: Place[];
  /** The next is the last. */
  #waiting: number[];
  readonly #live = new Map<string, LentHost>();
  /** The hosts that have had a shard and have not been given back. */
  readonly #used = new Set<LentHost>();
  #underWay = 0;
  #settle: (error?: unknown) => void = () => {};

  constructor(shared: Attendance, fleet: Fleet, outline: Outline, work: CommonWork | undefined, places: Place[]) {
    this.#shared = shared;
    this.#fleet = fleet;
    this.#outline = outline;
    this.#work = work;
    this.#places = places;
    this.shards = outline.shares.map(() => ({ attempts: 0, losses: 0 }));
    this.#waiting = outline.shares.map((_, place) => place + 1).reverse();
  }

  #stateOf(shard: number): ShardState {
    return this.shards[shard - 1] as ShardState;
  }

  #occupy(place: Place, work: () => Promise<void>): void {
    place.room--;
    place.running++;
    this.#underWay++;
    work().then(() => {
      place.room++;
      place.running--;
      this.#underWay--;
      this.#fill();
    }, this.#settle);
  }

  readonly #fill = (): void => {
    const isOpen = !this.#shared.recording.stop && !this.#shared.signal.aborted && this.#work !== undefined;
    while (isOpen && this.#waiting.length > 0) {
      const place = freePlace(this.#places);
      if (place === undefined) break;
      const shard = this.#waiting.pop() as number;
      this.#occupy(place, () => this.#run(shard, place));
    }
    const mayGoOn = isOpen && this.#waiting.length > 0 && this.#places.some(({ room }) => room > 0);
    if (this.#underWay === 0 && !mayGoOn) this.#settle();
  };

  async #borrow(spec: NonNullable<Place['spec']>, atOnce: number): Promise<LentHost> {
    const host = await this.#fleet.borrow(spec, this.#work?.settings.env ?? {});
    this.#shared.journal.add({ ready: host.key, atOnce });
    return host;
  }

  /** A place that lends no host loses that room, so its shard goes to another, and every try brings the end nearer. */
  async #hostAt(place: Place): Promise<LentHost | undefined> {
    const spec = place.spec as NonNullable<Place['spec']>;
    try {
      if (!place.isShared) return await this.#borrow(spec, 1);
      place.lending ??= this.#borrow(spec, spec.atOnce);
      place.host = await place.lending;
      return place.host;
    } catch (error) {
      if (!place.hasFailed && !this.#shared.recording.stop) this.#shared.view.warn(messageOf(error));
      place.hasFailed = true;
      this.whyUnstarted = messageOf(error);
      place.room--;
      return undefined;
    }
  }

  async #run(shard: number, place: Place): Promise<void> {
    const { recording, journal, view } = this.#shared;
    const host = await this.#hostAt(place);
    if (host === undefined || recording.stop) return void this.#waiting.push(shard);
    const attempt = { shard, attempt: ++this.#stateOf(shard).attempts, host: host.key };
    await journal.addDurably({ start: attempt });
    const { name } = host.address;
    const { expected, shares, deadlineAt } = this.#outline;
    recording.events.emit('shard-started', { ...attempt, host: name });
    view.print(`shard ${shard}/${expected.count} starts on ${name}`);
    const { cwd, source, settings } = this.#work as CommonWork;
    // The host keeps the time limit too, so that it holds out of contact.
    const timeout = deadlineAt && Math.max(1, deadlineAt - Date.now());
    const start = startOf(recording, { cwd } as RemoteSpec, idOf(attempt), {
      ...{ kind: 'shard', source, settings: { ...settings, timeout } },
      ...{ shard: { ...expected, index: shard }, scenarioIds: shares[shard - 1] ?? [] },
    });
    // Whether it has started is for the host's record to say.
    const refusal = await host.start(start, this.#fleet.unwanted).then(() => 'it never reached the host', messageOf);
    await this.#see(attempt, place, host, { refusal });
    if (!place.isShared) await this.#release(host);
  }

  /** An eviction stops a shard that would have gone on. A failure that it had found by then stands. */
  #wasEvicted({ cause, verdict }: RunStatus): boolean {
    return cause === 'owner_shutdown' && verdict === 'INCONCLUSIVE';
  }

  async #outcomeOf(attempt: Attempt, place: Place, host: LentHost, known: Known): Promise<Omit<End, 'end'>> {
    const { name } = host.address;
    const lost = (why: string): Omit<End, 'end'> => ({
      absence: { verdict: 'INCONCLUSIVE', message: `was lost with ${name}: ${why}` },
      again: 'lost',
    });
    try {
      const status = await attend(this.#shared, host, attempt, known.cursor);
      if (status.stopReason === 'not-started') {
        if (known.refusal === undefined || this.#shared.recording.stop) return { again: 'unstarted' };
        return { absence: { verdict: 'ENV_ERROR', message: `was not started on ${name}: ${known.refusal}` } };
      }
      if (status.verdict === null) return lost('its supervisor there died, or the host restarted');
      return this.#wasEvicted(status) ? { again: 'lost' } : {};
    } catch (error) {
      if (!(error instanceof HostGone))
        return {
          absence: { verdict: 'INCONCLUSIVE', message: `has a result that could not be stored: ${messageOf(error)}` },
        };
      this.#used.delete(host);
      if (place.host === host) vacate(place);
      return lost(messageOf(error));
    }
  }

  async #see(attempt: Attempt, place: Place, host: LentHost, known: Known): Promise<void> {
    const { recording, signal } = this.#shared;
    const id = idOf(attempt);
    this.#used.add(host);
    this.#live.set(id, host);
    if (recording.stop) host.cancel(id, signal).catch(() => {});
    const outcome = await this.#outcomeOf(attempt, place, host, known);
    this.#live.delete(id);
    await this.#end({ end: attempt, ...outcome });
  }

  #note(line: End): void {
    const state = this.#stateOf(line.end.shard);
    state.last = line;
    if (line.again === 'lost') state.losses++;
  }

  #wantsAnother({ last, losses }: ShardState): boolean {
    return last?.again === 'unstarted' || (last?.again === 'lost' && this.#outline.retryLost && losses < MOST_LOSSES);
  }

  async #end(given: End): Promise<void> {
    const { recording, journal, view } = this.#shared;
    const absence: Absence | undefined = given.absence && {
      ...given.absence,
      message: view.safe(given.absence.message),
    };
    const line = { ...given, absence };
    const { shard, attempt } = line.end;
    await journal.addDurably(line);
    this.#note(line);
    recording.events.emit(line.again === 'lost' ? 'shard-lost' : 'shard-ended', { shard, attempt });
    if (!this.#wantsAnother(this.#stateOf(shard)) || recording.stop) return;
    if (line.again === 'lost') {
      view.warn(`shard ${shard}/${this.shards.length} ${absence?.message ?? 'was stopped by its host'}; trying again`);
    }
    this.#waiting.push(shard);
  }

  async #release(host: LentHost): Promise<void> {
    const { journal, view } = this.#shared;
    const { fetch } = this.#outline;
    if (this.#used.delete(host) && fetch) {
      const failure = await this.#fleet.fetch(host, fetch);
      if (failure) {
        const unfetched = view.safe(failure);
        this.unfetched.push(unfetched);
        journal.add({ unfetched });
      }
      await journal.addDurably({ fetched: host.key });
    }
    await this.#fleet.giveBack(host);
  }

  /** Goes on from the journal of a supervisor that died. It borrows no host, since the files here may have changed. */
  #takeUp(lines: readonly JournalLine[]): void {
    const hosts = new Map(this.#fleet.recall().map((host) => [host.key, host]));
    const places = new Map<string, Place>();
    const open = new Map<number, Attempt>();
    const cursors = cursorsOf(this.#shared.recording, lines);
    for (const line of lines) {
      if ('ready' in line) {
        const host = hosts.get(line.ready);
        if (host) places.set(host.key, placeOn(host, line.atOnce));
      } else if ('start' in line) {
        open.set(line.start.shard, line.start);
        this.#stateOf(line.start.shard).attempts = line.start.attempt;
        const host = hosts.get(line.start.host);
        if (host) this.#used.add(host);
      } else if ('end' in line) {
        open.delete(line.end.shard);
        this.#note(line);
      } else if ('unfetched' in line) this.unfetched.push(line.unfetched);
      else if ('fetched' in line) {
        places.delete(line.fetched);
        const host = hosts.get(line.fetched);
        if (host) this.#used.delete(host);
      }
    }
    this.#places.push(...places.values());
    this.whyUnstarted = `its supervisor here died, and the next had ${this.#work ? 'no host' : 'not got its variables'}`;
    this.#waiting = this.#waiting.filter((shard) => {
      const state = this.#stateOf(shard);
      return !open.has(shard) && (state.attempts === 0 || this.#wantsAnother(state));
    });
    for (const attempt of open.values()) {
      const place = places.get(attempt.host);
      const cursor = cursors.get(idOf(attempt));
      if (place) this.#occupy(place, () => this.#see(attempt, place, place.host as LentHost, { cursor }));
      else this.#note({ end: attempt, absence: { verdict: 'INCONCLUSIVE', message: 'has no host on record' } });
    }
  }

  /** Resolves when no shard is under way and none can start, and the files have been fetched. */
  async run(): Promise<void> {
    const { recording, journal, signal } = this.#shared;
    await new Promise<void>((resolve, reject) => {
      this.#settle = (error) => (error === undefined ? resolve() : reject(error));
      if (journal.earlier.length > 0) this.#takeUp(journal.earlier);
      this.#fleet.onRegained = this.#fill;
      signal.addEventListener('abort', this.#fill);
      recording.onStop(() => {
        for (const [id, host] of this.#live) host.cancel(id, signal).catch(() => {});
        this.#fill();
      });
      this.#fill();
    }).finally(() => {
      this.#waiting = [];
    });
    await Promise.all([...this.#used].map((host) => this.#release(host)));
  }
}

/** What is known of an attempt before it is followed. One that an earlier supervisor sent has no refusal. */
interface Known {
  readonly refusal?: string;
  readonly cursor?: Cursor;
}
