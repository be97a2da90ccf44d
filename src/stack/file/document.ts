// YAML or JSON text as plain data, and the way back from a path in that data to a line.
import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  type Pair,
  Parser,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { quote } from '../../base/errors.js';
import type { Finding } from './findings.js';
import type { FileProblem } from './plan.js';

/** A file with no alias cannot reach this: it bounds only what aliases add. */
const MAX_EXPANDED_SIZE = 4 * 1024 * 1024;
const MAX_DEPTH = 32;
const TOO_DEEP = `this is nested more than ${MAX_DEPTH} deep`;
const MERGE_KEY = '<<';
/** The keys whose `True` is a boolean, and not text to pass on. */
const SWITCHES = ['anyListener', 'oneShot', 'pty'];

export class DocumentError extends Error {
  readonly problem: FileProblem;

  constructor(problem: FileProblem) {
    super(problem.message);
    this.problem = problem;
  }
}

export interface SuiteDocument {
  readonly data: unknown;
  locate(finding: Finding): FileProblem;
}

/** `1.10`, `007` and `True` reach a command as they were typed. */
function scalarValue({ value, source }: Scalar): unknown {
  return value === null || source === undefined || String(value) === source ? value : source;
}

export const isMapping = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

interface Converted {
  readonly value: unknown;
  readonly size: number;
}

/** The library's own conversion limits aliases by count, and takes quadratic time over aliases and over keys. */
function toData(root: unknown, fail: (node: unknown, message: string) => never): unknown {
  const anchors = new Map<string, Converted>();
  let size = 0;

  function mapping(pairs: readonly { key: unknown; value: unknown }[], depth: number): object {
    const own = new Map<string, unknown>();
    const merged: [string, unknown][][] = [];
    for (const pair of pairs) {
      if (!isScalar(pair.key)) fail(pair.key, 'a key must be text: put a value that contains braces in quotes');
      const key = String(convert(pair.key, depth) ?? pair.key.source);
      const value = convert(pair.value, depth);
      if (key === MERGE_KEY) {
        const sources = [value].flat();
        if (!sources.every(isMapping)) fail(pair.value, `${MERGE_KEY} takes a mapping, or a list of them`);
        for (const source of sources) merged.push(Object.entries(source));
      } else if (own.has(key)) fail(pair.key, `the key ${quote(key)} appears twice: remove one`);
      else own.set(key, SWITCHES.includes(key) && isScalar(pair.value) ? pair.value.value : value);
    }
    return Object.fromEntries([...merged.reverse().flat(), ...own]);
  }

  function convert(node: unknown, depth: number): unknown {
    if (!isNode(node)) return null;
    if (depth > MAX_DEPTH) fail(node, TOO_DEEP);
    if (isAlias(node)) {
      const target = anchors.get(node.source) ?? fail(node, `no anchor ${quote(node.source)} ends before this alias`);
      size += target.size;
      if (size > MAX_EXPANDED_SIZE) fail(node, 'aliases expand this file beyond 4 MiB: use fewer or smaller ones');
      return target.value;
    }
    // To YAML, `run: ! grep error log` is `grep error log` with a tag: the step would pass when it should fail.
    if (node.tag?.startsWith('!')) fail(node, 'text that starts with "!" needs quotes');
    const sizeBefore = size;
    size += 1 + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    let value: unknown;
    if (isMap(node)) value = mapping(node.items, depth + 1);
    else value = isSeq(node) ? node.items.map((item) => convert(item, depth + 1)) : scalarValue(node);
    if (node.anchor) anchors.set(node.anchor, { value, size: size - sizeBefore });
    return value;
  }

  return convert(root, 0);
}

const pairsByMap = new WeakMap<YAMLMap, Map<unknown, Pair>>();

/** Every service's line is looked up, so a search of the mapping for each would take quadratic time. */
function pairAt(map: YAMLMap, name: unknown): Pair | undefined {
  if (!pairsByMap.has(map)) {
    pairsByMap.set(map, new Map(map.items.map((pair) => [isScalar(pair.key) && pair.key.source, pair])));
  }
  return pairsByMap.get(map)?.get(name);
}

/** The deepest node on the path: a missing key is blamed on its mapping, and a merged one on the merge. */
function nodeAt(root: unknown, { path, atKey }: Finding): unknown {
  let node = root;
  for (const [depth, part] of path.entries()) {
    const pair = isMap(node) ? pairAt(node, part) : undefined;
    if (pair && atKey && depth === path.length - 1) return pair.key;
    const child = isSeq(node) ? node.items[part as number] : (pair?.value ?? pair?.key);
    if (!isNode(child)) break;
    node = child;
  }
  return node;
}

const REMEDIES: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY:
    'a mapping cannot start here: check the indentation, and put text that contains ": " in quotes',
};

function remedyFor({ code, message, pos: [start] }: YAMLError, text: string): string {
  if (text.startsWith('${', start - 1)) return 'inside [ ] or { }, a value with a reference needs quotes';
  const [line = ''] = text.slice(text.lastIndexOf('\n', start) + 1).split('\n', 1);
  if (line.startsWith('```')) return 'this line is a Markdown fence: remove it, and the one that closes it';
  if (line.includes('\u00a0')) return 'this line has a no-break space, which is no space to YAML: type a plain one';
  return REMEDIES[code] ?? message;
}

/** The parser's tokens up to the first fault. Left to itself it builds a whole tree, however deep, before any check. */
function* tokensOf(text: string, lines: LineCounter, tooDeep: (offset: number) => never): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) tooDeep(parser.offset - lexeme.length);
  }
  yield* parser.end();
}

export function readDocument(saved: string): SuiteDocument {
  // YAML counts a lone carriage return as a line break, and the library does not.
  const text = saved.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const at = (offset: number, message: string): FileProblem => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col, message };
  };
  const startOf = (node: unknown): number => (node as Node | null)?.range?.[0] ?? 0;
  function fail(offset: number, message: string): never {
    throw new DocumentError(at(offset, message));
  }

  const tokens = tokensOf(text, lineCounter, (offset) => fail(offset, TOO_DEEP));
  const [first, second] = new Composer({ uniqueKeys: false, schema: 'core' }).compose(tokens, true, text.length);
  const document = first as Document.Parsed;
  const [error] = document.errors;
  if (error) fail(error.pos[0], remedyFor(error, text));
  if (second) fail(second.range[0], 'a suite file holds one document: put the next one in a file of its own');
  const data = toData(document.contents, (node, message) => fail(startOf(node), message));
  return { data, locate: (finding) => at(startOf(nodeAt(document.contents, finding)), finding.message) };
}
