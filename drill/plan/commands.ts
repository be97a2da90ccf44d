// What a run's commands do.
import {
  type Ending,
  type FaultPlan,
  isDetached,
  type Kind,
  type Part,
  type Setting,
  type Tree,
  type Way,
} from './plan.js';
import type { Random } from './random.js';

/** The trees that stay in the command's POSIX session, and those that leave it. */
const TREES = {
  none: 24,
  grandchild: 8,
  deaf: 6,
  'deaf-without-stdio': 6,
  'own-group': 6,
  'holds-stdout': 6,
  hopping: 2,
};
const ESCAPING_TREES = { daemon: 8, 'bare-daemon': 8, stopped: 6, 'hopping-setsid': 2, nested: 3 };

const anyTree = (random: Random, { boundary }: Setting): Tree =>
  random.weighted(boundary === 'session' ? TREES : { ...TREES, ...ESCAPING_TREES });

export function planTree(random: Random, setting: Setting, ending: Ending, fault: FaultPlan | undefined): Tree {
  if (fault?.kind === 'shared-daemon') return fault.degree < 6 ? 'server' : 'listed-server';
  if (fault?.kind === 'writing-leftover') return fault.degree < 5 ? 'writer' : 'pipe-reader';
  // These pass no limit by themselves.
  return ending.kind === 'overrun' ? random.pick(['none', 'grandchild', 'deaf']) : anyTree(random, setting);
}

const anyCode = (random: Random): number => random.pick([0, 0, 0, 1, 1, 3, 124, 130, 139]);

export function planEnding(random: Random, kind: Kind, way: Way, fault: FaultPlan | undefined): Ending {
  if (kind === 'stack' || fault?.kind === 'wedge-supervisor') return { kind: 'stay' };
  if (kind === 'suite' || kind === 'batch' || fault?.from === 'gate') return { kind: 'exit', value: anyCode(random) };
  if (kind === 'limited' && random.chance(0.6)) {
    return { kind: 'overrun', value: random.pick(['memory', 'process', 'cpu-time']) };
  }
  const input = isDetached(way) && kind === 'command' ? 6 : 0;
  const ending = random.weighted({ exit: 22, stay: 14, signal: 3, 'missing-program': 1, input });
  if (ending === 'signal') return { kind: ending, value: random.pick(['USR1', 'SEGV', 'HUP']) };
  return ending === 'stay' || ending === 'missing-program'
    ? { kind: ending }
    : { kind: ending, value: anyCode(random) };
}

export function planParts(random: Random, setting: Setting, kind: Kind): Part[] {
  const part = (name: string, more: Partial<Part>): Part => {
    const tree = random.chance(0.5) ? 'none' : anyTree(random, setting);
    return { name, tree, failures: 0, retries: 0, ...more };
  };
  const several = (word: string, most: number, more: () => Partial<Part>): Part[] =>
    Array.from({ length: random.between(2, most) }, (_, at) => part(`${word}${at + 1}`, more()));
  const failures = (): number => random.pick([0, 0, 1]);
  const retries = random.between(0, 1);
  switch (kind) {
    case 'pipeline':
      return [part('feeder', { code: random.pick([0, 0, 5]) })];
    case 'suite': {
      const steps = several('step', 3, () => ({ failures: failures(), retries, code: random.pick([0, 0, 0, 0, 1]) }));
      return [part('db', { failures: random.chance(0.1) ? 1 : 0 }), part('api', {}), ...steps];
    }
    case 'stack':
      return [
        part('setup', { tree: 'none', code: 0 }),
        part('db', {}),
        part('api', { failures: random.between(1, 3), retries: 5 }),
      ];
    case 'batch':
      return several('item', 5, () => ({ failures: failures(), retries, code: 0 }));
    default:
      return [];
  }
}
