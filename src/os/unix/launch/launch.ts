import { isSameProcess } from '../../processes.js';
import { LaunchError } from '../../system-error.js';
import type { Child, ChildListener, LaunchSpec, ProcessIdentity } from '../../types.js';
import type { OwnChild } from './children.js';
import type { ChildIdentity, Spawner } from './spawner.js';
import { Streams } from './streams.js';

/** A program in raw mode handles Ctrl-Z itself and may stop only itself. The shell is waiting for the host to stop. */
function followSuspension(child: OwnChild): () => void {
  const follow = (): void => {
    if (!child.collected && child.newStopSignal() === 'SIGTSTP') process.kill(process.pid, 'SIGTSTP');
  };
  process.on('SIGCHLD', follow);
  return () => process.off('SIGCHLD', follow);
}

/** Returns the child's identity. If it died before it executed the program, collects it and throws. */
function confirmExecution(spawner: Spawner, child: OwnChild): ProcessIdentity | null {
  let identity: ChildIdentity | null;
  try {
    identity = spawner.identify(child.pid);
  } catch {
    // The command may be running, so this is no failed launch. Whoever asks for its identity gets the error.
    return null;
  }
  if (!identity?.diedBeforeExec) return identity;
  const { termination } = child.join();
  const ending = termination.kind === 'signaled' ? `was killed by ${termination.signal}` : 'exited';
  const advice = 'look for a seccomp filter, a memory limit or a preloaded library';
  throw new LaunchError('setup', 'ECHILD', `its process ${ending} before it executed the program: ${advice}`);
}

/** `beforeCollect` runs while the command is a zombie. */
export function launchWith(
  spawner: Spawner,
  spec: LaunchSpec,
  listener: ChildListener,
  beforeCollect?: () => void,
): Child {
  const { path, argv, env, cwd, passedDescriptors, terminal, user } = spec;
  const session = terminal === 'none' ? 'new' : terminal === 'host' ? 'host' : 'terminal';
  const streams = new Streams(spawner, spec, listener);
  let child: OwnChild;
  let identity: ProcessIdentity | null;
  try {
    child = spawner.start(
      { path, argv, env, cwd, passedDescriptors, session, user, descriptors: streams.descriptors },
      { beforeCollect, exit: (status) => listener.exit(status), fault: (error) => listener.fault(error) },
    );
    identity = confirmExecution(spawner, child);
  } catch (error) {
    streams.close();
    throw error;
  } finally {
    streams.closeCommandEnds();
  }

  const stopFollowing = terminal === 'host' ? followSuspension(child) : undefined;
  return {
    pid: child.pid,
    stdin: streams.stdin,
    stdinPipe: streams.stdinPipe,
    stdout: streams.stdout,
    stderr: streams.stderr,
    resize: streams.resize,
    identity() {
      if (!child.collected) identity ??= spawner.identify(child.pid);
      return identity;
    },
    // Without a pidfd, what can be waited for may be a later child of the host. A setuid command may be hidden.
    holdsPid: () =>
      child.isWaitable() && (identity === null || isSameProcess(spawner.identify(child.pid) ?? identity, identity)),
    lookForExit: () => child.collectIfExited(),
    kill: () => child.killIfRunning(),
    dispose() {
      stopFollowing?.();
      streams.close();
      child.unref();
    },
  };
}
