// From a host that has been chosen to one that is ready for work.
import { messageOf, spell } from '../base/errors.js';
import { readVariables } from '../os/host/own-start.js';
import type { StreamName } from '../os/types.js';
import { cleanText } from '../output/text/text-view.js';
import type { RemoteSpec } from '../recorded/launcher/remote-spec.js';
import type { Recording } from '../recorded/supervisor/recording.js';
import { describeRun } from '../store/run/describe.js';
import type { LentHost } from './lent-host.js';
import type { HostStart, HostWork } from './protocol.js';
import type { Workspace } from './workspace/listing.js';

const SETUP_ID = 'host-setup';
const TAIL_CHARS = 2000;
const TAIL_LINES = 10;

type Variables = Readonly<Record<string, string | null | undefined>>;

/** The only variables that travel: those of `sendEnv` and `secretEnv`, and the work's own overrides. */
export function travellingEnv({ request }: Recording, spec: RemoteSpec, overrides: Variables = {}): Variables {
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(readVariables(request.secretEnv)), ...spec.env, ...Object.fromEntries(given) };
}

/** The host scrubs the log. Of these, it is told only those that it gets anyway, as in an argument or in input. */
export const localSecrets = ({ request }: Pick<Recording, 'request'>): string[] =>
  request.secrets.flatMap(({ value, isWord }) => (isWord ? [] : value));

export function startOf(recording: Recording, spec: RemoteSpec, id: string, work: HostWork): HostStart {
  const { secretEnv, notSecret, maxLogBytes } = recording.request;
  const text = JSON.stringify(work);
  const input = Buffer.from((work.kind === 'command' && work.inputBase64) || '', 'base64');
  const secrets = localSecrets(recording).filter(
    (value) => text.includes(JSON.stringify(value).slice(1, -1)) || input.includes(value),
  );
  return { id, work, cwd: spec.cwd, record: { secretEnv, notSecret, maxLog: maxLogBytes ?? 'unlimited' }, secrets };
}

export interface Preparation {
  readonly spec: RemoteSpec;
  /** A promise, so that the files are listed while the host is being reached. */
  readonly workspace: Promise<Workspace>;
  /** For `setup`. */
  readonly env: Variables;
  onSetupOutput?(bytes: Buffer, stream: StreamName): unknown;
  /** Tells the user why the host is slow to come. Default: on the run's console. */
  onWait?(message: string): void;
  readonly signal: AbortSignal;
}

async function setUp(recording: Recording, host: LentHost, preparation: Preparation): Promise<void> {
  const { spec, env, signal } = preparation;
  const work = { kind: 'command', file: spec.setup as string, args: [], options: { shell: true, env } } as const;
  await host.start(startOf(recording, spec, SETUP_ID, work), signal);
  let tail = '';
  const status = await host.follow(SETUP_ID, {
    signal,
    onOutput(bytes, stream) {
      tail = (tail + bytes).slice(-TAIL_CHARS);
      recording.console.write(bytes.toString());
      return preparation.onSetupOutput?.(bytes, stream);
    },
  });
  if (status.outcome === 'succeeded') return;
  const lines = preparation.onSetupOutput ? '' : cleanText(tail).trim().split('\n').slice(-TAIL_LINES).join('; ');
  throw new Error(
    `its ${spell('setup')} ${describeRun(status).replace(/ \(\w+, exit code \d+\)$/, '')}${lines && `: ${lines}`}`,
  );
}

/** Borrows the host, sends the workspace and runs `setup`. Rejects with a message for the user, or the signal's reason. */
export async function prepareHost(recording: Recording, host: LentHost, preparation: Preparation): Promise<void> {
  const { spec, workspace, signal, onWait = (message) => recording.console.say(message) } = preparation;
  workspace.catch(() => {});
  try {
    await host.borrow(signal, (words) => onWait(`waiting for ${spec.on}: ${words}`));
    await host.send(await workspace, signal);
    if (spec.setup !== undefined) await setUp(recording, host, preparation);
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(`${host.address.name} could not be used: ${messageOf(error)}`);
  }
}
