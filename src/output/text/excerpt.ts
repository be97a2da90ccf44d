import { StringDecoder } from 'node:string_decoder';
import { Capture } from '../capture.js';
import { findError } from './first-error.js';
import { cleanText } from './text-view.js';

/** A smaller excerpt has no room for errors. */
const LEAST_LIMIT = 64 * 1024;
const PASSAGE_LENGTH = 1900;
const MOST_PASSAGES = 8;
/** What stays of each end when there are passages between them. */
const END_BYTES = 24 * 1024;
/** At three bytes a character this is within an end, so what has not been searched yet is in the tail. */
const BLOCK_LENGTH = 8 * 1024;
/** The search takes time, also from a program that passes. */
const SEARCHED_BYTES = 16 * 1024 * 1024;

/** Without a last line that is cut short, unless that is the only one. */
const wholeLines = (text: string): string => text.slice(0, text.lastIndexOf('\n') + 1) || text;

/**
 * What a report keeps of a program's output: its head, its tail, and the first errors between them. A server that logs
 * every request would otherwise push the cause of a failure out of both.
 */
export class Excerpt {
  readonly #capture: Capture;
  readonly #decoder = new StringDecoder();
  /** Each error with the lines after it. The key is its own line, so a repeated one takes no more room. */
  readonly #passages = new Map<string, string>();
  #unsearched = '';
  #leftToSearch: number;

  constructor(limit: number) {
    this.#capture = new Capture(limit);
    this.#leftToSearch = limit < LEAST_LIMIT ? 0 : SEARCHED_BYTES;
  }

  append(bytes: Buffer): void {
    this.#capture.append(bytes);
    if (this.#leftToSearch <= 0) return;
    this.#leftToSearch -= bytes.length;
    this.#unsearched += this.#decoder.write(bytes);
    if (this.#unsearched.length >= BLOCK_LENGTH) this.#search();
  }

  /** Leaves the last lines for the next time, since what follows an error among them has not come yet. */
  #search(): void {
    const text = this.#unsearched;
    const latest = text.length - PASSAGE_LENGTH;
    let from = 0;
    for (let error = findError(text, 0); error && error.start < latest; error = findError(text, from)) {
      const passage = wholeLines(text.slice(error.start, error.start + PASSAGE_LENGTH));
      const isNew = !this.#passages.has(error.line);
      if (isNew) this.#passages.set(error.line, passage);
      from = error.start + (isNew ? passage : error.line).length;
      if (this.#passages.size < MOST_PASSAGES) continue;
      this.#leftToSearch = 0;
      break;
    }
    this.#unsearched = text.slice(Math.max(from, text.lastIndexOf('\n', latest) + 1, latest - PASSAGE_LENGTH));
  }

  /** Safe for a terminal. */
  text(): string {
    const { text, bytes, bytesSeen, truncated } = this.#capture.report();
    const missingFrom = (kept: string): string[] => [...this.#passages.values()].filter((one) => !kept.includes(one));
    if (!truncated || missingFrom(text).length === 0) return cleanText(text);
    const head = wholeLines(bytes.toString('utf8', 0, END_BYTES));
    const tail = bytes.toString('utf8', bytes.length - END_BYTES).replace(/^.*\n(?=.)/, '');
    const middle = missingFrom(head + tail).map((passage) => `${passage.trimEnd()}\n[runhold: more left out]\n`);
    const marker = `\n[runhold: most of ${bytesSeen - 2 * END_BYTES} bytes left out]\n`;
    return [head.trimEnd(), marker, ...middle, tail].map((part) => cleanText(part)).join('');
  }
}
