import { existsSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { ROLE } from '../../host/installation.js';
import { replacer } from '../../host/replace.js';
import { RUNTIME } from '../../runtime/current.js';
import { moveToFs } from '../../runtime/fs-numbers.js';
import type { GuardianLink } from '../../types.js';
import { hasHungUp, nullDevice, openPipe, readerOn, setBlocking, socketOn } from '../descriptors.js';
import { close } from '../tracked.js';
import type { OwnChild } from './children.js';
import { pinReaper } from './pinned-reaper.js';
import { guardianArgv, helperEnvironment, SHELL } from './scripts.js';
import type { Spawner } from './spawner.js';

interface Running {
  /** The end of the pipe that only the host holds. */
  readonly lifeline: number;
  end(): void;
}

function start(spawner: Spawner, reaper: readonly string[], ledgerFd: number, onDeath: () => void): Running {
  // An image with no shell gets the reaper itself, which waits for the same pipe and only costs more memory.
  const hasShell = existsSync(SHELL);
  // A terminated worker collects nothing, so its guardian is left to init.
  const orphaned = hasShell && !isMainThread;
  const pinned = pinReaper(reaper);
  const [runtime = '', ...words] = reaper;
  const program = hasShell
    ? { path: SHELL, argv: guardianArgv(pinned.argv, orphaned) }
    : { path: runtime, argv: [ROLE.guardian, ...words] };

  let isEnded = false;
  const died = (): void => {
    if (!isEnded) onDeath();
  };
  let child: OwnChild | undefined;
  const theirs: number[] = [];
  const closers: (() => void)[] = [];
  const end = (): void => {
    isEnded = true;
    const letGo = (): void => {
      for (const closer of closers) closer();
    };
    if (child) child.terminate(letGo);
    else letGo();
  };
  try {
    const { read, write } = openPipe();
    theirs.push(read);
    // A worker may have been told not to track descriptors, but its sockets always close with it. In Deno's
    // workers it is the other way round.
    const lifeline = isMainThread || RUNTIME === 'deno' ? { socket: null, fd: write } : socketOn(write, false);
    lifeline.socket?.unref();
    closers.push(() => lifeline.socket?.destroy() ?? close(write));
    // Where the guardian's exit would be seen late or never, end of file on its stdout stands in.
    let stdout = nullDevice();
    if (orphaned || !spawner.seesEveryExit) {
      const output = openPipe();
      stdout = output.write;
      theirs.push(stdout);
      setBlocking(output.read, false);
      const { socket } = readerOn(output.read);
      socket.on('close', died).resume().unref();
      closers.push(() => socket.destroy());
    }
    const descriptors = [nullDevice(), stdout, nullDevice(), ledgerFd, read, ...pinned.descriptors];
    const request = { ...program, env: helperEnvironment(), cwd: '/', descriptors, session: 'new' } as const;
    child = spawner.start(request, { exit: died });
    if (orphaned) child.join();
    else child.unref();
    return { lifeline: lifeline.fd, end };
  } catch (error) {
    end();
    throw error;
  } finally {
    for (const fd of theirs) close(fd);
  }
}

export function openGuardian(spawner: Spawner, reaper: readonly string[]): GuardianLink {
  const ledgerFd = moveToFs(spawner.openLedger());
  let running: Running | null = null;
  const stop = (): void => {
    cancel();
    running?.end();
    running = null;
  };
  const restart = (): void => {
    stop();
    running = start(spawner, reaper, ledgerFd, replace);
  };
  const { replace, cancel } = replacer(restart);
  return {
    ledgerFd,
    ensureRunning() {
      if (running !== null && !hasHungUp(running.lifeline)) return;
      try {
        restart();
      } catch (error) {
        // Runs that are already live need one, whatever becomes of this launch.
        replace();
        throw error;
      }
    },
    dismiss() {
      stop();
      close(ledgerFd);
    },
  };
}
