// For `leftovers: "fail"`: which ports the leftovers had, since a port in use is how a leak is usually noticed.
import { platform } from '../os/platform.js';
import type { ProcessRecord } from '../os/types.js';

/** By pid, the TCP ports that these listen on. Call it before they are stopped. */
export async function portsOf(processes: readonly ProcessRecord[]): Promise<[number, number[]][]> {
  try {
    const table = await platform.listeners();
    const pids = processes.map(({ pid }) => pid);
    const held = table.heldBy(table.list(), pids);
    return pids.flatMap((pid): [number, number[]][] => {
      const ports = new Set(held.length > 0 ? table.heldBy(held, [pid]).map(({ port }) => port) : []);
      return ports.size > 0 ? [[pid, [...ports].sort((a, b) => a - b)]] : [];
    });
  } catch {
    // Where the system does not show who listens, the processes are still named.
    return [];
  }
}
