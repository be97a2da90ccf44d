// A supervisor that is started before its run exists. It gets the run's console, reservation and directory over its
// channel, and ends when that closes, as it does however the launcher dies.
import { constants } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import type { SupervisorProgram, SupervisorStart, WaitingSupervisor } from '../../launcher-channel.js';
import { cFunction, checked, lastErrno } from '../../libc.js';
import { isUnderMarker } from '../../portable/session/marker.js';
import { C } from '../../unix/abi.js';
import { isReadable, POLL } from '../../unix/descriptors.js';
import { CHANNEL_FD, canOrphan, RESERVATION_FD } from '../../unix/launch/detach.js';
import { close, copyOnto } from '../../unix/tracked.js';
import { O_PATH } from '../abi.js';
import { groupOf, outsideRuns } from '../cgroup/place.js';
import { isTagged } from '../lineage/tag.js';
import { signalProcess } from '../proc/pidfd.js';
import { commandLine, inspect, statFields } from '../proc/proc.js';
import { sureRoom } from '../proc/thread-room.js';
import { kernelObstacle } from '../spawn/support.js';
import { ask, MessageUnread, spawnSupervisor } from './channel.js';
import { inheritance, readProcLink } from './inheritance.js';
import { receiveFiles, sendFiles } from './passing.js';

const poll = cFunction('int poll(void *, unsigned long, int)');
const open = cFunction('int open(const char *, int)');
const copyTo = cFunction('intptr_t memcpy(uintptr_t, void *, size_t)');

/** It stands in the place of the run's id, and is as long as the longest. */
const WAITING = '(waiting)'.padEnd(64);
/** Nearer than this to a limit, the host's own work may need what a waiting supervisor would take. */
const LEAST_THREADS = 256;
const LEAST_MEMORY = 2 ** 29;
// Fields of proc_pid_stat(5), counted from the state.
const [STATE, ARGUMENTS_END] = [0, 46];

/** There a waiting supervisor would be a member, count towards the limits, and be reported as left running. */
function isInsideRun(): boolean {
  const group = groupOf('self') ?? '/';
  return outsideRuns(group) !== group || isTagged() || isUnderMarker();
}

const hasRoom = (): boolean =>
  sureRoom() >= LEAST_THREADS && (process.constrainedMemory?.() || LEAST_MEMORY) >= LEAST_MEMORY;

/** The supervisor knows its launcher by the real ids alone. */
const hasOneIdentity = (): boolean =>
  process.getuid?.() === process.geteuid?.() && process.getgid?.() === process.getegid?.();

function sendRunFiles(channel: number, { consoleFd, reservationFd }: SupervisorStart): boolean {
  const directory = open('.', O_PATH | constants.O_DIRECTORY | C.O_CLOEXEC);
  if (directory < 0) return false;
  try {
    return sendFiles(channel, [consoleFd, reservationFd, directory]);
  } finally {
    close(directory);
  }
}

/** All that would make a supervisor started now differ from an earlier one. The last argument is the run's id. */
const conditionsOf = ({ runtime, args, env }: SupervisorProgram): string =>
  // Deno lists the variables in another order each time.
  JSON.stringify([
    runtime,
    args.slice(0, -1),
    Object.keys(env)
      .sort()
      .map((name) => [name, env[name]]),
    inheritance(),
  ]);

export function startAhead(describe: (runId: string) => SupervisorProgram): WaitingSupervisor | null {
  if (!isMainThread || !canOrphan() || kernelObstacle() !== null) return null;
  if (isInsideRun() || !hasRoom() || !hasOneIdentity()) return null;
  const program = describe(WAITING);
  const conditions = conditionsOf(program);
  const spawned = spawnSupervisor(program);
  const { pid, channel } = spawned;
  let identity: ReturnType<typeof inspect> = null;

  const isStopped = (): boolean => /t/i.test(statFields(pid)[STATE] ?? '');
  function dismiss(): void {
    try {
      // A stopped process would never see its channel close.
      if (identity !== null && isStopped()) signalProcess(identity, ['SIGCONT']);
    } catch {
      // It ends when it is continued.
    }
    close(channel);
  }
  function suits(wanted: SupervisorProgram): boolean {
    try {
      // No file shows a Landlock sandbox, but a host that has entered one may not look into an older process.
      return conditionsOf(wanted) === conditions && readProcLink(pid, 'cwd') !== '' && !isStopped();
    } catch {
      return false;
    }
  }
  try {
    const seen = inspect(pid);
    // While the channel is quiet, its other end is held by the process that was seen.
    if (!isReadable(channel)) identity = seen;
  } catch (error) {
    dismiss();
    throw error;
  }
  return {
    dismiss,
    async handOver(start) {
      if (!suits(start) || !sendRunFiles(channel, start)) return void dismiss();
      return ask(spawned, start).catch((error: unknown) => {
        if (error instanceof MessageUnread) return undefined;
        throw error;
      });
    },
  };
}

// The rest is the supervisor's side.

export const wasStartedAhead = (): boolean => process.argv.at(-1) === WAITING;

export const hasHeardFromLauncher = (): boolean => isReadable(CHANNEL_FD);

/** Leaves the launcher's message unread, by which it knows that nothing was done, and starts another supervisor. */
function decline(): false {
  while (poll(Int32Array.of(CHANNEL_FD, POLL.POLLIN), 1, -1) < 0 && lastErrno() === 'EINTR');
  return false;
}

/** Blocks until the run's files come, and puts them where any other supervisor starts with them. */
export function takeFiles(): boolean {
  const received = receiveFiles(CHANNEL_FD);
  // A host that has given up root still holds the channel, and must not get root back through it.
  if (received === null || received.uid !== process.getuid?.() || received.gid !== process.getgid?.()) return decline();
  const { files } = received;
  const [consoleFd, reservationFd, directory] = files;
  try {
    // Not fchdir, since a runtime remembers its directory.
    process.chdir(`/proc/self/fd/${directory}`);
  } catch {
    return decline();
  }
  for (const stream of [1, 2]) checked('dup', copyOnto(consoleFd, stream));
  checked('dup', copyOnto(reservationFd, RESERVATION_FD));
  for (const fd of files) close(fd);
  return true;
}

/** Puts the id where `ps` shows it. Setting the title would not do: it replaces the word that names the role. */
export function showRunId(runId: string): void {
  const end = Number(statFields('self')[ARGUMENTS_END]);
  if (!(end > 0) || commandLine(process.pid).at(-1) !== WAITING) return;
  const word = Buffer.alloc(WAITING.length);
  word.write(runId);
  copyTo(end - word.length - 1, word, word.length);
}
