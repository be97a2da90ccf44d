import { createHash } from 'node:crypto';

/** A stream of choices that depends on its name alone. */
export class Random {
  private drawn = 0;

  constructor(private readonly name: string) {}

  private fraction(): number {
    return (
      createHash('sha256')
        .update(`${this.name}/${this.drawn++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(share: number): boolean {
    return this.fraction() < share;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }

  weighted<Key extends string>(weights: Partial<Record<Key, number>>): Key {
    const entries = Object.entries(weights) as [Key, number][];
    return this.pick(entries.flatMap(([key, weight]) => Array<Key>(weight).fill(key)));
  }
}
