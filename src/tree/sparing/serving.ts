// No list of daemons is complete. One that others share can also be known by its clients.

import { basename } from 'node:path';
import { isOwnScript, isSupervisor } from '../../os/host/installation.js';
import { acceptedConnections } from '../../os/linux/net/connections.js';
import { socketInodes } from '../../os/linux/proc/open-files.js';
import { listPids } from '../../os/linux/proc/proc.js';
import { platform } from '../../os/platform.js';
import { withDescendants } from '../../os/processes.js';
import { scriptIn } from '../../os/runtime/own-programs.js';
import type { ProcessRecord } from '../../os/types.js';

const socketsOf = (pids: readonly number[]): Set<string> => new Set(pids.flatMap((pid) => [...socketInodes(pid)]));

/** runhold's own connections are readiness probes, and are no reason to spare a server. */
function isRunhold(pid: number): boolean {
  const commandLine = platform.commandLine(pid);
  const script = scriptIn(commandLine);
  return isSupervisor(commandLine) || basename(script) === 'runhold' || isOwnScript(script);
}

/** Those of `daemons` that hold, themselves or in a child, a connection from a client outside the run. Linux only. */
export function servingOutsiders(
  daemons: readonly ProcessRecord[],
  members: readonly ProcessRecord[],
): ProcessRecord[] {
  if (process.platform !== 'linux') return [];
  const pidsOf = (records: readonly ProcessRecord[]): number[] => records.map(({ pid }) => pid);
  const held = daemons.map((daemon) => ({ daemon, sockets: socketsOf(pidsOf(withDescendants([daemon], members))) }));
  if (held.every(({ sockets }) => sockets.size === 0)) return [];
  const connections = acceptedConnections();
  // The host's own connection is a test's, to the server that it started and expects to be stopped.
  const hosts = socketsOf([process.pid, ...listPids().filter(isRunhold)]);
  const own = socketsOf(pidsOf(members));
  const isOutsider = (client: string | null): boolean => client === null || !(own.has(client) || hosts.has(client));
  // A connection that the host holds too was only inherited from it, as under inetd.
  const served = connections.filter(({ socket, client }) => isOutsider(client) && !hosts.has(socket));
  return held.filter(({ sockets }) => served.some(({ socket }) => sockets.has(socket))).map(({ daemon }) => daemon);
}
