import { checked } from '../libc.js';
import type { LoopAlarm } from '../runtime/alarms.js';
import { openPipe, socketOn } from './descriptors.js';
import { close, copyOnto } from './tracked.js';

/**
 * The alarm of an epoll set or a kqueue. Node makes a socket only from a pipe, so the pipe is swapped for the queue. With no room to read into, libuv reports
 * ENOBUFS on each turn in which that is readable, and goes on watching unless the socket is then destroyed.
 */
export function socketAlarm(queue: number, ring: () => void): LoopAlarm {
  const { read, write } = openPipe();
  close(write);
  const { socket, fd } = socketOn(read, true, { buffer: Buffer.alloc(0), callback: () => true });
  const destroy = socket.destroy.bind(socket);
  try {
    checked('dup', copyOnto(queue, fd));
  } catch (error) {
    destroy();
    throw error;
  }
  socket.destroy = () => {
    ring();
    return socket;
  };
  socket.resume().unref();
  return { keepHostAlive: (keep) => void (keep ? socket.ref() : socket.unref()), close: () => void destroy() };
}
