import type { KillSteps, MemberList, ProcessRecord } from '../types.js';

const MAX_ROUNDS = 32;

export interface Freezable {
  /** `onSight` is told of a member the moment it is found, before it can fork and exit. */
  listMembers(since: number | undefined, onSight: (member: ProcessRecord) => void): MemberList;
  send(member: ProcessRecord, signal: string): boolean;
}

/** Stops every member, and only then kills them. A stopped process cannot fork, and its children stay traceable. */
export function* freezeAndKill(tree: Freezable, isExempt: (member: ProcessRecord) => boolean): KillSteps {
  const frozen = new Map<number, ProcessRecord>();
  const freeze = (member: ProcessRecord): void => {
    if (frozen.has(member.pid) || isExempt(member)) return;
    frozen.set(member.pid, member);
    tree.send(member, 'SIGSTOP');
  };
  const killed: ProcessRecord[] = [];
  try {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = frozen.size;
      const { members, conclusive } = tree.listMembers(yield, freeze);
      members.forEach(freeze);
      if (conclusive && frozen.size === before) break;
    }
  } finally {
    for (const member of frozen.values()) if (tree.send(member, 'SIGKILL')) killed.push(member);
  }
  return killed;
}

export function withoutPause(steps: KillSteps): readonly ProcessRecord[] {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
