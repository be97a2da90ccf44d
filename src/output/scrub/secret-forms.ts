// The ways in which everyday programs spell a value when they print it.
import { toBytes } from '../../os/host/raw-bytes.js';

type Spelling = (text: string) => string;

const codeOf = (character: string, radix: number, width: number): string =>
  character.charCodeAt(0).toString(radix).padStart(width, '0');
/** One character for each byte. */
const bytesOf: Spelling = (text) => toBytes(text).toString('latin1');

const json: Spelling = (text) => JSON.stringify(text).slice(1, -1);
const jsonEscaping = (text: string, characters: RegExp): string =>
  json(text).replace(characters, (character) => `\\u${codeOf(character, 16, 4)}`);
const asciiJson: Spelling = (text) => jsonEscaping(text, /[^ -~]/g);

const JSON_SPELLINGS: readonly Spelling[] = [
  json,
  // JSON inside a JSON log line.
  (text) => json(json(text)),
  // Python, then PHP, Go and .NET.
  asciiJson,
  (text) => asciiJson(text).replaceAll('/', '\\/'),
  (text) => jsonEscaping(text, /[<>&\u2028\u2029]/g),
  (text) =>
    json(text).replace(/\\.|[^ -~]|[<>&'+`]/g, (found) =>
      found.length === 1 || found === '\\"' ? `\\u${codeOf(found.slice(-1), 16, 4).toUpperCase()}` : found,
    ),
];

/** Between single quotes with backslash escapes: bash's `$'...'`, Python's `repr` and Node's `inspect`. */
const backslashed: Spelling = (text) =>
  json(text).replace(/\\.|'/g, (found) => (found === "'" ? "\\'" : found === '\\"' ? '"' : found));

const SHELL_SPELLINGS: readonly Spelling[] = [
  // `set -x`, then dash's `export -p` and Python's `shlex`.
  (text) => text.replaceAll("'", "'\\''"),
  (text) => text.replaceAll("'", `'"'"'`),
  // bash's `export -p`, then `printf %q`.
  (text) => text.replace(/["$`\\]/g, '\\$&'),
  (text) => text.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]/g, '\\$&'),
  backslashed,
  // Node's `inspect` picks quotes that need no escape.
  (text) => json(text).replaceAll('\\"', '"'),
  // bash in the C locale.
  (text) => bytesOf(backslashed(text)).replace(/[\x80-\xff]/g, (byte) => `\\${codeOf(byte, 8, 3)}`),
];

/** What RFC 3986, Python's `quote`, `encodeURIComponent`, `encodeURI`, a form and a URL's password each encode. */
const URL_ENCODED = [
  /[^\w.~-]/g,
  /[^\w.~/-]/g,
  /[^\w.~!'()*-]/g,
  /[^\w.~!'()*#$&+,/:;=?@-]/g,
  /[^\w.*-]/g,
  /[^\w.~!'()*$%&+,-]/g,
];

function urlForms(text: string): string[] {
  const bytes = bytesOf(text);
  const encoded = URL_ENCODED.map((set) => bytes.replace(set, (byte) => `%${codeOf(byte, 16, 2).toUpperCase()}`));
  return [...new Set(encoded)]
    .flatMap((form) => [form, form.replaceAll('%20', '+')])
    .flatMap((form) => [form, form.replace(/%\d[A-F]|%[A-F]./g, (code) => code.toLowerCase())]);
}

/** A shorter piece of base64 turns up by chance. */
const MIN_BASE64_LENGTH = 8;
/** Where `base64` and `openssl` break their lines. */
const WRAPPED_LINES = [/.{76}(?=.)/g, /.{64}(?=.)/g];

/** Three bytes make four characters, so a value has three spellings, by the number of bytes that precede it. */
function base64Spellings(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((before) => {
    const encoded = Buffer.concat([Buffer.alloc(before), bytes]).toString('base64');
    // A character at either edge also has bits of the neighbouring byte, unless the value ends the data.
    const first = Math.ceil((before * 4) / 3);
    const inner = encoded.slice(first, Math.floor(((before + bytes.length) * 4) / 3));
    if (inner.length < MIN_BASE64_LENGTH) return [];
    const plain = [inner, encoded.slice(first)];
    const urlSafe = plain.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'));
    const wrapped =
      before === 0 ? WRAPPED_LINES.flatMap((line) => plain.map((form) => form.replace(line, '$&\n'))) : [];
    return [...plain, ...urlSafe, ...wrapped];
  });
}

/** `btoa` and Python's requests encode a password as Latin-1. */
export function base64Forms(text: string): string[] {
  const encodings = /[\u0100-\uffff]/.test(text) ? [toBytes(text)] : [toBytes(text), Buffer.from(text, 'latin1')];
  return [...new Set(encodings.flatMap(base64Spellings))];
}

/** JSON-escaped, shell-quoted and URL-encoded. */
export function escapedForms(text: string): string[] {
  if (/^[\w.-]*$/.test(text)) return [];
  return [...new Set([...[...JSON_SPELLINGS, ...SHELL_SPELLINGS].map((spell) => spell(text)), ...urlForms(text)])];
}
