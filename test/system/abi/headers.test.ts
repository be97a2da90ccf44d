// Has a C compiler hold runhold's constants, structures and prototypes to each system's own headers.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as darwin from '../../../src/os/darwin/abi.js';
import { statfsSymbol } from '../../../src/os/darwin/files.js';
import * as freebsd from '../../../src/os/freebsd/table.js';
import * as tuned from '../../../src/os/linux/abi.js';
import { PASSING } from '../../../src/os/linux/detach/passing.js';
import { LINUX_LOCKS } from '../../../src/os/linux/files.js';
import { WAITING_CALLS } from '../../../src/os/linux/waiting/calls.js';
import { SPAWN_FLAGS } from '../../../src/os/portable/spawn/posix-spawn.js';
import { UNIX_ABIS } from '../../../src/os/unix/abi.js';
import { POLL } from '../../../src/os/unix/descriptors.js';
import { rusageLayout } from '../../../src/os/unix/launch/wait.js';
import { REPO } from '../../support/paths.js';
import { compile, includes, libSystemSymbols, TARGETS } from './compiler.js';

const OWN = {
  linux: { C: LINUX_LOCKS.constants, STRUCTS: { flock: LINUX_LOCKS.flock } },
  darwin: {
    C: { ...darwin.C, ...darwin.DARWIN_LOCKS.constants },
    STRUCTS: { ...darwin.STRUCTS, flock: darwin.DARWIN_LOCKS.flock },
  },
  freebsd,
};

/** What the source takes to be the same everywhere, and keeps beside its one use. */
const ASSUMED = `
  static_assert(TCSANOW == 0 && SIGTTOU == 22 && RUSAGE_SELF == 0);
  static_assert(sizeof(struct termios) <= 256 && sizeof(sigset_t) <= 128);
  static_assert(sizeof(posix_spawnattr_t) <= 512 && sizeof(posix_spawn_file_actions_t) <= 512);
  static_assert(CLD_EXITED < CLD_DUMPED && CLD_KILLED < CLD_DUMPED);
  static_assert(sizeof(struct pollfd) == 8 && offsetof(struct pollfd, events) == 4 && offsetof(struct pollfd, revents) == 6);
  static_assert(sizeof(struct winsize) == 8 && offsetof(struct winsize, ws_row) == 0 && offsetof(struct winsize, ws_col) == 2);
  static_assert(__builtin_constant_p((long) SIG_IGN) && (__builtin_constant_p((long) SIG_IGN) ? (long) SIG_IGN : 0) == 1);
  static_assert((__builtin_constant_p((long) SIG_DFL) ? (long) SIG_DFL : 1) == 0);
`;

const holdsConstants = (constants) =>
  Object.entries(constants).map(([name, value]) => `static_assert((long) (${name}) == ${value}L, "${name}");`);

const holdsLayout = (type: string, { size, fields }) => [
  `static_assert(sizeof(${type}) == ${size});`,
  ...Object.entries<number[]>(fields).map(
    ([name, [offset, bytes]]) =>
      `static_assert(offsetof(${type}, ${name}) == ${offset} && sizeof(((${type} *) 0)->${name}) == ${bytes});`,
  ),
];

/** Every prototype that the system's code hands to koffi. */
function prototypesFor(system: string) {
  const others = ['linux', 'windows', 'darwin', 'freebsd'].filter((name) => name === 'linux' || name !== system);
  const isUsed = (file) => file.endsWith('.ts') && !others.some((name) => file.includes(name));
  const neverCalled = { linux: ['sysctl', 'sysctlbyname'], darwin: ['pipe2', 'dup3'], freebsd: [] }[system];
  return readdirSync(join(REPO, 'src/os'), { recursive: true })
    .filter(isUsed)
    .flatMap((file) => [
      ...readFileSync(join(REPO, 'src/os', file), 'utf8').matchAll(
        /(?:cFunction|cOpener|cVariadic|nativeFunction)\(\s*'([^']+?) (\w+)\(([^']*)\)'/g,
      ),
    ])
    .map(([, result, name, parameters]) => ({ result, name, parameters }))
    .filter(({ name }) => !neverCalled.includes(name));
}

// A call is right if it is variadic exactly when the function is, and each argument fills as much of its register.
const FITS = `
  template <class T> constexpr int width = sizeof(T);
  template <> constexpr int width<void> = 0;
  template <class R, class... A, class S, class... B> constexpr bool fits(R (*)(A...), S (*)(B...)) {
    return width<R> == width<S> && ((width<A> >= width<B>) && ...);
  }
  template <class R, class... A, class S, class... B> constexpr bool fits(R (*)(A..., ...), S (*)(B..., ...)) {
    return width<R> == width<S> && ((width<A> >= width<B>) && ...);
  }
`;
const holdsPrototype = ({ result, name, parameters }) =>
  `static_assert(fits((${result} (*)(${parameters})) nullptr, ${name}), "${name}");`;

const check = (system: string, target: string, lines: string[]) =>
  compile(target, [includes(system), FITS, ...lines].join('\n'), 'cpp', ['-c', '-std=gnu++17', '-nostdinc++']);

for (const [system, targets] of Object.entries(TARGETS)) {
  for (const target of targets) {
    test(`${target} has the constants, structures and functions that runhold takes it to have`, () => {
      const prototypes = prototypesFor(system);
      assert.ok(prototypes.length > 20);
      check(system, target, [
        ASSUMED,
        ...holdsConstants({ ...POLL, ...UNIX_ABIS[system].constants, ...OWN[system].C, ...SPAWN_FLAGS[system] }),
        ...holdsLayout('siginfo_t', UNIX_ABIS[system].siginfo),
        ...holdsLayout('struct termios', UNIX_ABIS[system].termios),
        // musl keeps room after the members that the kernel fills.
        ...holdsLayout('struct rusage', rusageLayout(system === 'darwin' ? 4 : 8)).slice(Number(/musl/.test(target))),
        ...Object.entries(OWN[system].STRUCTS).flatMap(([name, layout]) => holdsLayout(`struct ${name}`, layout)),
        ...prototypes.map(holdsPrototype),
      ]);
    });
  }
}

for (const [arch, target] of Object.entries({ x64: 'x86_64-linux-gnu', arm64: 'aarch64-linux-gnu' })) {
  test(`${target} has the contexts and system calls that the tuned path takes it to have`, () => {
    const abi = tuned.ABIS[arch];
    const [statusCall, statusRequest] =
      arch === 'x64' ? ['arch_prctl', 'ARCH_SHSTK_STATUS'] : ['prctl', 'PR_GET_SHADOW_STACK_STATUS'];
    const members = Object.entries({ ...tuned.CONTEXT_OFFSETS, uc_sigmask: abi.contextMaskOffset });
    const calls = Object.entries({
      ...tuned.SYSCALL,
      ...abi.credentials,
      rtSigaction: abi.rtSigaction,
      ioprioGet: abi.ioprioGet,
    });
    const inC = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    check('tuned', target, [
      arch === 'x64' ? '#include <asm/prctl.h>' : '',
      `static_assert(sizeof(ucontext_t) <= ${abi.contextBytes} && ${abi.contextBytes} % alignof(ucontext_t) == 0);`,
      ...holdsConstants({
        ...PASSING,
        ...Object.fromEntries(members.map(([name, offset]) => [`offsetof(ucontext_t, ${name})`, offset])),
        ...Object.fromEntries(calls.map(([name, number]) => [`__NR_${inC(name)}`, number])),
        ...Object.fromEntries(Object.entries(WAITING_CALLS[arch]).map(([name, number]) => [`__NR_${name}`, number])),
        'offsetof(struct epoll_event, data)': abi.epollDataOffset,
        [`__NR_${statusCall}`]: abi.shadowStackStatus[0],
        [statusRequest]: abi.shadowStackStatus[1],
        O_PATH: tuned.O_PATH,
        TIOCGPTPEER: tuned.TIOCGPTPEER,
      }),
    ]);
  });
}

test('a wrong constant, offset or prototype does not get past the compiler', () => {
  const wrong = [
    holdsConstants({ F_OFD_SETLK: LINUX_LOCKS.constants.F_OFD_SETLK }),
    holdsLayout('struct flock', { ...LINUX_LOCKS.flock, size: 24 }),
    [holdsPrototype({ result: 'int', name: 'fcntl', parameters: 'int, int, long' })],
    [holdsPrototype({ result: 'int', name: 'proc_pidinfo', parameters: 'int, int, int, void *, int' })],
  ];
  for (const lines of wrong)
    assert.throws(() => check('darwin', 'aarch64-macos', lines), /static assertion|no matching/);
});

for (const [arch, target] of Object.entries({ arm64: 'aarch64-macos', x64: 'x86_64-macos' })) {
  test(`on ${target}, each function is exported under the name that C would link to`, () => {
    const names = prototypesFor('darwin').map(({ name }) => name);
    const source = `${includes('darwin')} void *used[] = { ${[...names, 'statfs'].join(', ')} };`;
    const linked = readFileSync(compile(target, source, 'c', ['-S']), 'utf8').match(/(?<=\.quad\s+"?_)[\w$]+/g);
    assert.deepEqual(linked, [...names, statfsSymbol(arch)]);
    const exported = libSystemSymbols();
    assert.deepEqual(
      linked.filter((name) => !exported.has(`_${name}`)),
      [],
    );
  });
}
