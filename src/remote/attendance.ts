// What the supervisor of remote work, of any kind, keeps its manifest told.
import type { Recording } from '../recorded/supervisor/recording.js';
import type { RemoteRecord } from '../store/run/manifest.js';

const NOTE_CHARS = 1000;

/** Changes what the next write of the manifest will say. */
export function noteRemote({ manifest, secrets }: Recording, fields: Partial<RemoteRecord>): void {
  const remote = { ...(manifest.current.remote as RemoteRecord), ...fields };
  const note =
    remote.note &&
    secrets
      .scrub(remote.note)
      .replace(/\p{Cc}+/gu, ' ')
      .slice(0, NOTE_CHARS);
  manifest.set({ remote: { ...remote, note } });
}

/** With `trouble` the run becomes `unreachable`, and without it is so no longer. `name` is one of several hosts. */
export function reportContact(recording: Recording, trouble: string | undefined, isGone = false, name?: string): void {
  const { host: all, unreachableSince, note } = recording.manifest.current.remote as RemoteRecord;
  const host = name ?? all;
  const isChange = (trouble === undefined) !== (unreachableSince === undefined);
  const since = trouble === undefined ? undefined : (unreachableSince ?? new Date().toISOString());
  noteRemote(recording, { unreachableSince: since, note: trouble && (host === all ? trouble : `${host}: ${trouble}`) });
  const latest = recording.manifest.current.remote?.note;
  if (isChange && !isGone) {
    recording.events.emit(trouble === undefined ? 'contact-regained' : 'contact-lost', { host });
    recording.console.say(
      trouble === undefined ? `${host} answers again` : `${host} is unreachable: ${latest?.replace(`${host}: `, '')}`,
    );
  }
  if (isChange || latest !== note) void recording.note();
}

/** Aborts once the run's directory has been deleted, which is the only way to give up on a host that never answers. */
export function untilOrphaned({ requests }: Recording): AbortSignal {
  const orphaned = new AbortController();
  requests.onLost(() => orphaned.abort(new Error('the directory of the run was removed')));
  return orphaned.signal;
}
