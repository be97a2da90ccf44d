import { fstatSync } from 'node:fs';

/** Unlike `process.stdout.isTTY` it leaves a pipe blocking, and it loads Node's streams only for a device. */
export function isTerminal(fd: number): boolean {
  return fstatSync(fd).isCharacterDevice() && (require('node:tty') as typeof import('node:tty')).isatty(fd);
}
