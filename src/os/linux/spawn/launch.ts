import { checked } from '../../libc.js';
import type { Child, ChildListener, LaunchSpec } from '../../types.js';
import { launchWith } from '../../unix/launch/launch.js';
import type { Spawner } from '../../unix/launch/spawner.js';
import { cOpener } from '../../unix/tracked.js';
import { TIOCGPTPEER } from '../abi.js';
import { identify, reserveDescriptors } from '../proc/reserve.js';
import { PidfdChild } from './children.js';
import { PipeReader, PipeWriter } from './pipes.js';
import type { Marks } from './spawn.js';

const memfdCreate = cOpener('int memfd_create(const char *, unsigned int)');
const openPeer = cOpener('int ioctl(int, unsigned long, long)');
const MFD_CLOEXEC = 1;

export const tunedSpawner: Spawner = {
  start: (request, hooks) => new PidfdChild(request, hooks),
  seesEveryExit: true,
  identify,
  // Not by name, so that proc/holders.ts can tell this descriptor from one that a stranger opened.
  openSlave: (master, flags) => checked('opening the terminal', openPeer(master, TIOCGPTPEER, flags)),
  openLedger: () => checked('memfd_create', memfdCreate('runhold-ledger', MFD_CLOEXEC)),
  reader: (fd, stream, listener, isTerminal) => new PipeReader(fd, stream, listener, isTerminal),
  writer: (fd) => new PipeWriter(fd),
};

/** `beforeCollect` runs while the command is a zombie. */
export function launchChild(
  spec: LaunchSpec,
  listener: ChildListener,
  marks: Marks = {},
  beforeCollect?: () => void,
): Child {
  reserveDescriptors();
  const start: Spawner['start'] = (request, hooks) => new PidfdChild({ ...request, ...marks }, hooks);
  return launchWith({ ...tunedSpawner, start }, spec, listener, beforeCollect);
}
