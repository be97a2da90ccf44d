// The supervisor's side of `restart`. It alone has all that its command was started with, and the disk gets no secret.
import { appendPrivate, createDirectory } from '../../os/files/private.js';
import type { Channel } from '../../os/files/types.js';
import { hostVariables, type Variable } from '../../os/host/own-start.js';
import { platform } from '../../os/platform.js';
import { runFile } from '../../store/root/layout.js';
import { readOrigin } from '../../store/run/local.js';
import type { CommandSpec } from '../launcher/command-plan.js';
import type { RunRequest } from '../launcher/request.js';
import { linesFrom } from './input.js';
import type { Recording } from './recording.js';

/** How a command was started. */
export interface Start extends Pick<RunRequest, 'secretEnv' | 'notSecret' | 'owner'> {
  readonly spec: CommandSpec;
  /** Those that it inherited. */
  readonly variables?: readonly Variable[];
}

/** local/restart.json, for when the supervisor has gone. */
export interface StoredStart extends Partial<Start> {
  /** The overrides that are left out of `spec`, since they may hold secrets. Of a session's command, all are. */
  readonly withheld: readonly string[];
  /** The names of the inherited variables. */
  readonly inherited: readonly string[];
  /** Why there is no `spec`. */
  readonly obstacle?: 'input' | 'secret';
}

/** A number, a word or a very short text. Any other value may be a secret that no guess has found. */
const SETTING = /^(?:.{0,7}|[a-z]{0,12}|[\d.]{0,12})$/;

/** What may go to the disk of how a command was started. */
export function storable({ secrets }: Recording, { spec, variables = [], ...rest }: Start): StoredStart {
  const isClean = (value: unknown): boolean => secrets.stringify(value) === JSON.stringify(value);
  const overrides = Object.entries(spec.options.env ?? {});
  const sent = Object.entries(spec.remote?.env ?? {});
  // With its name, since a plain word is a secret only where it stands as a password.
  const withheld = [...overrides, ...sent].flatMap(([name, value]) =>
    !spec.session && SETTING.test(value ?? '') && isClean([value, `${name}=${value}`]) ? [] : name,
  );
  const env = Object.fromEntries(overrides.filter(([name]) => !withheld.includes(name)));
  const remote = spec.remote && {
    ...spec.remote,
    env: Object.fromEntries(sent.map(([name, value]) => [name, withheld.includes(name) ? '' : value])),
  };
  const clean = { ...spec, options: { ...spec.options, env }, remote };
  const names = { withheld, inherited: variables.map(([name]) => name) };
  if (spec.inputBase64 !== undefined) return { ...names, obstacle: 'input' };
  return isClean(clean) ? { ...names, ...rest, spec: clean } : { ...names, obstacle: 'secret' };
}

/** For a named command: stores what may be stored, and tells the whole to any caller until the run ends. */
export function offerRestart(recording: Recording): (() => void) | undefined {
  const { run, request } = recording;
  if (request.birth.kind !== 'command' || readOrigin(run)?.name === undefined) return undefined;
  const { secretEnv, notSecret, owner } = request;
  // One that has taken up a remote run knows no more than the disk does.
  const start: Start | null = request.earlier
    ? null
    : { spec: request.spec as CommandSpec, variables: hostVariables(), secretEnv, notSecret, owner };
  async function serve(channel: Channel): Promise<void> {
    for await (const _ of linesFrom(channel)) channel.outgoing.write(`${JSON.stringify(start)}\n`);
    channel.close();
  }
  try {
    const folder = runFile(run, 'control');
    createDirectory(folder);
    if (start) appendPrivate(runFile(run, 'restart'), `${JSON.stringify(storable(recording, start))}\n`);
    return platform.channels.listen(folder, (channel) => void serve(channel));
  } catch {
    // The run matters more than its restart, which is then refused.
    return undefined;
  }
}
