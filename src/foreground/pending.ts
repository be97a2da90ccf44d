import { at, now } from '../base/clock.js';
import { EXIT } from '../lifecycle/exit-code.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import type { Wrapper } from './wrapper.js';

/** The hosts that do answer get this long to hear of the cancel. */
const DELIVERY_MS = 2000;

/** The caller wants out, and the host may not answer for days. The request stays on disk for the next supervisor. */
export async function leavePending(wrapper: Wrapper, recording: Recording): Promise<never> {
  await recording.note();
  const { id } = recording.run;
  const line = `the cancel of run ${id} is pending, as its host is unreachable: "runhold wait ${id}" delivers it`;
  return wrapper.leave({ exitCode: EXIT.inconclusive, lines: [line] });
}

/** For a run with several hosts. */
export function leaveOnceCancelIsPending(wrapper: Wrapper, recording: Recording): void {
  const check = (): void => {
    if (recording.manifest.current.remote?.unreachableSince) void leavePending(wrapper, recording);
    else at(now() + DELIVERY_MS, check);
  };
  recording.onStop(() => at(now() + DELIVERY_MS, check));
}
