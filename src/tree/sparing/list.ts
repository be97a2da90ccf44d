// The daemons that one run may start and others then share, and how each is recognised.
import { basename } from 'node:path';

/** How a listed program differs from the usual daemon, which starts a session of its own and may run anything. */
export interface Traits {
  /**
   * What shows that it runs as a daemon, short of a session of its own. `group`: it leads a process group.
   * `arguments`: the entry's words alone, as it never detaches. `opened`: it was opened and not waited for.
   */
  readonly shownBy?: 'group' | 'arguments' | 'opened';
  /** The daemon's children never detach, so no orphan in the tree is spared on its account. */
  readonly leavesNoOrphans?: true;
  /** The variable that it sets for all it starts, with its pid as the first group. */
  readonly marks?: RegExp;
  /** Matches the program in another role. It is given the name, a newline, and the command line. */
  readonly unless?: RegExp;
}

const AGENT: Traits = { leavesNoOrphans: true };
const CONTAINER_HELPER: Traits = { shownBy: 'group', leavesNoOrphans: true };
const BUILD_SERVER: Traits = { shownBy: 'arguments' };
const SCREEN: Traits = { marks: /^STY=(\d+)\./ };
/** A test gives its browser a profile or a way to drive it. `type` and `contentproc` are a browser's own children. */
const BROWSER: Traits = {
  shownBy: 'opened',
  unless:
    / --?(headless|screenshot|remote-debugging-\w+|enable-automation|test-type|marionette|juggler-pipe|start-debugger-server|user-data-dir|temp-profile|profile|type|contentproc)([= ]|$)/,
};

const DAEMONS = new Map<string, Traits>([
  ['tmux', { marks: /^TMUX=.*,(\d+),-?\d+$/, unless: /^tmux: client\n/ }],
  ['screen', SCREEN],
  ['SCREEN', SCREEN],
  ['ssh [mux]', AGENT],
  ['ssh-agent', AGENT],
  ['gpg-agent', AGENT],
  ['dirmngr', AGENT],
  ['keyboxd', AGENT],
  ['git maintenance', AGENT],
  ['git gc', AGENT],
  ['git fsmonitor--daemon', AGENT],
  ['git credential-cache--daemon', { ...BUILD_SERVER, ...AGENT }],

  ['java org.gradle.launcher.daemon.bootstrap.GradleDaemon', {}],
  ['java org.mvndaemon.mvnd.common.MavenDaemon', BUILD_SERVER],
  ['java org.jetbrains.kotlin.daemon.KotlinCompileDaemon', BUILD_SERVER],
  ['dotnet MSBuild.dll /nodemode:1 /nodeReuse:true', BUILD_SERVER],
  ['MSBuild /nodemode:1 /nodeReuse:true', BUILD_SERVER],
  ['dotnet VBCSCompiler.dll', BUILD_SERVER],
  ['VBCSCompiler', BUILD_SERVER],
  ['dotnet rzc.dll server', BUILD_SERVER],
  ['mspdbsrv', { ...BUILD_SERVER, ...AGENT }],
  ['bazel', { unless: /\n\S*bazel( --\S+)* [a-z]/ }],
  ['sccache', {}],
  ['node daemon/server/start.js', {}],
  ['turbo daemon', AGENT],
  ['watchman', {}],
  ['adb fork-server', AGENT],
  ['PM2 God', {}],

  ['eslint_d', AGENT],
  ['prettierd', AGENT],
  ['biome __run_server', AGENT],
  ['rubocop --server', AGENT],
  ['dmypy', AGENT],
  ['emacs --daemon', {}],

  ['firefox', BROWSER],
  ['firefox-bin', BROWSER],
  ['firefox-esr', BROWSER],
  ['chrome', BROWSER],
  ['chromium', BROWSER],
  ['chromium-browser', BROWSER],
  ['msedge', BROWSER],
  ['brave', BROWSER],
  ['opera', BROWSER],
  ['vivaldi-bin', BROWSER],

  ['conmon', CONTAINER_HELPER],
  ['catatonit -P', CONTAINER_HELPER],
  ['podman pause', CONTAINER_HELPER],
  ['slirp4netns', CONTAINER_HELPER],
  ['pasta', CONTAINER_HELPER],
  ['pasta.avx2', CONTAINER_HELPER],
  ['rootlessport', CONTAINER_HELPER],
  ['aardvark-dns', CONTAINER_HELPER],
]);

/** Daemons that one run may start and others then share. An entry is a program, then words among its arguments. */
export const DEFAULT_SPARE: readonly string[] = Object.freeze([...DAEMONS.keys()]);

export const traitsOf = (entry: string): Traits => DAEMONS.get(entry) ?? {};

/** Of `NAME=value` entries, those by which tmux and screen mark what they start. */
export const multiplexerMarks = (env: readonly string[]): string[] => env.filter((entry) => /^(TMUX|STY)=/.test(entry));

/** Daemons rename themselves: `tmux: server`, `ssh: /path [mux]`, `bazel(workspace)`. */
function programOf(title: string): string {
  return /^[^\s:(]*/.exec(title)?.[0] ?? '';
}

const endsWithParts = (path: string, parts: string): boolean =>
  path.replaceAll('\\', '/').endsWith(`/${parts.replaceAll('\\', '/').replace(/^\.\//, '')}`);

export const programIn = (entry: string): string => basename(entry.trim().split(/\s/, 1)[0] ?? '');

/** What an entry may call the program of a process. */
export function namesOf(name: string, [argv0 = '']: readonly string[]): string[] {
  return [name, programOf(name), basename(argv0), basename(programOf(argv0))];
}

export function matchesEntry(entry: string, name: string, commandLine: readonly string[]): boolean {
  if (!namesOf(name, commandLine).includes(programIn(entry))) return false;
  const wanted = entry.trim().split(/\s+/).slice(1);
  const [argv0 = '', script = ''] = commandLine;
  const words = [name, ...commandLine].flatMap((argument) => argument.split(' '));
  const { unless } = traitsOf(entry);
  // A process that is exiting shows no arguments, and so not its role.
  if (unless && (argv0 === '' || unless.test(`${name}\n${commandLine.join(' ')}`))) return false;
  // A bare word such as `gc` could end any path, so it stands for a file only in the place of a script.
  const pathsFor = (word: string): readonly string[] => (/[./\\]/.test(word) ? words : [script]);
  return wanted.every((word) => words.includes(word) || pathsFor(word).some((path) => endsWithParts(path, word)));
}

/** The command's own pid, and its session when that is the host's and not its own. */
export interface CommandSession {
  readonly leaderPid: number | undefined;
  readonly hostSession: { readonly sessionId: number; readonly groupId: number } | undefined;
}
