// A tag is a random, huge soft value of a resource limit that nothing is held to. Every descendant inherits it, through
// setsid, double forks, `env -i` and closed descriptors, and anyone can read it. Each level of nesting takes another
// limit, so an inner run never replaces an outer run's tag.
import { cFunction, lastErrno } from '../../libc.js';
import { readProcFile } from '../proc/proc.js';
import { randomHex } from '../random.js';

const prlimit = cFunction('int prlimit(int, int, void *, void *)');

/** Linux has enforced neither of the first two since 2.4. The third counts microseconds of real-time scheduling. */
const CARRIERS = [
  { resource: 10, label: 'Max file locks' },
  { resource: 5, label: 'Max resident set' },
  { resource: 15, label: 'Max realtime timeout' },
] as const;
type Carrier = (typeof CARRIERS)[number];

const UNLIMITED = 2n ** 64n - 1n;
/** Keeps a tag far above any real limit, and positive for a program that reads it as signed. */
const FLOOR = 2n ** 62n;

const limits = new BigUint64Array(2);

function freeCarrier(): Carrier | undefined {
  return CARRIERS.find(({ resource }) => prlimit(0, resource, null, limits) === 0 && limits[0] === UNLIMITED);
}

/** Whether this process has the tag of some run. */
export const isTagged = (): boolean =>
  CARRIERS.some(({ resource }) => prlimit(0, resource, null, limits) === 0 && (limits[0] as bigint) / FLOOR === 1n);

export function tagObstacle(): string | null {
  if (freeCarrier() !== undefined) return null;
  return `each of the ${CARRIERS.length} resource limits that can carry a tag is lowered, or taken by an enclosing run`;
}

/** The keys of the tags that a process may carry. Undefined for another user's, which each tag must look for itself. */
export function keysOn(pid: number): string | undefined {
  const keys = CARRIERS.map(({ resource }) =>
    prlimit(pid, resource, null, limits) === 0 ? `${resource}:${limits[0]}` : null,
  );
  return keys.includes(null) ? undefined : keys.join('\n');
}

export class Tag {
  readonly #carrier: Carrier;
  readonly #value: bigint;

  private constructor(carrier: Carrier, value: bigint) {
    this.#carrier = carrier;
    this.#value = value;
  }

  static mint(): Tag | null {
    const carrier = freeCarrier();
    return carrier === undefined ? null : new Tag(carrier, FLOOR | (BigInt(`0x${randomHex(8)}`) % FLOOR));
  }

  /** A key is read back from disk, so anything that `mint` could not have made is refused. */
  static parse(key: string): Tag | null {
    const [, resource, digits] = /^(\d+):(\d{19})$/.exec(key) ?? [];
    const carrier = CARRIERS.find((candidate) => candidate.resource === Number(resource));
    if (carrier === undefined || digits === undefined) return null;
    return BigInt(digits) / FLOOR === 1n ? new Tag(carrier, BigInt(digits)) : null;
  }

  get key(): string {
    return `${this.resource}:${this.#value}`;
  }

  get resource(): number {
    return this.#carrier.resource;
  }

  /** The `struct rlimit` that sets it. */
  get limit(): Uint8Array {
    limits[0] = this.#value;
    limits[1] = UNLIMITED;
    return new Uint8Array(limits.buffer);
  }

  /** Null when no process has that pid. */
  #limitOf(pid: number): bigint | null {
    if (prlimit(pid, this.resource, null, limits) === 0) return limits[0] as bigint;
    if (lastErrno() === 'ESRCH') return null;
    // Another user's process, which the file shows all the same.
    const table = readProcFile(pid, 'limits');
    return table ? BigInt(new RegExp(`^${this.#carrier.label} +(\\d+)`, 'm').exec(table)?.[1] ?? UNLIMITED) : null;
  }

  /** Null when no process has that pid. */
  isOn(pid: number): boolean | null {
    const limit = this.#limitOf(pid);
    return limit === null ? null : limit === this.#value;
  }

  /** Whether the process has a tag in this one's place, as the members of the host's other runs do. */
  hasPeerOn(pid: number): boolean {
    return (this.#limitOf(pid) ?? 0n) / FLOOR === 1n;
  }
}
