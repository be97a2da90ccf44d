// Open files sent over a Unix socket, as in unix(7). A file keeps its locks on the way, even if the sender dies.
import { cFunction, lastErrno } from '../../libc.js';
import { Block } from '../spawn/contexts.js';

const sendmsg = cFunction('long sendmsg(int, void *, int)');
const recvmsg = cFunction('long recvmsg(int, void *, int)');

/** test/system/abi holds these to the headers. */
export const PASSING = {
  SOL_SOCKET: 1,
  SCM_RIGHTS: 1,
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

// One block has the `msghdr`, an `iovec`, the one byte that the files must travel with, and the control message.
const [VECTOR, BYTE, CONTROL] = [64, 80, 88];
const FILES = CONTROL + PASSING['sizeof(struct cmsghdr)'];
const END = FILES + 8;

function envelope(): Block {
  const block = new Block(END);
  block.setWord(PASSING['offsetof(struct msghdr, msg_iov)'], block.address + VECTOR);
  block.setWord(PASSING['offsetof(struct msghdr, msg_iovlen)'], 1);
  block.setWord(PASSING['offsetof(struct msghdr, msg_control)'], block.address + CONTROL);
  block.setWord(PASSING['offsetof(struct msghdr, msg_controllen)'], END - CONTROL);
  block.setWord(VECTOR, block.address + BYTE);
  block.setWord(VECTOR + 8, 1);
  return block;
}

/** Says whether they were sent. */
export function sendPair(socket: number, first: number, second: number): boolean {
  const block = envelope();
  const { bytes } = block;
  block.setWord(CONTROL, END - CONTROL);
  bytes.writeInt32LE(PASSING.SOL_SOCKET, CONTROL + PASSING['offsetof(struct cmsghdr, cmsg_level)']);
  bytes.writeInt32LE(PASSING.SCM_RIGHTS, CONTROL + PASSING['offsetof(struct cmsghdr, cmsg_type)']);
  bytes.writeInt32LE(first, FILES);
  bytes.writeInt32LE(second, FILES + 4);
  return sendmsg(socket, bytes, PASSING.MSG_NOSIGNAL) === 1;
}

/** Blocks until they come. Null when the sender has gone, or the kernel has withheld one. */
export function receivePair(socket: number): [number, number] | null {
  const { bytes } = envelope();
  let length: number;
  do length = recvmsg(socket, bytes, PASSING.MSG_CMSG_CLOEXEC);
  while (length < 0 && lastErrno() === 'EINTR');
  if (length !== 1 || bytes.readUInt32LE(CONTROL) !== END - CONTROL) return null;
  return [bytes.readInt32LE(FILES), bytes.readInt32LE(FILES + 4)];
}
