// Zig carries Apple's and FreeBSD's C headers and compiles for both, so they can be consulted with neither machine.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratch } from '../../support/paths.js';

const ZIG = process.env.ZIG ?? 'zig';
const folder = scratch();
const cache = join(folder, 'cache');
let made = 0;

const COMMON =
  'fcntl grp poll pthread signal spawn stddef stdint stdlib sys/ioctl sys/resource sys/stat sys/wait termios unistd';
const HEADERS = {
  tuned: `${COMMON} linux/sched sys/epoll sys/prctl sys/socket sys/syscall ucontext`,
  linux: COMMON,
  darwin: `${COMMON} libproc mach/mach_time sys/acl sys/event sys/mount sys/sysctl`,
  freebsd: `sys/param ${COMMON} sys/sysctl sys/user`,
};

export const TARGETS = {
  linux: ['x86_64-linux-gnu', 'x86_64-linux-musl', 'aarch64-linux-musl', 'riscv64-linux-musl'],
  darwin: ['aarch64-macos', 'x86_64-macos'],
  freebsd: ['aarch64-freebsd', 'x86_64-freebsd'],
};

export const includes = (system: string) =>
  HEADERS[system]
    .split(' ')
    .map((name) => `#include <${name}.h>\n`)
    .join('');

function zig(...args: string[]) {
  const env = { ...process.env, ZIG_GLOBAL_CACHE_DIR: cache, ZIG_LOCAL_CACHE_DIR: cache };
  const { status, stdout, stderr, error } = spawnSync(ZIG, args, { encoding: 'utf8', env, cwd: folder });
  assert.equal(status, 0, error ? `these tests need Zig: ${error.message}` : stderr);
  return stdout;
}

/** Returns the path of the output, and throws the compiler's complaints. */
export function compile(target: string, source: string, extension = 'c', flags = ['-c']) {
  const stem = join(folder, String(made++));
  writeFileSync(`${stem}.${extension}`, source);
  zig('cc', '-target', target, '-D_GNU_SOURCE', '-O1', '-g0', ...flags, `${stem}.${extension}`, '-o', `${stem}.o`);
  return `${stem}.o`;
}

/** The bytes of a C initializer, as the target's compiler lays them out from the target's headers. */
export function layOut(system: string, target: string, type: string, initializer: string) {
  const source = `struct { char start[16]; unsigned long size; ${type} value; } sample = { "sample-starts", sizeof(${type}), ${initializer} };`;
  const object = readFileSync(compile(target, includes(system) + source));
  const start = object.indexOf('sample-starts') + 16;
  return object.subarray(start + 8, start + 8 + object.readUInt32LE(start));
}

/** Apple's list of what libSystem exports. */
export const libSystemSymbols = () =>
  new Set(
    readFileSync(
      resolve(folder, /lib_dir"? ?[:=] "(.*?)"/.exec(zig('env'))[1], 'libc/darwin/libSystem.tbd'),
      'utf8',
    ).match(/[\w$]+/g),
  );
