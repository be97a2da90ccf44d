// The numbers behind the POSIX calls that runhold makes. test/system/abi holds each to the system's own headers.
import type { Layout } from './layout.js';

const EVERYWHERE = {
  F_GETFD: 1,
  F_SETFD: 2,
  F_GETFL: 3,
  F_SETFL: 4,
  FD_CLOEXEC: 1,
  WNOHANG: 1,
  CLD_DUMPED: 3,
  CLD_STOPPED: 5,
};
const BSD = { ...EVERYWHERE, SIG_SETMASK: 3, ICANON: 0x100, TIOCSCTTY: 0x20007461, TIOCSWINSZ: 0x80087467 };

type Varying = 'F_DUPFD_CLOEXEC' | 'O_CLOEXEC' | 'P_ALL' | 'P_PID' | 'WEXITED' | 'WSTOPPED' | 'WNOWAIT';

interface UnixAbi {
  readonly constants: Readonly<Record<keyof typeof BSD | Varying, number>>;
  readonly siginfo: Layout<'si_code' | 'si_pid' | 'si_status'>;
  readonly termios: Layout<'c_lflag'>;
}

export const UNIX_ABIS = {
  linux: {
    constants: {
      ...EVERYWHERE,
      SIG_SETMASK: 2,
      ICANON: process.arch === 'ppc64' ? BSD.ICANON : 2,
      TIOCSCTTY: 0x540e,
      TIOCSWINSZ: process.arch === 'ppc64' ? BSD.TIOCSWINSZ : 0x5414,
      F_DUPFD_CLOEXEC: 1030,
      O_CLOEXEC: 0x80000,
      P_ALL: 0,
      P_PID: 1,
      WEXITED: 4,
      WSTOPPED: 2,
      WNOWAIT: 0x1000000,
    },
    siginfo: { size: 128, fields: { si_code: [8, 4], si_pid: [16, 4], si_status: [24, 4] } },
    termios: { size: 60, fields: { c_lflag: [12, 4] } },
  },
  darwin: {
    constants: {
      ...BSD,
      F_DUPFD_CLOEXEC: 67,
      O_CLOEXEC: 0x1000000,
      P_ALL: 0,
      P_PID: 1,
      WEXITED: 4,
      WSTOPPED: 8,
      WNOWAIT: 0x20,
    },
    siginfo: { size: 104, fields: { si_code: [8, 4], si_pid: [12, 4], si_status: [20, 4] } },
    termios: { size: 72, fields: { c_lflag: [24, 8] } },
  },
  freebsd: {
    constants: {
      ...BSD,
      F_DUPFD_CLOEXEC: 17,
      O_CLOEXEC: 0x100000,
      P_ALL: 7,
      P_PID: 0,
      WEXITED: 16,
      WSTOPPED: 2,
      WNOWAIT: 8,
    },
    siginfo: { size: 80, fields: { si_code: [8, 4], si_pid: [12, 4], si_status: [20, 4] } },
    termios: { size: 44, fields: { c_lflag: [12, 4] } },
  },
} satisfies Partial<Record<NodeJS.Platform, UnixAbi>>;

/** Any other system gets Linux's numbers and never uses them, since runhold refuses to launch there. */
export const {
  constants: C,
  siginfo: SIGINFO,
  termios: TERMIOS,
}: UnixAbi = UNIX_ABIS[process.platform as keyof typeof UNIX_ABIS] ?? UNIX_ABIS.linux;
