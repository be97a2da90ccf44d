import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { ROLE } from '../../host/installation.js';
import type { LauncherChannel, SupervisorStart } from '../../launcher-channel.js';
import { answerOnce, type DetachPlatform, exchange, readLine } from '../../launcher-channel.js';
import { cFunction } from '../../libc.js';
import { closeInheritedFile, throughFs } from '../../runtime/fs-numbers.js';
import { hasHungUp } from '../descriptors.js';
import { SHELL } from './scripts.js';

export const CHANNEL_FD = 3;
export const RESERVATION_FD = 4;
const PID_FD = 5;
export const FIRST_FREE_FD = 5;

type NodePipe = Duplex & { _handle: { fd: number } | null };

const setsid = cFunction('int setsid()');

/** False for PID 1, which would adopt the orphan itself, and where Node would then never collect it. */
export const canOrphan = (): boolean => process.pid !== 1;

// The shell exits at once, having written the supervisor's pid to descriptor 5. Only bash can name what it executes.
// Deno's child_process lists the descriptors in a variable, and a Deno that read it would later close number 5 again.
const ORPHAN = `unset DENO_EXTRA_STDIO_FDS; { [ "$BASH_VERSION" ] && exec -a "$0" "$@"; exec "$@"; } 5>&- & echo $! >&5`;
/** These would change what the shell does. The supervisor gets them with its request. */
const SHELL_SETTINGS = /^(BASH|SHELLOPTS$)/;

export async function startSupervisor(start: SupervisorStart): Promise<string | null> {
  const { spawn } = await import('node:child_process');
  const { runtime, args, env, consoleFd, reservationFd, onSpawn } = start;
  const stdio = ['ignore' as const, consoleFd, consoleFd, 'pipe' as const, reservationFd];
  // Node cannot fork, and a second Node in between would double the time that a launch takes.
  const viaShell = canOrphan() && existsSync(SHELL);
  const child = viaShell
    ? spawn(SHELL, ['-c', ORPHAN, ROLE.supervisor, runtime, ...args, ROLE.supervisor], {
        env: Object.fromEntries(Object.entries(env).filter(([name]) => !SHELL_SETTINGS.test(name))),
        detached: true,
        stdio: [...stdio, 'pipe'],
      })
    : spawn(runtime, args, { env, detached: true, stdio, argv0: ROLE.supervisor });
  const failed = new Promise<never>((_, reject) => {
    child.on('error', (error) => reject(new Error(`its supervisor could not be started: ${error.message}`)));
  });
  const pipes: readonly unknown[] = child.stdio ?? [];
  const channel = pipes[CHANNEL_FD] as NodePipe | undefined;
  const answered = Promise.race([failed, exchange(channel, start)]);
  if (child.pid === undefined) return answered;
  if (!viaShell) {
    child.unref();
    onSpawn?.(child.pid);
    return answered;
  }
  // Once the shell has gone, only the supervisor holds the channel's other end.
  const isAlive = (): boolean => channel?._handle != null && !hasHungUp(channel._handle.fd);
  const report = pipes[PID_FD] as Duplex;
  let pid = '';
  report.on('data', (digits) => (pid += digits));
  const noted = Promise.all([once(report, 'close'), once(child, 'exit')]).then(() => onSpawn?.(Number(pid), isAlive));
  return (await Promise.all([answered, noted]))[0];
}

export function meetLauncher(): LauncherChannel | null {
  // Started through a shell, the supervisor has no session of its own yet, and may lack its name.
  if (process.title !== ROLE.supervisor) process.title = ROLE.supervisor;
  setsid();
  const message = throughFs(CHANNEL_FD, readLine);
  if (message === null) return null;
  return {
    message,
    reservation: { fd: RESERVATION_FD, close: () => closeInheritedFile(RESERVATION_FD) },
    answer: answerOnce(CHANNEL_FD, closeInheritedFile),
  };
}

export const unixDetach: DetachPlatform = { startSupervisor, meetLauncher };
