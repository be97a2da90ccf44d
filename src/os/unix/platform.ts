import { once } from '../../base/once.js';
import { exitNow } from '../libc.js';
import type { Platform } from '../types.js';
import { noteBlockingStdio } from './descriptors.js';
import { posixCommands } from './launch/commands.js';

/** What a Unix system has to supply for itself. `files` is a function, so that it is loaded at its first use. */
export type UnixParts = Omit<Platform, 'files' | 'channels' | 'commands' | 'exitNow' | 'noteBlockingStdio'> & {
  files(): Platform['files'];
};

/** Adds what every Unix does alike. */
export function unixPlatform({ files, ...parts }: UnixParts): Platform {
  const channels = once(() =>
    (require('./files/channels.js') as typeof import('./files/channels.js')).fifoChannels(parts.randomHex),
  );
  return {
    ...parts,
    commands: posixCommands,
    exitNow,
    noteBlockingStdio,
    get files() {
      return files();
    },
    get channels() {
      return channels();
    },
  };
}
