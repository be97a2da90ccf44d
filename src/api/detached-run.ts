import type { CancelOptions, SendOptions, WaitOptions } from '../options/queries.js';
import type { ReadyOptions } from '../options/readiness.js';
import type { LogPage } from '../output/log/reader.js';
import type { Screen } from '../output/screen/types.js';
import type { CancelResult } from '../recorded/client/cancel.js';
import type { Inspection } from '../recorded/client/inspect.js';
import type { RunReadiness } from '../recorded/client/ready.js';
import type { Sent } from '../recorded/client/send.js';
import type { Signalled } from '../recorded/client/signal.js';
import type { Launch } from '../recorded/launcher/launch.js';
import type { RunStatus } from '../store/run/status.js';
import type { RunLogQuery as LogQuery } from '../store/streams/logs.js';
import type { FollowedObservations, StoredObservation } from '../store/streams/observations.js';

/** A run's status when the wait ended, which with `timedOut` is not its last. */
export type Waited = RunStatus & { readonly timedOut: boolean };
export type Logs = LogPage & { readonly done: boolean };

/** The methods of `Runs`, bound to one run. Dropping it changes nothing, and any process can do the same by id. */
export interface DetachedRun extends Launch {
  readonly id: string;
  /** When it was started with `ready`. */
  readonly readiness?: RunReadiness;
  ready(options: ReadyOptions): Promise<RunReadiness>;
  observations(options?: FollowedObservations): AsyncIterable<StoredObservation>;
  /** Afterwards, this handle's `ready({ output })` looks only at what follows. */
  send(input: string | Uint8Array | SendOptions): Promise<Sent>;
  signal(name: string | number): Promise<Signalled>;
  screen(): Promise<Screen>;
  resize(cols: number, rows: number): Promise<void>;
  status(): Promise<Inspection>;
  wait(options?: WaitOptions): Promise<Waited>;
  cancel(options?: CancelOptions): Promise<CancelResult>;
  logs(options?: LogQuery): Promise<Logs>;
}

type Method = Exclude<keyof DetachedRun, keyof Launch | 'id' | 'readiness' | 'ready'>;
type ById = { [Name in Method]: (id: string, ...args: Parameters<DetachedRun[Name]>) => ReturnType<DetachedRun[Name]> };

/** `awaitReady` probes from where the run was launched, which `Runs.ready` cannot know. */
export function bindRun(runs: ById, launch: Launch, awaitReady: DetachedRun['ready']): DetachedRun {
  const id = launch.runId;
  let lastSend: Promise<string | undefined> | undefined;
  return {
    ...launch,
    id,
    status: () => runs.status(id),
    wait: (settings) => runs.wait(id, settings),
    cancel: (settings) => runs.cancel(id, settings),
    logs: (settings) => runs.logs(id, settings),
    ready: async (settings) => {
      const cursor = settings?.output !== undefined && settings.cursor === undefined ? await lastSend : undefined;
      return awaitReady(cursor === undefined ? settings : { ...settings, cursor });
    },
    observations: (settings) => runs.observations(id, settings),
    send: (input) => {
      const [sending, earlier] = [runs.send(id, input), lastSend];
      lastSend = sending.then(
        ({ bytes, cursor }) => (bytes > 0 ? cursor : earlier),
        () => earlier,
      );
      // Another promise, so that a failure which nobody awaits is still reported.
      return sending.then();
    },
    signal: (name) => runs.signal(id, name),
    screen: () => runs.screen(id),
    resize: (cols, rows) => runs.resize(id, cols, rows),
  };
}
