import { planEnding, planParts, planTree } from './commands.js';
import { faultsOf, planFault } from './faults.js';
import {
  AGENTS,
  BOUNDARIES,
  DISKS,
  type Ending,
  type FaultKind,
  type FaultPlan,
  type Focus,
  isRecorded,
  type Kind,
  REAL_DISK,
  type RoundPlan,
  type RunPlan,
  type Setting,
  type Way,
} from './plan.js';
import { Random } from './random.js';

/** Most runs go through a long-lived host of the library, which is cheap. */
const ANY_WAY = { library: 42, thread: 3, detached: 34, cli: 5, 'cli-recorded': 4, 'cli-detached': 4, mcp: 8 };
const RECORDED_WAYS = { detached: 6, 'cli-recorded': 2, 'cli-detached': 1 };
const WAYS: Record<Kind, Partial<Record<Way, number>>> = {
  command: ANY_WAY,
  terminal: ANY_WAY,
  limited: { ...ANY_WAY, mcp: 0 },
  pipeline: { library: 1 },
  monitor: RECORDED_WAYS,
  remote: RECORDED_WAYS,
  suite: RECORDED_WAYS,
  stack: { detached: 3, 'cli-detached': 1 },
  batch: RECORDED_WAYS,
};
const KINDS = { command: 162, terminal: 8, limited: 6, pipeline: 8, monitor: 4, suite: 4, stack: 4, batch: 4 };
/** Each such round must send runhold to its host, so few have one, and those use it often. */
const SSH_EVERY = 5;
const REMOTE_WEIGHT = 30;

/** Far beyond what any run needs, and short of a minute, so that a clock jump that reaches a deadline shows. */
const DISTANT_TIMEOUT_MS = 50_000;
/** Time for a command to reach its gate and end, and little enough for a busy host to sleep through. */
const SLEPT_TIMEOUT_MS = 2000;
/** MCP has no setting for the cap, the grace or the boundary. */
const DEFAULT_MAX_LOG = 64 * 1024 * 1024;
const DRAWS = 500;

function choose(random: Random, setting: Setting): [Kind, Way, FaultKind | undefined] {
  const { focus, hasSsh } = setting;
  for (let draw = 1; ; draw++) {
    const kind = focus.kind ?? random.weighted<Kind>({ ...KINDS, remote: hasSsh ? REMOTE_WEIGHT : 0 });
    const way = random.weighted(WAYS[kind]);
    const faults = faultsOf(kind, way, setting);
    const share = kind === 'command' ? 0.33 : kind === 'remote' ? 0.8 : 0.5;
    if (focus.fault === undefined) return [kind, way, random.chance(share) ? random.weighted(faults) : undefined];
    if (focus.fault === 'none' || draw === DRAWS) return [kind, way, undefined];
    if (focus.fault in faults) return [kind, way, focus.fault];
  }
}

function planStop(
  random: Random,
  kind: Kind,
  way: Way,
  ending: Ending,
  fault: FaultPlan | undefined,
): Pick<RunPlan, 'timeoutMs' | 'cancel'> {
  const afterMs = random.between(0, random.pick(kind === 'stack' ? [60, 600, 1200] : [5, 60, 250]));
  const distant = { timeoutMs: DISTANT_TIMEOUT_MS };
  if (fault?.kind === 'wedge-supervisor') return { ...distant, cancel: { afterMs, from: 'start', force: true } };
  if (fault?.kind === 'busy-host')
    return fault.degree < 7 || kind === 'batch' ? distant : { timeoutMs: SLEPT_TIMEOUT_MS };
  // A signal is how a plain CLI run is cancelled, and one that races its exit would end the CLI itself.
  const mayRace = way !== 'cli' && fault?.kind !== 'signal-together';
  if (fault?.from === 'gate' && kind !== 'stack') {
    return mayRace && random.chance(0.3) ? { ...distant, cancel: { afterMs, from: 'end', force: false } } : distant;
  }
  // A stack has no timeout, and a batch has one for each job.
  const timesOut = kind !== 'stack' && kind !== 'batch' && random.chance(ending.kind === 'stay' ? 0.25 : 0.05);
  const timeoutMs = timesOut ? random.between(1, 400) : DISTANT_TIMEOUT_MS;
  const isCancelled = ending.kind === 'stay' ? !timesOut : mayRace && random.chance(kind === 'command' ? 0.15 : 0.3);
  if (!isCancelled) return { timeoutMs };
  const from = random.weighted({ start: 7, launch: way === 'cli' ? 0 : 3, end: ending.kind === 'exit' ? 5 : 0 });
  return { timeoutMs, cancel: { afterMs, from, force: random.chance(0.2) } };
}

function planRun(setting: Setting, index: number): RunPlan {
  const random = new Random(`${setting.seed}/${setting.number}/${index}`);
  const [kind, way, faultKind] = choose(random, setting);
  const fault = faultKind && planFault(random, faultKind);
  const ending = planEnding(random, kind, way, fault);
  const lines = (): number => random.between(0, random.pick([0, 3, 3, 300, 300, 20_000]));
  return {
    index,
    id: `drill-${setting.number}-${String(index).padStart(4, '0')}`,
    kind,
    way,
    agent: random.between(0, AGENTS - 1),
    disk: faultKind === 'frozen-disk' || faultKind === 'slow-disk' ? REAL_DISK : random.between(0, DISKS - 1),
    tree: planTree(random, setting, ending, fault),
    parts: planParts(random, setting, kind),
    lines: { stdout: lines(), stderr: lines() },
    lingerMs: random.pick(fault ? [0, 50, 150] : [0, 0, 30]),
    ending,
    graceMs: random.pick([0, 50, 200]),
    ...planStop(random, kind, way, ending, fault),
    maxLog: way === 'mcp' ? DEFAULT_MAX_LOG : random.pick([32_768, 1_048_576, 1_048_576]),
    pageBytes: random.pick([4096, 65_536, 1_048_576]),
    rival: way === 'detached' && kind !== 'stack' && random.chance(0.1),
    askedByCli: isRecorded(way) && random.chance(0.06),
    chore: random.chance(0.2)
      ? { verb: random.pick(['reap', 'reap', 'prune', 'list']), afterMs: random.between(0, 300) }
      : undefined,
    fault,
  };
}

/** Any six rounds in a row have both users on every boundary. */
export function planRound(seed: string, number: number, runs: number, focus: Focus): RoundPlan {
  const random = new Random(`${seed}/${number}`);
  const setting: Setting = {
    seed,
    number,
    focus,
    user: number % 2 === 0 ? 'root' : 'ordinary',
    boundary: BOUNDARIES[(number - 1) % BOUNDARIES.length] ?? 'lineage',
    fakeClock: random.chance(0.4),
    fewPids: random.chance(0.5),
    hasSsh: number % SSH_EVERY === 1 || focus.kind === 'remote',
  };
  return { ...setting, runs: Array.from({ length: runs }, (_, index) => planRun(setting, index)) };
}
