import { constants } from 'node:fs';
import { cFunction, checked, cVariadic } from '../../libc.js';
import type { TerminalSize } from '../../types.js';
import { C, TERMIOS } from '../abi.js';
import { isReadable, setInheritable } from '../descriptors.js';
import { readField } from '../layout.js';
import { close, cOpener } from '../tracked.js';
import type { Spawner } from './spawner.js';

const openMaster = cOpener('int posix_openpt(int)');
const grantpt = cFunction('int grantpt(int)');
const unlockpt = cFunction('int unlockpt(int)');
const tcgetattr = cFunction('int tcgetattr(int, void *)');
const ioctl = cVariadic('int ioctl(int, unsigned long, ...)', 'void *');

const FLAGS = constants.O_RDWR | constants.O_NOCTTY | C.O_CLOEXEC;

export function resizeTerminal(fd: number, { cols, rows }: TerminalSize): void {
  checked('resizing the terminal', ioctl(fd, C.TIOCSWINSZ, Uint16Array.of(rows, cols, 0, 0)));
}

/** Whether the kernel holds what is typed until the end of a line. */
export function readsByLines(fd: number): boolean {
  const modes = Buffer.alloc(TERMIOS.size);
  return tcgetattr(fd, modes) === 0 && (readField(modes, TERMIOS.fields.c_lflag) & C.ICANON) !== 0;
}

/** Only the command's end shows that. False if it cannot be opened, as when the command has made it exclusive. */
export function hasUnreadInput(spawner: Spawner, master: number): boolean {
  let slave: number;
  try {
    slave = spawner.openSlave(master, FLAGS);
  } catch {
    return false;
  }
  const isUnread = isReadable(slave);
  close(slave);
  return isUnread;
}

export function openTerminal(spawner: Spawner, size: TerminalSize): { master: number; slave: number } {
  const master = checked('posix_openpt', openMaster(FLAGS));
  let slave: number | undefined;
  try {
    setInheritable(master, false);
    checked('grantpt', grantpt(master));
    checked('unlockpt', unlockpt(master));
    slave = spawner.openSlave(master, FLAGS);
    // macOS forgets a size that is set before the other end is open.
    resizeTerminal(slave, size);
    return { master, slave };
  } catch (error) {
    close(master);
    if (slave !== undefined) close(slave);
    throw error;
  }
}
