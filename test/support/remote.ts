import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from './paths.js';
import { isAlive } from './processes.js';
import { scratchRoot } from './recorded.js';
import { until } from './until.js';

export const ON = ['--on', 'ssh://builder'];

/** Stands in for ssh: it runs the command here, with only the variables of a login, and notes all that it is given. */
const standIn = (host: string) => `#!/bin/sh
cd '${host}'
printf '%s\\n' "$@" >> arguments
if [ -e down ]; then echo 'ssh: connect to host builder port 22: No route to host' >&2; exit 255; fi
for command; do :; done
echo 'Welcome to builder'
echo $$ > channel
mkfifo pipe.$$
exec 3<&0
tee -a received <&3 > pipe.$$ 2>/dev/null &
exec env -i HOME='${host}' PATH="$(cat path)" RUNHOLD_PORTABLE="$RUNHOLD_PORTABLE" $(cat variables) /bin/sh -c "$command" < pipe.$$ 3<&-
`;

/** A git repository and a root here, and a host that the CLI reaches as ssh://builder. */
export function remoteRig() {
  const local = scratchRoot();
  const host = scratch();
  const project = join(local.folder, 'project');
  const onHost = (name: string) => join(host, name);
  const write = (name: string, content: string | Buffer, mode = 0o644) => {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), content, { mode });
  };
  const git = (...args: string[]) => execFileSync('git', args, { cwd: project, stdio: 'ignore' });
  mkdirSync(project);
  git('init');
  mkdirSync(onHost('bin'));
  writeFileSync(onHost('bin/ssh'), standIn(host), { mode: 0o755 });
  writeFileSync(onHost('path'), `${dirname(process.execPath)}:/usr/bin:/bin`);
  writeFileSync(onHost('variables'), '');
  const PATH = `${onHost('bin')}:${process.env.PATH}`;
  const here = (options: any = {}) => ({ cwd: project, ...options, env: { PATH, ...options.env } });
  const base = onHost('.local/share/runhold/host');
  const loans = () => (existsSync(join(base, 'loans')) ? readdirSync(join(base, 'loans')) : []);
  const status = (id: string) => local.json(['status', id], here());

  return {
    ...local,
    project,
    base,
    PATH,
    onHost,
    write,
    git,
    loans,
    status,
    here,
    read: (name: string) => readFileSync(join(project, name), 'utf8'),
    runhold: (args: string[], options?) => local.runhold(args, here(options)),
    launch: (args: string[], options?) => local.launch(args, here(options)),
    run: (args: string[], options?) => local.runhold(['run', ...ON, ...args], here(options)),
    detach: (args: string[], options?) => local.detach([...ON, ...args], here(options)),
    /** The run's manifest on the host. */
    hostManifest: (id: string) =>
      JSON.parse(readFileSync(join(base, 'loans', loans()[0], 'runs', id, 'run.json'), 'utf8')),
    /** Shell text that waits, for at most a minute, until the test calls `signal` with that name. */
    awaits: (name: string) => `i=0; until [ -e ${onHost(name)} ] || [ $((i+=1)) -gt 1200 ]; do sleep 0.05; done`,
    signal: (name: string) => writeFileSync(onHost(name), ''),

    /** Breaks the channel, refuses new ones, and waits until the run says so. */
    async cut(id?: string) {
      writeFileSync(onHost('down'), '');
      await kill(Number(readFileSync(onHost('channel'), 'utf8')));
      if (id) await until('the loss of contact', () => local.manifest(id).remote.unreachableSince);
    },
    mend: () => rmSync(onHost('down')),
  };
}

export async function kill(pid: number) {
  process.kill(pid, 'SIGKILL');
  await until('its death', () => !isAlive(pid));
}
