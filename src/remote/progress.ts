import { messageOf } from '../base/errors.js';
import type { Ending } from '../recorded/supervisor/ending.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { RUN_FILES, runFile } from '../store/root/layout.js';
import { readJson } from '../store/root/read-file.js';
import { flushListed } from '../store/run/flush.js';
import { noteRemote, untilOrphaned } from './attendance.js';
import type { InputStage } from './input.js';
import { type LentHost, storeJson } from './lent-host.js';
import type { Fetch } from './workspace/fetch.js';

interface Stored {
  readonly fetch?: Fetch;
  readonly input?: InputStage;
  /** Set once the log and the fetched files are safe here, and before the host is given back. */
  readonly ending?: Ending<'command'>;
}

/** local/remote.json: what a later supervisor needs. It holds nothing from which the command could be started. */
export class Progress {
  current: Stored;
  #writing: Promise<unknown> = Promise.resolve();
  readonly #recording: Recording;
  readonly #orphaned: AbortSignal;

  constructor(recording: Recording) {
    this.#recording = recording;
    this.#orphaned = untilOrphaned(recording);
    this.current = readJson<Stored>(runFile(recording.run, 'remote')) ?? {};
  }

  save(fields: Stored): Promise<void> {
    const { run, secrets, manifest } = this.#recording;
    this.current = { ...this.current, ...fields };
    const ending = this.current.ending && JSON.parse(secrets.stringify(this.current.ending));
    const data = { ...this.current, ending };
    const written = this.#writing.then(() => {
      manifest.checkDirectory();
      return storeJson(runFile(run, 'local'), 'remote.json', data);
    });
    this.#writing = written.catch(() => {});
    return written;
  }

  /** Makes the ending and the log safe here, then gives the host back, and says in the ending how that went. */
  async conclude(host: LentHost | undefined, ending: Ending<'command'>): Promise<Ending<'command'>> {
    const recording = this.#recording;
    await recording.log.close();
    try {
      await flushListed(recording.run, RUN_FILES.logs);
      if (recording.log.failure !== undefined) throw recording.log.failure;
      await this.save({ ending });
    } catch (error) {
      if (!this.#orphaned.aborted) {
        await host?.contact.close();
        recording.console.say(`the host keeps its copy until "runhold reap", as this one failed: ${messageOf(error)}`);
        return { ...ending, teardown: 'pending' };
      }
    }
    const failure = await host?.giveBack();
    noteRemote(recording, { unreachableSince: undefined, ...(ending.verdict !== null && { note: failure }) });
    if (failure === undefined) return ending.teardown === 'pending' ? { ...ending, teardown: 'confirmed' } : ending;
    recording.console.say(`the host could not be cleared, and "runhold reap" will try again: ${failure}`);
    return { ...ending, teardown: 'pending' };
  }
}
