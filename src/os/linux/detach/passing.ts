// Open files sent over a Unix socket, as in unix(7). A file keeps its locks on the way, even if the sender dies.
import { cFunction, checked, lastErrno } from '../../libc.js';
import { Block } from '../spawn/contexts.js';

const sendmsg = cFunction('long sendmsg(int, void *, int)');
const recvmsg = cFunction('long recvmsg(int, void *, int)');
const setsockopt = cFunction('int setsockopt(int, int, int, void *, unsigned int)');

/** test/system/abi holds these to the headers. */
export const PASSING = {
  SOL_SOCKET: 1,
  SO_PASSCRED: 16,
  SCM_RIGHTS: 1,
  SCM_CREDENTIALS: 2,
  MSG_NOSIGNAL: 0x4000,
  MSG_CMSG_CLOEXEC: 0x40000000,
  'offsetof(struct msghdr, msg_iov)': 16,
  'offsetof(struct msghdr, msg_iovlen)': 24,
  'offsetof(struct msghdr, msg_control)': 32,
  'offsetof(struct msghdr, msg_controllen)': 40,
  'offsetof(struct cmsghdr, cmsg_level)': 8,
  'offsetof(struct cmsghdr, cmsg_type)': 12,
  'sizeof(struct cmsghdr)': 16,
} as const;

// One block has the `msghdr`, an `iovec`, the one byte that the files must travel with, and the control messages.
const [VECTOR, BYTE, CONTROL] = [64, 80, 88];
const HEADER = PASSING['sizeof(struct cmsghdr)'];
// Each control message holds three integers: the files, or the sender's pid, uid and gid.
const [LENGTH, SPACE] = [HEADER + 12, HEADER + 16];

export type Three = readonly [number, number, number];

function envelope(controlMessages: number): Block {
  const block = new Block(CONTROL + controlMessages * SPACE);
  block.setWord(PASSING['offsetof(struct msghdr, msg_iov)'], block.address + VECTOR);
  block.setWord(PASSING['offsetof(struct msghdr, msg_iovlen)'], 1);
  block.setWord(PASSING['offsetof(struct msghdr, msg_control)'], block.address + CONTROL);
  block.setWord(PASSING['offsetof(struct msghdr, msg_controllen)'], controlMessages * SPACE);
  block.setWord(VECTOR, block.address + BYTE);
  block.setWord(VECTOR + 8, 1);
  return block;
}

/** Has the kernel tell whoever receives on this socket who the sender is. */
export function nameSenders(socket: number): void {
  checked('setsockopt', setsockopt(socket, PASSING.SOL_SOCKET, PASSING.SO_PASSCRED, Int32Array.of(1), 4));
}

/** Says whether they were sent. */
export function sendFiles(socket: number, files: Three): boolean {
  const block = envelope(1);
  const { bytes } = block;
  block.setWord(CONTROL, LENGTH);
  bytes.writeInt32LE(PASSING.SOL_SOCKET, CONTROL + PASSING['offsetof(struct cmsghdr, cmsg_level)']);
  bytes.writeInt32LE(PASSING.SCM_RIGHTS, CONTROL + PASSING['offsetof(struct cmsghdr, cmsg_type)']);
  for (const [index, fd] of files.entries()) bytes.writeInt32LE(fd, CONTROL + HEADER + index * 4);
  return sendmsg(socket, bytes, PASSING.MSG_NOSIGNAL) === 1;
}

function controlOfType(bytes: Buffer, type: number): Three | undefined {
  const start = [CONTROL, CONTROL + SPACE].find(
    (at) =>
      bytes.readUInt32LE(at) === LENGTH &&
      bytes.readInt32LE(at + PASSING['offsetof(struct cmsghdr, cmsg_type)']) === type,
  );
  if (start === undefined) return undefined;
  const integer = (index: number): number => bytes.readUInt32LE(start + HEADER + index * 4);
  return [integer(0), integer(1), integer(2)];
}

/** Blocks until they come. Null when the sender has gone, or the kernel has withheld a file or the sender's name. */
export function receiveFiles(socket: number): { files: Three; uid: number; gid: number } | null {
  const { bytes } = envelope(2);
  let length: number;
  do length = recvmsg(socket, bytes, PASSING.MSG_CMSG_CLOEXEC);
  while (length < 0 && lastErrno() === 'EINTR');
  const [files, sender] = [controlOfType(bytes, PASSING.SCM_RIGHTS), controlOfType(bytes, PASSING.SCM_CREDENTIALS)];
  return length === 1 && files && sender ? { files, uid: sender[1], gid: sender[2] } : null;
}
