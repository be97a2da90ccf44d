import { ROLE } from '../host/installation.js';
import type { DetachPlatform, LauncherChannel, SupervisorStart } from '../launcher-channel.js';
import { answerOnce, exchange, readLine } from '../launcher-channel.js';
import { unless } from '../system-error.js';
import { ANY_JOB, isInJob } from './job/job-object.js';
import { CREATE_BREAKAWAY_FROM_JOB, type Created, createProcess, DETACHED_PROCESS } from './spawn/create-process.js';
import { entriesOf } from './spawn/environment.js';
import { openPipe, socketOn } from './spawn/pipes.js';
import { closing, type Handle, handleOf } from './win32.js';

/** The supervisor's stdin is a pipe that goes both ways. */
const CHANNEL_FD = 0;
const STILL_IN_A_JOB = "its supervisor may not leave the caller's job object, and ends if that job is terminated";

function createSupervisor({ runtime, args, env, consoleFd }: SupervisorStart, channel: Handle): Created {
  const create = (flags: number): Created =>
    createProcess({
      path: runtime,
      argv: [ROLE.supervisor, ...args],
      env: entriesOf(env),
      cwd: undefined,
      flags,
      streams: [channel, handleOf(consoleFd), handleOf(consoleFd)],
    });
  return unless(['EACCES'], () => create(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB)) ?? create(DETACHED_PROCESS);
}

async function startSupervisor(start: SupervisorStart): Promise<string | null> {
  const { server, client } = openPipe('both');
  const channel = closing(client, () => {
    const socket = socketOn(server, { readable: true, writable: true });
    try {
      const supervisor = createSupervisor(start, client);
      closing(supervisor.process, (handle) => {
        start.onSpawn?.(supervisor.pid);
        // Among nested jobs, breaking away succeeds even where it leaves only the innermost.
        if (isInJob(handle, ANY_JOB)) start.warn?.(STILL_IN_A_JOB);
      });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  });
  return exchange(channel, start);
}

function meetLauncher(): LauncherChannel | null {
  const message = unless(['EOF'], () => readLine(CHANNEL_FD)) ?? null;
  if (message === null) return null;
  return {
    message,
    // A lock cannot be handed to another process, so the launcher holds the reservation until it is answered.
    reservation: { fd: -1, close() {} },
    answer: answerOnce(CHANNEL_FD),
  };
}

export const windowsDetach: DetachPlatform = { startSupervisor, meetLauncher };
