import { channelOver } from '../channel/channel.js';
import type { Driver } from './driver.js';

/** For the user's login shell. This form means the same to sh, csh and fish. */
const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** A terminal would alter the bytes, and a forwarding or a command in the user's configuration is for their logins. */
const FLAGS = ['-T', '-o', 'RemoteCommand=none', '-o', 'ClearAllForwardings=yes'];

/** The host is always there to be used, and ssh cannot tell one that is gone from one that is out of reach. */
export const ssh: Driver = {
  keepsFiles: true,
  address: ({ address }) => ({ engine: 'ssh', name: address }),
  open({ name }, words) {
    const [, destination = '', port] = /^ssh:\/\/(.*?)(?::(\d+))?$/.exec(name) ?? [];
    const place = [...(port ? ['-p', port] : []), '--', destination.replace(/[[\]]/g, '')];
    return channelOver('ssh', [...FLAGS, ...place, `exec ${words.map(quoted).join(' ')}`]);
  },
  whyGone: async () => undefined,
  giveBack: async () => {},
};
