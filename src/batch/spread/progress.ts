// local/remote.json of a batch, and the order in which a batch lets go of its hosts.
import type { Recording } from '../../recorded/supervisor/recording.js';
import type { Fleet } from '../../remote/fleet.js';
import { type LentHost, storeJson } from '../../remote/lent-host.js';
import type { Fetch } from '../../remote/workspace/fetch.js';
import type { StackContext } from '../../stack/context.js';
import { RUN_FILES, runFile } from '../../store/root/layout.js';
import { readJson } from '../../store/root/read-file.js';
import { flushListed } from '../../store/run/flush.js';

interface Progress {
  readonly fetch?: Fetch;
  /** Where the JUnit report goes, and the scrubbed command that it shows. */
  readonly junit?: { readonly path: string; readonly command: string };
  /** The record of the jobs is final, and any host may have been given back. Why files could not be fetched, if so. */
  readonly unfetched?: readonly string[];
}

export const readProgress = ({ run }: Recording): Progress => readJson<Progress>(runFile(run, 'remote')) ?? {};

export const storeProgress = ({ run }: Recording, progress: Progress): Promise<void> =>
  storeJson(runFile(run, 'local'), 'remote.json', progress);

/** Fetches from the hosts that ran jobs, makes the record safe, and only then gives every host back. */
export async function releaseHosts(
  recording: Recording,
  context: StackContext,
  fleet: Fleet,
  used: readonly LentHost[],
  onError: (message: string) => void,
): Promise<void> {
  try {
    const { fetch, junit, unfetched: earlier } = readProgress(recording);
    const failures = earlier ?? (await Promise.all(used.map((host) => fleet.fetch(host, fetch))));
    const unfetched = failures.flatMap((failure) => (failure === undefined ? [] : context.safe(failure)));
    for (const failure of unfetched) onError(failure);
    await flushListed(recording.run, RUN_FILES.jobs);
    await storeProgress(recording, { junit, unfetched });
  } finally {
    if (!(await fleet.close())) context.teardownFailed = true;
  }
}
