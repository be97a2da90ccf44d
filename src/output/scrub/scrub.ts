import { toBytes } from '../../os/host/raw-bytes.js';
import { RedrawScrubber } from './redrawn.js';
import { type Range, SecretFinder, withoutControls } from './secret-finder.js';
import { base64Forms, escapedForms } from './secret-forms.js';
import { type Needle, type NeedleKind, SecretSearch } from './secret-search.js';
import { MIN_GUESSED_LENGTH, type Secret } from './secrets.js';

export const REDACTED = '[redacted]';
const MARKER = Buffer.from(REDACTED);
const NOTHING = Buffer.alloc(0);

/** The values that one process scrubs. They exist only in its memory. */
export class Secrets {
  readonly #added = new Set<string>();
  readonly #known = { value: new Set<string>(), form: new Set<string>(), word: new Set<string>() };
  readonly #needles: Needle[] = [];
  #index: SecretSearch | undefined;

  constructor(secrets: Iterable<string | Secret> = []) {
    for (const secret of secrets) this.add(secret);
  }

  /** Takes effect at once, in every scrubber made from this set. */
  add(secret: string | Secret): void {
    const { value, isWord = false } = typeof secret === 'string' ? { value: secret } : secret;
    const added = `${isWord} ${value}`;
    // A suite may give one key to each of its steps.
    if (this.#added.has(added)) return;
    this.#added.add(added);
    // A shell drops the blanks around an unquoted value, and many programs do.
    const trimmed = value.trim();
    // Bytes that are not UTF-8 may be printed as a decoder reads them.
    const decoded = toBytes(trimmed).toString();
    // A program may print the lines of a key one by one, indented or prefixed.
    const lines = value.split('\n').map((line) => line.trim());
    for (const part of [value, trimmed, decoded, ...lines.filter((line) => line.length >= MIN_GUESSED_LENGTH)]) {
      this.#addNeedle(part, isWord ? 'word' : 'value');
    }
    for (const form of escapedForms(trimmed)) this.#addNeedle(form, isWord ? 'word' : 'form');
    for (const form of base64Forms(trimmed)) this.#addNeedle(form, 'form');
  }

  /** Undefined while there is nothing to look for. */
  get search(): SecretSearch | undefined {
    if (this.#needles.length > 0) this.#index ??= new SecretSearch([...this.#needles]);
    return this.#index;
  }

  /** The values themselves, without their encoded forms and those that are secret only in a password's place. */
  get values(): Buffer[] {
    return this.#needles.flatMap(({ bytes, kind }) => (kind === 'value' ? [bytes] : []));
  }

  /** JSON with every text in it scrubbed. */
  stringify(data: unknown): string {
    return JSON.stringify(data, (_, value) => (typeof value === 'string' ? this.scrub(value) : value));
  }

  scrub(text: string): string {
    const scrubber = new Scrubber(this);
    return Buffer.concat([scrubber.push(toBytes(text)), scrubber.end()]).toString();
  }

  #addNeedle(text: string, kind: NeedleKind): void {
    if (text === '' || this.#known[kind].has(text) || this.#known.value.has(text)) return;
    this.#known[kind].add(text);
    const bytes = toBytes(text);
    const visible = /[^\t\n -~]/.test(text) ? withoutControls(bytes) : bytes;
    this.#needles.push({ bytes, kind });
    if (visible.length > 0 && visible.length < bytes.length) this.#needles.push({ bytes: visible, kind });
    this.#index = undefined;
  }
}

/** Replaces the secrets in one stream: those that are written out, and then those that only cursor moves would spell. */
export class Scrubber {
  readonly #written: WrittenScrubber;
  #redrawn: RedrawScrubber | undefined;
  readonly #secrets: Secrets;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
    this.#written = new WrittenScrubber(secrets);
  }

  /** What may be passed on now. Like `chunk`, of which it may be a part, it is valid until the next `push`. */
  push(chunk: Buffer): Buffer {
    return this.#scrubRedrawn(this.#written.push(chunk));
  }

  /** What was held back, now that nothing follows. */
  end(): Buffer {
    return this.#scrubRedrawn(this.#written.end());
  }

  #scrubRedrawn(bytes: Buffer): Buffer {
    if (this.#secrets.search === undefined || bytes.length === 0) return bytes;
    this.#redrawn ??= new RedrawScrubber((text) => scrubAgain(this.#secrets, text));
    return this.#redrawn.push(bytes);
  }
}

/** Scrubs text that was scrubbed before, or returns undefined if it has no secret. Markers are passed over, since a short secret may be a part of one. */
function scrubAgain(secrets: Secrets, text: Buffer): Buffer | undefined {
  const parts: Buffer[] = [];
  let isChanged = false;
  for (let start = 0; start < text.length; ) {
    const marker = text.indexOf(MARKER, start);
    const end = marker < 0 ? text.length : marker;
    const scrubber = new WrittenScrubber(secrets);
    const scrubbed = [scrubber.push(text.subarray(start, end)), scrubber.end()];
    isChanged ||= scrubbed.some((part) => part.includes(MARKER));
    start = end + MARKER.length;
    parts.push(...scrubbed, text.subarray(end, start));
  }
  return isChanged ? Buffer.concat(parts) : undefined;
}

/** Replaces secrets wherever a stream's chunks are cut, and whatever controls lie between their bytes. */
class WrittenScrubber {
  #finder: SecretFinder | undefined;
  /** The end of the stream, from the offset `base` on, which the finder needs again. It is a part of `room`. */
  #kept: Buffer = NOTHING;
  #base = 0;
  #room = NOTHING;
  /** The stream has been passed on, or replaced, up to this offset. */
  #settled = 0;
  /** The settled bytes end in a marker, which an overlapping secret shares. */
  #marked = false;
  readonly #secrets: Secrets;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  push(chunk: Buffer): Buffer {
    const { search } = this.#secrets;
    if (search === undefined || chunk.length === 0) return chunk;
    this.#finder ??= new SecretFinder(search);
    const finder = this.#finder;
    finder.use(search);
    const bytes = this.#kept.length === 0 ? chunk : this.#keep(chunk);
    finder.scan(bytes, this.#base, false);
    const out = this.#release(bytes, finder.found, finder.undecided);
    const rest = bytes.subarray(finder.needed - this.#base);
    this.#kept = bytes === chunk ? this.#keep(rest) : rest;
    this.#base = finder.needed;
    return out;
  }

  end(): Buffer {
    const finder = this.#finder;
    const kept = this.#kept;
    if (finder === undefined) return NOTHING;
    finder.scan(kept, this.#base, true);
    const out = this.#release(kept, finder.found, this.#base + kept.length);
    this.#finder = undefined;
    this.#kept = NOTHING;
    this.#base = 0;
    this.#settled = 0;
    return out;
  }

  /** `kept` and then these bytes. What is kept moves only when the room runs out, however small the chunks are. */
  #keep(bytes: Buffer): Buffer {
    const kept = this.#kept;
    const size = kept.length + bytes.length;
    let start = kept.length === 0 ? 0 : kept.byteOffset;
    if (start + size > this.#room.length) {
      if (2 * size > this.#room.length) this.#room = Buffer.allocUnsafeSlow(3 * size);
      kept.copy(this.#room);
      start = 0;
    }
    this.#room.set(bytes, start + kept.length);
    return this.#room.subarray(start, start + size);
  }

  /** Settles everything before `limit`, and to the end of any secret that starts there or earlier. */
  #release(bytes: Buffer, found: Range[], limit: number): Buffer {
    const parts: Buffer[] = [];
    const passOn = (end: number): void => void parts.push(bytes.subarray(this.#settled - this.#base, end - this.#base));
    const waiting = found.findIndex(([start]) => start > limit);
    for (const [start, end] of found.splice(0, waiting < 0 ? found.length : waiting)) {
      if (end <= this.#settled) continue;
      if (start > this.#settled) passOn(start);
      if (start >= this.#settled || !this.#marked) parts.push(MARKER);
      this.#settled = end;
      this.#marked = true;
    }
    if (limit > this.#settled) {
      passOn(limit);
      this.#settled = limit;
      this.#marked = false;
    }
    return parts.length > 1 ? Buffer.concat(parts) : (parts[0] ?? NOTHING);
  }
}
