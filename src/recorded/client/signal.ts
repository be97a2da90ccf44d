import { Refusal } from '../../base/errors.js';
import { signalToSend } from '../../options/values.js';
import { mayBeOwnScope } from '../../os/pid-namespaces.js';
import { platform } from '../../os/platform.js';
import { idOf, type RunRef } from '../../store/root/layout.js';
import { describeRun } from '../../store/run/describe.js';
import { isLive, mustObserve, readStatus } from '../../store/run/status.js';
import { readLedger } from '../../store/run/trees.js';

export interface Signalled {
  readonly runId: string;
  /** Its full name, such as `SIGHUP`. */
  readonly signal: string;
  /** The process that was sent it. */
  readonly pid: number;
}

/** Sends a signal to the command of a run or a service, and to nothing else of its tree. */
export function signalCommand(run: RunRef, name: unknown): Signalled {
  const signal = signalToSend.parse('the signal', name);
  if (platform.lacksSignals) throw new Refusal('Windows has no signals: use cancel, or send', 'unavailable');
  const refusal = (why: string): Refusal => new Refusal(`cannot signal run ${idOf(run)}: ${why}`, 'wrong_state');
  const observed = mustObserve(run);
  if (!isLive(observed)) throw refusal(`it has finished: it ${describeRun(readStatus(run))}`);
  const { service, kind, receipt } = observed;
  if (observed.remote) throw refusal('it is on another machine: use cancel, or send');
  if (service?.kind === 'container') throw refusal("it is a container: use its runtime's kill");
  if (service?.pid === null) throw refusal(`it is ${service.state}`);
  if (!service && kind !== 'command' && kind !== 'monitor') throw refusal(`it is a ${kind}: name one of its services`);
  const pid = service?.pid ?? receipt?.pid;
  // The manifest is data that anyone may have edited, so the process must also be in the supervisor's own ledger.
  const tree = readLedger(run).trees.find((each) => pid !== undefined && each.tree.leader?.pid === pid)?.tree;
  if (tree?.leader === undefined) throw refusal('it has no command now');
  if (!mayBeOwnScope(tree.pidScope)) throw refusal('it is in another pid namespace: try from there');
  if (!platform.killProcess(tree.leader, signal)) throw refusal("its command has ended, or is another user's");
  return { runId: idOf(run), signal, pid: tree.leader.pid };
}
