import { writeSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { VERSION } from '../../base/version.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { exitHost } from '../../os/host/exit.js';
import { replaceVariables } from '../../os/host/own-start.js';
import { hostSignals } from '../../os/host/signals.js';
import { platform } from '../../os/platform.js';
import type { RunKind } from '../../store/run/kinds.js';
import type { Confirmation, Handover } from '../launcher/launch.js';
import type { Admission } from '../launcher/request.js';
import { record } from './record.js';
import type { Host, Recording, Work } from './recording.js';
import { warmUp } from './warm-up.js';

/** The work of each kind of run, loaded only for a run of that kind. */
export type WorkTable = { readonly [Kind in RunKind]: () => Promise<Work<Kind>> };

const loadWork = <Kind extends RunKind>(table: WorkTable, kind: Kind): Promise<Work<Kind>> => table[kind]();

function obeySignals(recording: Recording): undefined {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    hostSignals.listen(signal, () => {
      // A shutdown or a logout here is no reason to stop what runs elsewhere.
      if (signal !== 'SIGINT' && recording.isResumable) platform.exitNow(EXIT.inconclusive);
      hostSignals.noteStop();
      recording.requestStop(signal === 'SIGINT' ? 'user_request' : 'owner_shutdown');
    });
  }
}

/** Scrubs an uncaught error, which Node would print as it is. The guardian stops the tree, and the run reads as crashed. */
function dieScrubbed({ secrets }: Recording): undefined {
  process.on('uncaughtException', (error) => {
    try {
      writeSync(2, `runhold: ${secrets.scrub(error?.stack ?? messageOf(error))}\n`);
    } finally {
      platform.exitNow(EXIT.executionFailed);
    }
  });
}

/** The whole life of a detached supervisor. `resume` takes up a remote run whose supervisor died. */
export async function serve(
  kinds: WorkTable,
  companions: NonNullable<Host['companions']>,
  resume: (admission: Admission, host: Host) => Promise<number>,
): Promise<never> {
  // Left alone, this signal would open Node's debugger on a port.
  process.on('SIGUSR1', () => {});
  const launcher = await (await platform.detach()).meetLauncher(warmUp);
  if (launcher === null) return exitHost(EXIT.executionFailed);
  const confirm = (failure: string | null): void => launcher.answer(JSON.stringify({ failure } satisfies Confirmation));
  try {
    const { version, request, variables } = JSON.parse(launcher.message) as Handover;
    if (version !== VERSION) throw new Error(`runhold was changed from ${version} to ${VERSION}: restart this program`);
    launcher.showRunId?.(request.run.id);
    replaceVariables(variables);
    const admission = { request, reservation: launcher.reservation };
    const host = {
      detached: true,
      confirm,
      exit: platform.exitNow,
      companions: [obeySignals, dieScrubbed, ...companions],
    };
    if (request.earlier) return exitHost(await resume(admission, host));
    const { exitCode, unwritten } = await record(admission, await loadWork(kinds, request.birth.kind), host);
    // An `exit` listener may write to the disk on which a write is still blocked.
    return (unwritten.length > 0 ? platform.exitNow : exitHost)(exitCode);
  } catch (error) {
    confirm(messageOf(error));
    return platform.exitNow(EXIT.executionFailed);
  }
}
