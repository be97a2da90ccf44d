// The workers as SSH hosts, which the laptop reaches as ssh://n1 and ssh://n2 with keys made for this lab.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../test/support/until.js';
import { must, needPackages } from '../support/fetch.js';
import { Network } from './network.js';

const CLIENT = `
IdentityFile KEYS/user
IdentityAgent none
UserKnownHostsFile KEYS/known_hosts
BatchMode yes
ConnectTimeout 4
ServerAliveInterval 1
ServerAliveCountMax 4`;

export function sshNetwork(): { network: Network; start(): Promise<void> } {
  needPackages('openssh-server', 'openssh-client');
  const network: Network = new Network({
    async boot(worker) {
      const settings = [
        `HostKey ${folder}/host`,
        'AuthorizedKeysFile /root/authorized',
        `SetEnv PATH=${worker.env.PATH}`,
      ];
      const config = network.write('sshd_config', [...settings, 'PasswordAuthentication no', ''].join('\n'));
      await worker.sh(`mkdir /run/sshd; cp ${folder}/user.pub /root/authorized`);
      worker.daemon('sshd', ['/usr/sbin/sshd', '-D', '-e', '-f', config]);
      await until('sshd', async () => (await worker.sh('ss -Hltn sport 22')) !== '');
    },
  });
  const { folder, laptop } = network;

  async function start(): Promise<void> {
    for (const key of ['user', 'host']) must('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, key)]);
    network.write('known_hosts', `n1,n2 ${readFileSync(join(folder, 'host.pub'), 'utf8')}`);
    await network.startHub();
    await network.restore();
    await laptop.sh(
      `mkdir /root/.ssh; cp ${network.write('ssh_config', CLIENT.replaceAll('KEYS', folder))} /root/.ssh/config`,
    );
  }
  return { network, start };
}
