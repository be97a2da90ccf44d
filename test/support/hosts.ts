import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { remoteRig } from './remote.js';
import { until } from './until.js';

export const BOTH = ['--on', 'ssh://a', '--on', 'ssh://b'];

/** A repository and a root here, and two hosts, ssh://a and ssh://b. Each sets $HOST, and $SEEN to a file that both share. */
export function twoHosts() {
  const [a, b] = [remoteRig(), remoteRig()];
  const bin = join(a.folder, 'bin');
  const seen = join(a.folder, 'seen');
  mkdirSync(bin);
  const route = `#!/bin/sh\ncase "$*" in *' -- b exec '*) exec ${b.onHost('bin/ssh')} "$@";; esac\nexec ${a.onHost('bin/ssh')} "$@"\n`;
  writeFileSync(join(bin, 'ssh'), route, { mode: 0o755 });
  for (const [name, host] of Object.entries({ a, b }))
    writeFileSync(host.onHost('variables'), `HOST=${name} SEEN=${seen}`);
  const env = { PATH: `${bin}:${process.env.PATH}`, CI: '', GITHUB_ACTIONS: '' };
  const within = (options: any = {}) => ({ ...options, env: { ...env, ...options.env } });
  const lines = () => (existsSync(seen) ? readFileSync(seen, 'utf8').split('\n').slice(0, -1).sort() : []);
  return {
    ...a,
    a,
    b,
    env,
    /** What the commands have written to $SEEN, sorted. */
    seen: lines,
    untilSeen: (count: number) => until(`${count} starts`, () => lines().length >= count),
    runhold: (args: string[], options?) => a.runhold(args, within(options)),
    launch: (args: string[], options?) => a.launch(args, within(options)),
    loans: () => [...a.loans(), ...b.loans()],
    channelsTo: (host) => readFileSync(host.onHost('arguments'), 'utf8').match(/^-T$/gm)?.length,
    /** The pid of the supervisor of that run on that host. */
    supervisorOn: (host, id: string): number => host.hostManifest(id).supervisor.pid,
  };
}
