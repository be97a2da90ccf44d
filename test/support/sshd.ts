import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const SSHD = '/usr/sbin/sshd';

export const HAS_SSHD = process.platform === 'linux' && existsSync(SSHD);

/**
 * The real ssh and sshd, with keys of their own and no port: ssh starts sshd as its proxy. Returns a PATH on which
 * `ssh` reaches this machine under any name, with runhold's folder there at `folder`/host.
 */
export function privateSshd(folder: string): string {
  const at = (name: string) => join(folder, name);
  // As root, Debian's sshd needs the empty folder that its service would make.
  if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  for (const key of ['id', 'host-key']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)]);
  const portable = process.env.RUNHOLD_PORTABLE ?? '';
  const variables = `PATH=${dirname(process.execPath)}:/usr/bin:/bin RUNHOLD_HOST_DIR=${at('host')} RUNHOLD_PORTABLE=${portable}`;
  const server = [
    `HostKey ${at('host-key')}`,
    `AuthorizedKeysFile ${at('id.pub')}`,
    'StrictModes no',
    'LogLevel QUIET',
  ];
  writeFileSync(at('sshd_config'), [...server, `SetEnv ${variables}`, ''].join('\n'));
  writeFileSync(at('known_hosts'), `* ${readFileSync(at('host-key.pub'), 'utf8')}`);
  const client = [`IdentityFile ${at('id')}`, 'IdentityAgent none', `UserKnownHostsFile ${at('known_hosts')}`];
  writeFileSync(at('ssh_config'), [...client, `ProxyCommand ${SSHD} -i -f ${at('sshd_config')}`, ''].join('\n'));
  mkdirSync(at('bin'));
  const ssh = execFileSync('sh', ['-c', 'command -v ssh'], { encoding: 'utf8' }).trim();
  writeFileSync(at('bin/ssh'), `#!/bin/sh\nexec ${ssh} -F ${at('ssh_config')} "$@"\n`, { mode: 0o755 });
  return `${at('bin')}:${process.env.PATH}`;
}
