import type { RunRef } from '../../store/root/layout.js';
import { readServices, type ServiceReport } from '../../store/run/services.js';
import { type RunStatus, readStatus } from '../../store/run/status.js';
import type { TreeState } from '../../tree/doing.js';
import type { LiveUsage } from '../../tree/limits/measure.js';

export type Inspection = RunStatus &
  TreeState & {
    /** The TCP ports that its tree listens on now. */
    readonly ports: readonly number[];
    /** What that tree uses now. Null when it has no process. */
    readonly using: LiveUsage | null;
    /** Of a stack or a kept suite, with the last output of each that was lost. */
    readonly services?: readonly ServiceReport[];
    readonly service?: ServiceReport;
  };

/** The status of a run, with what is alive of it. */
export async function inspectRun(run: RunRef): Promise<Inspection> {
  const stored = readStatus(run);
  const services = stored.services && readServices(run, stored);
  const service = services?.find(({ name }) => name === run.service);
  const status = {
    ...stored,
    ...(services && { services }),
    ...(service && { service, services: [service] }),
  } as RunStatus;
  if (status.teardown !== 'pending') return { ...status, ports: [], processes: [], using: null };
  const [{ membersOfRun }, { stateOfRun }, { listeningPorts }, { measure }] = await Promise.all([
    import('./members.js'),
    import('./doing.js'),
    import('../../ready/ports.js'),
    import('../../tree/limits/measure.js'),
  ]);
  const members = membersOfRun(run);
  return {
    ...status,
    ports: await listeningPorts(members.map(({ pid }) => pid)),
    ...stateOfRun(run, members),
    using: measure(members),
  };
}
