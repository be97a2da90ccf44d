// test/system/abi holds these numbers to the headers of glibc and Linux.

/** What differs between the two architectures that the tuned path knows. */
interface Abi {
  readonly rtSigaction: number;
  readonly ioprioGet: number;
  readonly credentials: { readonly setgroups: number; readonly setgid: number; readonly setuid: number };
  /** The size of glibc's `ucontext_t`, rounded up. */
  readonly contextBytes: number;
  readonly contextMaskOffset: number;
  /** `struct epoll_event` is packed on x64 alone. */
  readonly epollDataOffset: number;
  /** The system call, and the request to it, that tell whether this thread has a shadow stack. */
  readonly shadowStackStatus: readonly [call: number, request: number];
}

export const ABIS: Readonly<Record<'x64' | 'arm64', Abi>> = {
  x64: {
    rtSigaction: 13,
    ioprioGet: 252,
    credentials: { setgroups: 116, setgid: 106, setuid: 105 },
    contextBytes: 1024,
    contextMaskOffset: 296,
    epollDataOffset: 4,
    shadowStackStatus: [158, 0x5005],
  },
  arm64: {
    rtSigaction: 134,
    ioprioGet: 31,
    credentials: { setgroups: 159, setgid: 144, setuid: 146 },
    contextBytes: 4608,
    contextMaskOffset: 40,
    epollDataOffset: 8,
    shadowStackStatus: [167, 74],
  },
};

export const KNOWN_ARCHITECTURE: boolean = process.arch in ABIS;
export const ABI: Abi = process.arch === 'arm64' ? ABIS.arm64 : ABIS.x64;

/** The members of `ucontext_t` that are at the same place on both. */
export const CONTEXT_OFFSETS = { uc_link: 8, 'uc_stack.ss_sp': 16, 'uc_stack.ss_size': 32 } as const;

/** Calls added since Linux 5.1 have one number everywhere. */
export const SYSCALL = { pidfdSendSignal: 424, pidfdOpen: 434, closeRange: 436 } as const;

export const O_PATH = 0o10000000;
export const TIOCGPTPEER = 0x5441;
