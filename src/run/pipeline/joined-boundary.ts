import type { Boundary, Child, MemberList, ProcessRecord, TreeIdentity } from '../../os/types.js';

/** Several boundaries as one, for the stop routine. Each is made, launched in and removed by its own owner. */
export class JoinedBoundary implements Boundary {
  /** Which boundary each pid was last seen in. */
  #homes = new Map<number, Boundary>();
  readonly #parts: readonly [Boundary, ...Boundary[]];
  readonly identity: TreeIdentity;
  readonly watch: Boundary['watch'];
  readonly isCrowded: Boundary['isCrowded'];

  constructor(parts: readonly [Boundary, ...Boundary[]]) {
    const [first] = parts;
    this.#parts = parts;
    this.identity = first.identity;
    this.watch = first.watch?.bind(first);
    this.isCrowded = first.isCrowded?.bind(first);
  }

  launch(): Child {
    throw new Error('a command is launched in one of the joined boundaries');
  }

  listMembers(since?: number): MemberList {
    const lists = this.#parts.map((part) => ({ part, ...part.listMembers(since) }));
    this.#homes = new Map(lists.flatMap(({ part, members }) => members.map(({ pid }) => [pid, part])));
    // Two of them may claim one process, as when it holds the output of both.
    const members = new Map(lists.flatMap((list) => list.members.map((member) => [member.pid, member])));
    return { members: [...members.values()], conclusive: lists.every(({ conclusive }) => conclusive) };
  }

  askToStop(member: ProcessRecord, signal: string): boolean {
    return this.#homes.get(member.pid)?.askToStop(member, signal) ?? false;
  }

  kill(isExempt: (member: ProcessRecord) => boolean): readonly ProcessRecord[] {
    return this.#parts.flatMap((part) => part.kill(isExempt));
  }

  dispose(): void {}
}
