import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { quote, refuse } from '../base/errors.js';
import type { Listener, ListenerTable } from '../os/listeners.js';
import { platform } from '../os/platform.js';

export const LOCALHOST = ['127.0.0.1', '::1'] as const;

/** The listeners that a connection to this address reaches: the kernel prefers an exact address to a wildcard. */
export function reachedAt(listeners: readonly Listener[], address: string): Listener[] {
  for (const bound of address.includes(':') ? [address, '::'] : [address, '0.0.0.0', '::']) {
    const reached = listeners.filter((listener) => listener.address === bound);
    if (reached.length > 0) return reached;
  }
  return [];
}

/** For a probe. It takes a first look, before any launch, by which the run's listeners can be told from older ones. */
export async function tableForProbe(): Promise<ListenerTable> {
  const table = await platform.listeners();
  table.list();
  return table;
}

export function describeHolder(table: ListenerTable, listener: Listener): string {
  const holder = table.holder(listener);
  return holder === null
    ? 'a process that this user cannot inspect'
    : `pid ${holder.pid} (${quote(holder.name).slice(1, -1)})`;
}

/** Each once, in order. */
export const portsAmong = (listeners: readonly Listener[]): number[] =>
  [...new Set(listeners.map(({ port }) => port))].sort((a, b) => a - b);

/** The TCP ports that these processes listen on, in order. */
export async function listeningPorts(members: readonly number[]): Promise<number[]> {
  const table = await platform.listeners();
  return portsAmong(table.heldBy(table.list(), members));
}

/** Who listens on this port of localhost, in words. Null when nobody does. */
export async function portHolder(port: number): Promise<string | null> {
  const table = await platform.listeners();
  const listeners = table.list().filter((listener) => listener.port === port);
  const [first] = LOCALHOST.flatMap((address) => reachedAt(listeners, address));
  return first === undefined ? null : describeHolder(table, first);
}

/** A port stays unused for a while after it is handed out, and the kernel may offer it again meanwhile. */
const recent = new Set<number>();
const RECENT_PORTS = 1024;

/** Distinct TCP ports that nothing uses now. Nothing reserves them against other processes. */
export async function freePorts(count: number): Promise<number[]> {
  const { createServer } = await import('node:net');
  const taken = new Set((await platform.listeners()).list().map(({ port }) => port));
  const servers = [];
  const ports: number[] = [];
  try {
    // Every server stays open to the end, so that each try gets a new port.
    while (ports.length < count) {
      const server = createServer((socket) => socket.destroy()).listen({
        port: 0,
        host: LOCALHOST[0],
        exclusive: true,
      });
      servers.push(server);
      await once(server, 'listening');
      const { port } = server.address() as AddressInfo;
      if (recent.has(port) || taken.has(port)) continue;
      ports.push(port);
      recent.add(port);
      if (recent.size > RECENT_PORTS) recent.delete(recent.values().next().value as number);
    }
  } finally {
    await Promise.all(servers.map((server) => new Promise((closed) => server.close(closed))));
  }
  return ports;
}

/** An unused port for each of these variables, which `env` must leave alone. */
export async function portsFor(
  variables: string | readonly string[],
  env: object = {},
): Promise<Record<string, number>> {
  const names = [...new Set([variables].flat())];
  for (const name of names) {
    if (Object.hasOwn(Object(env), name)) refuse('freePort', name, 'it is set or removed already');
  }
  const ports = await freePorts(names.length);
  return Object.fromEntries(names.map((name, index) => [name, ports[index] as number]));
}
