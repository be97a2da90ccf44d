import { Refusal, refuse, spell } from '../../base/errors.js';
import { RECORD, type RecordOptions, type SecretOptions } from '../../options/recording.js';
import { readOptions } from '../../options/table.js';
import type { LockFile } from '../../os/files/types.js';
import { checkRoomForPool } from '../../os/linux/proc/thread-room.js';
import { platform } from '../../os/platform.js';
import type { ProcessIdentity } from '../../os/types.js';
import { Secrets } from '../../output/scrub/scrub.js';
import { scrubbedMatch } from '../../output/scrub/scrubbed-match.js';
import { type Secret, secretsOfCommand } from '../../output/scrub/secrets.js';
import type { Pattern } from '../../output/text/pattern.js';
import { mintRunId } from '../../run/id.js';
import { stackName } from '../../store/index/names.js';
import { keyedHash } from '../../store/root/keyed-hash.js';
import { type Root, type RunRef, runRef } from '../../store/root/layout.js';
import { projectOf } from '../../store/root/project.js';
import { reserve } from '../../store/root/reserve.js';
import { prepareRoot, unusableRoot } from '../../store/root/root.js';
import type { KindPart, RunKind } from '../../store/run/kinds.js';
import { scrubLabels } from '../../store/run/labels.js';
import type { Origin } from '../../store/run/local.js';
import type { CommonRequest, InitialFields, Manifest, RemoteRecord } from '../../store/run/manifest.js';
import { reserveNamed } from './naming.js';

/** By kind, what a launcher tells the work. Each kind adds its line where it defines that type. */
// biome-ignore lint/suspicious/noEmptyInterface: the kinds are defined in folders that this one may not import
export interface Specs {}

/** `never` for a kind that has no line in `Specs`, as in the published types, which leave some kinds' files out. */
export type SpecOf<Kind extends RunKind> = Specs[Kind & keyof Specs];

/** A piece of work, already checked, as its kind describes it. */
export interface RecordingPlan<Kind extends RunKind = RunKind> {
  readonly kind: Kind;
  /** Plain JSON for the work itself. It may hold secrets: it reaches no file and no command line. */
  readonly spec: SpecOf<Kind>;
  /** For `list` and `status` to show, once scrubbed. */
  readonly command: readonly string[];
  readonly cwd: string;
  /** Where secrets are looked for, beside the caller's own environment. */
  readonly env?: Readonly<Record<string, string | null | undefined>>;
  /** The variables that the work itself calls secret or not, beside those that the options do. */
  readonly names?: SecretOptions;
  /** What will be looked for in the scrubbed output. */
  readonly pattern?: Pattern;
  /** What a caller who detaches should hear at once. It is scrubbed before that. */
  readonly warning?: string;
  /** What else must be the same, beside the command and its directory, for a run to be reused. */
  readonly identity?: object;
  /** From the start of finalization to the backstop. */
  readonly budgetMs: number;
  /** Settings for the manifest's `request`: no argument, environment value or path. */
  readonly published: KindPart<Kind, 'request'>;
  /** More fields for local/command.json, written before anyone can see the run as started. */
  readonly local?: Partial<Origin>;
  /** For work on another machine. Such a run is taken up again if its supervisor dies. */
  readonly remote?: RemoteRecord;
}

/** All that a supervisor is told. */
export interface RunRequest<Kind extends RunKind = RunKind> {
  readonly run: RunRef;
  readonly rootId: string;
  readonly birth: InitialFields;
  readonly spec: SpecOf<Kind>;
  readonly secrets: readonly Secret[];
  readonly secretEnv: readonly string[];
  readonly notSecret: readonly string[];
  /** Null for no limit. */
  readonly maxLogBytes: number | null;
  readonly owner: ProcessIdentity | null;
  /** The last manifest of a remote run whose supervisor died. The request then has no spec and no secrets. */
  readonly earlier?: Manifest;
}

/** A run that has its directory and counts as live. Pass it to `launchDetached` or to `record`. */
export interface Admission<Kind extends RunKind = RunKind> {
  readonly request: RunRequest<Kind>;
  readonly reservation: Pick<LockFile, 'fd' | 'close'>;
  /** For whoever starts it. */
  readonly warning?: string;
}

export function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw new Refusal('the working directory no longer exists: change to one that does', 'unavailable');
  }
}

function ownerOf(pid: number | undefined): ProcessIdentity | null {
  if (pid === undefined) return null;
  const owner = pid > 0 ? platform.inspect(pid) : null;
  if (owner === null) refuse('ownerPid', pid, 'give the pid of a live process');
  return { pid, startTime: owner.startTime };
}

function secretsOf({ env, cwd, names }: RecordingPlan, options: SecretOptions): Secret[] {
  const both = (option: keyof SecretOptions): string[] => [...(options[option] ?? []), ...(names?.[option] ?? [])];
  return secretsOfCommand(env, { secretEnv: both('secretEnv'), notSecret: both('notSecret') }, cwd);
}

function digestOf(root: Root, { kind, command, cwd, identity }: RecordingPlan): Promise<string> {
  return keyedHash(root, JSON.stringify([kind, command, cwd, identity]));
}

function initialFields<Kind extends RunKind>(
  { kind, published, remote }: RecordingPlan<Kind>,
  common: CommonRequest,
): InitialFields<Kind> {
  return { kind, createdAt: new Date().toISOString(), request: { ...common, ...published }, ...(remote && { remote }) };
}

/** Refuses before it creates anything. `startedIn`, a real path, decides which project and workspace the run belongs to. */
export async function admit<Kind extends RunKind>(
  root: Root,
  plan: RecordingPlan<Kind>,
  given: RecordOptions,
  startedIn = workingDirectory(),
): Promise<Admission<Kind>> {
  const options = readOptions(RECORD, given);
  const { name, reuse, maxLog, secretEnv, notSecret } = options;
  const run = runRef(root, options.runId ?? mintRunId());
  if (reuse && name === undefined) throw new Refusal(`${spell('reuse')} needs a ${spell('name')} to look for`);
  const maxLogBytes = Number.isFinite(maxLog) ? maxLog : null;
  const owner = ownerOf(options.ownerPid);
  const secrets = secretsOf(plan, options);
  const scrubber = new Secrets(secrets);
  const labels = scrubLabels(options.labels, scrubber);
  const warning = plan.pattern ? scrubbedMatch(plan.pattern, secrets) : plan.warning && scrubber.scrub(plan.warning);

  const birth = initialFields<RunKind>(plan, { labels, budgetMs: plan.budgetMs, maxLogBytes });
  const project = projectOf(startedIn);
  const named = name === undefined ? undefined : { name, commandDigest: await digestOf(root, plan) };
  const origin = {
    command: plan.command.map((word) => scrubber.scrub(word)),
    cwd: scrubber.scrub(plan.cwd),
    startedIn,
    project,
    ...named,
    ...plan.local,
  };
  const { stackOf } = origin;
  const claim = stackOf ? { ...stackName(stackOf), reuse: true } : named && { ...named, project, reuse };
  checkRoomForPool();
  try {
    const rootId = await prepareRoot(root, platform.randomHex);
    const reserveRun = (): Promise<LockFile> => reserve(run, birth, origin);
    const reservation = await (claim ? reserveNamed(run, claim, reserveRun) : reserveRun());
    const scrub = { secrets, secretEnv, notSecret };
    return { request: { run, rootId, birth, spec: plan.spec, ...scrub, maxLogBytes, owner }, reservation, warning };
  } catch (error) {
    throw unusableRoot(root.path, error);
  }
}
