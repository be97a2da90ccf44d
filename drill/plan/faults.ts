import {
  type FaultKind,
  type FaultPlan,
  isCompound,
  isDetached,
  isRecorded,
  type Kind,
  type Setting,
  type Way,
} from './plan.js';
import type { Random } from './random.js';

type Weights = Partial<Record<FaultKind, number>>;

/** These need the command to wait until they are ready. */
const AT_THE_GATE: readonly FaultKind[] = [
  'pause-finalization',
  'busy-host',
  'signal-together',
  'shared-daemon',
  'writing-leftover',
];
const DISK_FAULTS = { 'frozen-disk': 5, 'slow-disk': 5 };
const REMOTE_FAULTS = { 'cut-channel': 10, 'kill-far-supervisor': 13, 'kill-supervisor': 4, 'stop-supervisor': 1 };

/** The faults that such a run can suffer. */
export function faultsOf(kind: Kind, way: Way, { user, boundary, fakeClock, fewPids }: Setting): Weights {
  if (kind === 'remote') return { ...REMOTE_FAULTS, 'frozen-disk': 1, 'slow-disk': 1 };
  const hasOwnProcess = way !== 'library' && way !== 'thread';
  const isPlain = kind === 'command' || kind === 'monitor';
  return {
    ...(way === 'mcp' ? { 'kill-mcp-server': 45, 'stop-mcp-server': 45 } : { 'kill-launcher': 5, 'stop-launcher': 4 }),
    ...((way === 'detached' || way === 'mcp') && { 'kill-waiting-supervisor': 10 }),
    'kill-guardian': 3,
    'stop-guardian': 3,
    'descriptor-limit': 4,
    ...(isDetached(way) && { 'kill-supervisor': isCompound(kind) ? 20 : 10, 'stop-supervisor': 5 }),
    ...(isDetached(way) && !isCompound(kind) && { 'wedge-supervisor': 4 }),
    ...(isRecorded(way) && { 'kill-supervisor-and-guardian': 7, 'full-disk': 6, 'delete-root': 6, 'watch-limit': 5 }),
    ...(isRecorded(way) && { ...DISK_FAULTS, 'pause-finalization': 14 }),
    ...(kind !== 'stack' && way !== 'thread' && way !== 'cli' && { 'busy-host': 3 }),
    ...(kind !== 'stack' && hasOwnProcess && { 'signal-together': 5 }),
    // The daemon starts a session.
    ...(isPlain && boundary !== 'session' && { 'shared-daemon': 5 }),
    ...(kind === 'command' && { 'writing-leftover': 4 }),
    // The kernel does not hold root to it.
    ...(user === 'ordinary' && { 'process-limit': 6 }),
    ...(fakeClock && { 'clock-jump': 8 }),
    ...(fewPids && { 'pid-reuse': 6 }),
  };
}

function momentOf(random: Random, kind: FaultKind): FaultPlan['from'] {
  if (AT_THE_GATE.includes(kind)) return 'gate';
  if (kind === 'wedge-supervisor') return 'start';
  if (kind === 'kill-waiting-supervisor') return random.pick(['before', 'launch']);
  if (kind === 'cut-channel' || kind === 'kill-far-supervisor') return random.weighted({ launch: 1, gate: 2 });
  if (kind in DISK_FAULTS) return random.weighted({ launch: 2, start: 1, gate: 3, end: 1 });
  return random.weighted({ before: /limit|disk/.test(kind) ? 3 : 0, launch: 4, start: 2, end: 3 });
}

export function planFault(random: Random, kind: FaultKind): FaultPlan {
  const from = momentOf(random, kind);
  const afterMs = from === 'gate' ? 0 : random.between(0, random.pick(from === 'launch' ? [5, 60, 250] : [5, 40]));
  return { kind, from, afterMs, holdMs: random.between(20, 500), degree: random.between(0, 9) };
}
