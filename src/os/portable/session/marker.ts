// A marker is a random word in a variable that every descendant inherits, unless it empties its environment.
const NAME = 'RUNHOLD_TREES';
const PREFIX = `${NAME}=`;

export const MARKER_BYTES = 12;

/** A key is read back from disk, and a short or empty one would be found in every environment. */
export function isMarker(key: string): boolean {
  return key.length === MARKER_BYTES * 2 && /^[0-9a-f]+$/.test(key);
}

/** The markers of the enclosing runs come from the host, so that `inheritEnv: false` hides nothing from them. */
export function withMarker(env: readonly string[], marker: string): string[] {
  const enclosing = process.env[NAME]?.split(',').filter(isMarker) ?? [];
  return [...env.filter((entry) => !entry.startsWith(PREFIX)), PREFIX + [...enclosing, marker].join(',')];
}

/** Only the variable itself counts: a stranger may have been handed the word in some other one. */
export function carriesMarker(environment: Buffer, marker: string): boolean {
  if (!environment.includes(marker)) return false;
  const entries = environment.toString('latin1').split('\0');
  return entries.some((entry) => entry.startsWith(PREFIX) && entry.includes(marker));
}

export const markersIn = (env: readonly string[]): string[] => env.filter((entry) => entry.startsWith(PREFIX));

export const isUnderMarker = (): boolean => process.env[NAME] !== undefined;
