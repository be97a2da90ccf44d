// What a supervisor here asks of the agent, runhold's program at the other end of a channel. Both are of one build.
// Every call but `input` may be repeated, since a lost answer cannot be told from a lost call.
import type { ErrorCode } from '../base/errors.js';
import type { BackgroundOptions, RecordOptions } from '../options/recording.js';
import type { StreamName } from '../os/types.js';
import type { Position } from '../output/log/format.js';
import type { InputAnswer, InputMessage } from '../recorded/supervisor/input.js';
import type { Receipt } from '../store/run/manifest.js';
import type { RunStatus } from '../store/run/status.js';

/** By kind, the work that a host can be given, as plain JSON. entry/agent.ts has a planner for each. */
export interface HostWorks {
  command: {
    readonly file: string;
    readonly args: readonly string[];
    readonly options: Omit<BackgroundOptions, 'input' | 'cwd'>;
    readonly inputBase64?: string;
    readonly waitsOnlyAfterSuccess?: boolean;
    readonly isServer?: boolean;
  };
}

export type HostWork = { [Kind in keyof HostWorks]: { readonly kind: Kind } & HostWorks[Kind] }[keyof HostWorks];

export interface HostStart {
  /** A run id. The host starts each at most once. */
  readonly id: string;
  readonly work: HostWork;
  /** Within the workspace. */
  readonly cwd: string;
  readonly record?: Pick<RecordOptions, 'maxLog' | 'secretEnv' | 'notSecret' | 'labels'>;
  /** More values for the host to scrub. */
  readonly secrets?: readonly string[];
}

/** A stretch of one stream. Unless the log's cap dropped it, its bytes are next in the frame's body. */
export type LogPiece = readonly [stream: StreamName, length: number, isLost?: true];

export interface RunNews {
  readonly pieces: readonly LogPiece[];
  readonly isLaunched: boolean;
  readonly receipt: Receipt | null;
  /** Only once the run is over and these pieces end its log. */
  readonly status?: RunStatus;
}

/** A file of the workspace, as its sender sees it. */
export interface SentFile {
  readonly path: string;
  /** The same only while the file is untouched. Empty for one that is too new to tell. */
  readonly stamp: string;
  readonly mode: number;
  readonly mtimeMs: number;
  readonly isLink: boolean;
}

/** Where files are fetched from: the workspace, or the directory of the run with this id. */
export interface Source {
  readonly run?: string;
}

/** Only a link has a target. */
export type ListedFile = [path: string, mode: number, target?: string];

type Call<Args, Answer = unknown> = { readonly args: Args; readonly answer: Answer };

export interface Calls {
  /** Answers with the files that the host lacks as they are, each with the hash of the version that it has. */
  offer: Call<{ key: string; files: [path: string, stamp: string][] }, [path: string, hash: string | null][]>;
  /** The body is the file's bytes from `offset`. The last piece has the hash. With no offset, the content stays. */
  put: Call<{ file: SentFile; offset?: number; hash?: string }>;
  /** Everything that `offer` asked for has been put. */
  commit: Call<object>;
  start: Call<HostStart, { readonly warning?: string }>;
  /** Answers when there is something new. A run that the host has not got can never start there afterwards. */
  read: Call<{ id: string; from: Position; isLaunched: boolean }, RunNews>;
  cancel: Call<{ id: string }>;
  input: Call<{ id: string; message: InputMessage }, InputAnswer>;
  /** The regular files and links at or below these paths, but for those still as they were sent, and the paths that name none. */
  list: Call<Source & { paths: readonly string[] }, { files: ListedFile[]; missing: string[] }>;
  /** The body is up to `PIECE_BYTES` of the file. */
  get: Call<Source & { path: string; offset: number }>;
  /** The caller has the token. Until some call has come, a new loan goes with its channel. */
  keep: Call<object>;
  /** Stops what still runs, and removes all but the files that were sent. The token then means nothing. */
  release: Call<object>;
}

export type CallName = keyof Calls;
export type ArgsOf<Name extends CallName> = Calls[Name]['args'];
export interface Reply<Name extends CallName> {
  readonly answer: Calls[Name]['answer'];
  readonly body: Buffer;
}

/** A frame with no id is a heartbeat. */
export interface CallFrame {
  readonly id?: number;
  readonly name: CallName;
  readonly args: never;
}

export interface AnswerFrame {
  readonly id?: number;
  readonly answer?: unknown;
  readonly error?: { readonly message: string; readonly code: ErrorCode };
}

/** The lines by which the host's end of a new channel begins. Frames follow `ready`. */
export type Greeting =
  | { readonly say: 'ready'; readonly token: string; readonly hostname: string }
  | { readonly say: 'send'; readonly platform: string }
  | { readonly say: 'gone' }
  | { readonly say: 'unfit'; readonly why: string };

/** It sets a greeting apart from whatever a login script prints. */
export const GREETING_MARK = 'runhold-agent ';
export const PIECE_BYTES = 1024 * 1024;
export const HEARTBEAT_MS = 2000;
