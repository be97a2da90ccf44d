export type Path = readonly (string | number)[];

/** A fault in a suite, placed by its path in the data. */
export interface Finding {
  readonly path: Path;
  /** The key is at fault, not its value. */
  readonly atKey?: boolean;
  readonly message: string;
}

/** Few enough to read, and a bound on the work that a file full of faults can cause. */
export const MAX_FINDINGS = 20;

export const describePath = (path: Path): string =>
  path
    .map((part) => (typeof part === 'number' ? `[${part}]` : `.${part}`))
    .join('')
    .replace(/^\./, '') || 'the top level';
