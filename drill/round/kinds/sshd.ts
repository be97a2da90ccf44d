// A real sshd, on the loopback of the round's own network namespace, with an account that only the round has.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { type Arena, mountTmpfs } from '../arena.js';

const PORT = 2222;
export const SSH_ADDRESS = `ssh://drill@127.0.0.1:${PORT}`;
/** In the arena: where runhold keeps its things on that host. */
export const HOST_FOLDER = 'far-host';

export interface Sshd {
  readonly listening: Promise<unknown>;
  stop(): void;
}

/** ssh finds its settings by the account's home, and not by HOME. */
function addAccount({ uid, folder }: Arena): void {
  const file = join(folder, 'passwd');
  writeFileSync(file, `drill:*:${uid}:${uid}::${folder}:/bin/sh\n${readFileSync('/etc/passwd', 'utf8')}`);
  execFileSync('mount', ['--no-mtab', '--bind', file, '/etc/passwd']);
}

export function startSshd(arena: Arena): Sshd {
  const { folder, uid } = arena;
  const at = (name: string): string => join(folder, '.ssh', name);
  execFileSync('ip', ['link', 'set', 'lo', 'up']);
  addAccount(arena);
  // As root, sshd needs an empty folder here.
  mountTmpfs('/run', 'mode=755');
  mkdirSync('/run/sshd');
  mkdirSync(at(''));
  for (const key of ['id_ed25519', 'host'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)]);
  writeFileSync(at('known_hosts'), `* ${readFileSync(at('host.pub'), 'utf8')}`);
  const settings = [
    `ListenAddress 127.0.0.1:${PORT}`,
    `HostKey ${at('host')}`,
    `AuthorizedKeysFile ${at('id_ed25519.pub')}`,
    // The default costs a tenth of a second for each connection.
    'KexAlgorithms curve25519-sha256',
    'MaxStartups 100',
    'StrictModes no',
    'PidFile none',
    `SetEnv PATH=${dirname(arena.cli)}:${dirname(process.execPath)}:/usr/bin:/bin RUNHOLD_HOST_DIR=${join(folder, HOST_FOLDER)}`,
  ];
  writeFileSync(at('sshd_config'), `${settings.join('\n')}\n`);
  execFileSync('chown', ['-R', `${uid}:${uid}`, at('')]);
  // libfaketime needs calls that sshd's sandbox forbids.
  const words = ['-u', 'LD_PRELOAD', '/usr/sbin/sshd', '-D', '-e', '-f', at('sshd_config')];
  const server = arena.spawn('env', words, ['ignore', 'ignore', 'pipe']);
  const listening = new Promise((resolve, reject) => {
    let said = '';
    (server.stderr as Readable).on('data', (text) => {
      said += text;
      if (said.includes('Server listening')) resolve(undefined);
    });
    server.on('close', () => reject(new Error(`sshd did not start: ${said}`)));
  });
  return { listening, stop: () => void server.kill() };
}
