// The MCP server's sessions: the directory and the variables that a session's commands have left. They are in memory alone.
import { statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { quote, Refusal, refuse } from '../../../base/errors.js';
import type { Variables } from '../../../options/command.js';
import { createDirectory } from '../../../os/files/private.js';
import type { Receiver } from '../../../os/files/types.js';
import { fromBytes, toPath } from '../../../os/host/raw-bytes.js';
import { platform } from '../../../os/platform.js';
import type { RunRef } from '../../../store/root/layout.js';
import { isLive, observe } from '../../../store/run/status.js';
import { guard } from '../../../tree/guardian.js';
import { type FolderCleanup, folderName, removeFolder } from '../../../tree/temporary-folder.js';
import type { Work } from '../launch.js';
import type { Place, StartArgs, Started, Starter } from './starter.js';

export type CommandWork = Extract<Work, { kind: 'command' }>;

export interface SessionStart extends Started {
  /** What the caller would not guess about the state that the command began with. */
  readonly sessionNote?: string;
}

/** As recorded/supervisor/session.ts has a shell tell it. */
interface ShellState {
  readonly directory: string;
  readonly variables: ReadonlyMap<string, string>;
}

interface Session {
  /** No command has started in it. */
  isNew: boolean;
  /** A command ended and told no state, and no result has said so yet. */
  hasLostState: boolean;
  directory: string | undefined;
  readonly env: Variables;
  /** In the order of their start, the commands whose state has not been taken yet. */
  readonly pending: Set<Command>;
}

const MOST_SESSIONS = 100;
const END_OF_STATE = '\0=\0';
/** Every shell sets these for itself. */
const OF_THE_SHELL = ['_', 'SHLVL'];

function parseState(told: string): ShellState {
  const entries = fromBytes(Buffer.from(told, 'latin1')).split('\0');
  // What comes before the last directory is from a telling that broke off.
  const [directory = '', ...variables] = entries.slice(entries.findLastIndex((entry) => entry.startsWith('=')));
  return {
    directory: directory.slice(1),
    variables: new Map(variables.map((entry) => entry.split(/=(.*)/s, 2) as [string, string])),
  };
}

/** One command of a session, with the first and the last state that its shell has told. */
class Command {
  run: RunRef | undefined;
  readonly #receiver: Receiver | undefined;
  /** The session's directory when it started. */
  readonly #startedFrom: string | undefined;
  readonly #env: Variables;
  #first: string | undefined;
  #last: string | undefined;
  #begun = '';

  constructor(fifo: string, session: Session, env: Variables = {}) {
    this.#startedFrom = session.directory;
    this.#env = env;
    this.#receiver = platform.channels.receive?.(fifo, (chunk) => {
      const states = (this.#begun + chunk.toString('latin1')).split(END_OF_STATE);
      this.#begun = states.pop() ?? '';
      this.#first ??= states.shift();
      this.#last = states.pop() ?? this.#last;
    });
  }

  finish(): void {
    this.#receiver?.finish();
  }

  /**
   * Says whether it told a state. Only what it changed is taken, so that the variables which runhold sets for one run
   * do not last, and commands that ran side by side do not undo each other.
   */
  leaveStateIn(session: Session): boolean {
    if (this.#first === undefined || this.#last === undefined) return false;
    const [before, after] = [parseState(this.#first), parseState(this.#last)];
    if (after.directory && after.directory !== this.#startedFrom) session.directory = after.directory;
    Object.assign(session.env, this.#env);
    for (const name of new Set([...before.variables.keys(), ...after.variables.keys()])) {
      const value = after.variables.get(name);
      if (value !== before.variables.get(name) && !OF_THE_SHELL.includes(name)) session.env[name] = value ?? null;
    }
    return true;
  }
}

/** Takes the state of each command that has ended by itself. */
function catchUp(session: Session): void {
  for (const command of session.pending) {
    if (command.run === undefined) continue;
    const observed = observe(command.run);
    if (observed && isLive(observed)) continue;
    session.pending.delete(command);
    command.finish();
    // A server that is stopped long after its start must not move the session back to where it ran.
    if (observed?.outcome !== 'cancelled' && !command.leaveStateIn(session)) session.hasLostState = true;
  }
}

export class Sessions {
  readonly #sessions = new Map<string, Session>();
  readonly #starter: Starter;
  /** Holds the FIFOs. */
  #folder: { readonly path: string; readonly release: () => void } | undefined;
  #commands = 0;

  constructor(starter: Starter) {
    this.#starter = starter;
  }

  #newFifoPath(): string {
    if (this.#folder === undefined) {
      const path = resolve(tmpdir(), folderName(platform.randomHex));
      const release = guard<FolderCleanup>({ kind: 'folder', path });
      this.#folder = { path, release };
    }
    // Each time, since a command may have emptied the temporary folder.
    createDirectory(this.#folder.path);
    return join(this.#folder.path, String(++this.#commands));
  }

  #open(name: string): Session {
    if (platform.channels.receive === undefined)
      throw new Refusal('this system has no sessions: give cwd and env', 'unavailable');
    const session = this.#sessions.get(name) ?? {
      isNew: true,
      hasLostState: false,
      directory: undefined,
      env: {},
      pending: new Set(),
    };
    if (!this.#sessions.has(name) && this.#sessions.size >= MOST_SESSIONS) {
      refuse('session', name, `there are ${MOST_SESSIONS} already: use one of those`);
    }
    this.#sessions.set(name, session);
    return session;
  }

  /** Starts a command in the session's directory and with its variables. The call's own `cwd` and `env` come first. */
  async start(
    name: string,
    args: StartArgs,
    work: (place: Place) => CommandWork,
    signal: AbortSignal,
  ): Promise<SessionStart> {
    const session = this.#open(name);
    let command: Command | undefined;
    const drop = (): void => {
      if (command && session.pending.delete(command)) command.finish();
    };
    const inSession = (place: Place): CommandWork => {
      catchUp(session);
      const cwd = args.cwd === undefined ? (session.directory ?? place.cwd) : place.cwd;
      // Anywhere else, the command could do harm.
      if (!statSync(toPath(cwd), { throwIfNoEntry: false })?.isDirectory()) {
        throw new Refusal(
          `nothing was started: the session's directory ${quote(cwd)} is gone; give cwd`,
          'wrong_state',
        );
      }
      session.directory ??= args.cwd === undefined ? cwd : undefined;
      const planned = work({ ...place, cwd, env: { ...session.env, ...place.env } });
      if (!planned.options.shell) return { ...planned, session: {} };
      drop();
      const fifo = this.#newFifoPath();
      command = new Command(fifo, session, place.env);
      session.pending.add(command);
      return { ...planned, session: { fifo } };
    };
    try {
      const started = await this.#starter.start(args, { kind: 'command', work: inSession }, signal);
      if (started.existing) return started;
      if (command) [command.run, command] = [started.run, undefined];
      const { isNew, hasLostState } = session;
      Object.assign(session, { isNew: false, hasLostState: false });
      if (isNew) return { ...started, sessionNote: `Session ${name} began anew.` };
      const lost = `An earlier command of session ${name} ended without leaving its directory and variables.`;
      return hasLostState ? { ...started, sessionNote: lost } : started;
    } finally {
      drop();
    }
  }

  /** If this fails, the guardian removes the folder. */
  async close(): Promise<void> {
    if (this.#folder) await removeFolder(this.#folder.path).then(this.#folder.release, () => {});
  }
}
