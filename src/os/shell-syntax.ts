// Enough of a POSIX shell's grammar to tell what each character of a script is part of. Callers only ever write a
// reference to a variable, and a shell never parses a value: a wrong guess can misplace a quote, but runs nothing.

/** `ansi` is `$'...'`. A `document` is the body of a here-document, and `verbatim` if its delimiter is quoted. */
export type Place = 'bare' | 'escaped' | 'double' | 'single' | 'ansi' | 'comment' | 'document' | 'verbatim';

export interface Syntax {
  /** One for each UTF-16 unit. */
  readonly places: readonly Place[];
  /** Where the last command ends. Only blanks, comments and the bodies of here-documents follow. */
  readonly end: number;
}

const DELIMITER = /(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+/.source;
const IN_CODE = new RegExp(
  [
    /(?<escape>\\.)/.source,
    /(?<single>'[^']*'?)/.source,
    /(?<ansi>\$'(?:\\.|[^'])*'?)/.source,
    /(?<=^|(?<!\\)[\s;&|])(?<hash>#)/.source,
    `<<<|<<(?<dash>-?)[ \\t]*(?<delimiter>${DELIMITER})`,
    /\$\{(?!\})|\{\}|\(\(|[()}"`\n]/.source,
  ].join('|'),
  'gs',
);
const IN_QUOTES = /(?<escape>\\.)|\$\(\(?|["`]/gs;

interface HereDocument {
  readonly delimiter: string;
  readonly stripsTabs: boolean;
}

/** Where the body that starts at `from` ends, and where its delimiter does, which a closing backtick may follow. */
function extentOf(text: string, from: number, { delimiter, stripsTabs }: HereDocument): [number, number] {
  const word = delimiter.replace(/['"\\]/g, '');
  for (let at = from; at < text.length; ) {
    const next = text.indexOf('\n', at) + 1 || text.length;
    const line = text.slice(at, next).replace(/\n$/, '');
    const bare = stripsTabs ? line.replace(/^\t+/, '') : line;
    if (bare === word) return [at, next];
    if (bare.startsWith(`${word}\``)) return [at, at + line.length - bare.length + word.length];
    at = next;
  }
  return [text.length, text.length];
}

/** `((` stands once for each parenthesis that is open within arithmetic, where `<<` is a shift. */
type Opening = '"' | '`' | '(' | '((' | '${';

function follow(open: Opening[], token: string): void {
  const inner = open.at(-1);
  if (token === inner && (token === '"' || token === '`')) open.pop();
  else if (token === '"' || token === '`') open.push(token);
  else if (token === '${') open.push(token);
  else if (token === '}' && inner === '${') open.pop();
  else if (token.endsWith('((')) open.push('((', '((');
  else if (token.endsWith('(')) open.push(inner === '((' ? '((' : '(');
  else if (token === ')' && inner?.startsWith('(')) open.pop();
}

function read(text: string, outer: 'bare' | 'document'): Syntax {
  const places: Place[] = [];
  const open: Opening[] = [];
  const documents: HereDocument[] = [];
  let end = 0;
  const mark = (place: Place, upTo: number): void => {
    const from = places.length;
    places.length = upTo;
    places.fill(place, from);
  };
  const markBody = (document: HereDocument): void => {
    const [bodyEnd, next] = extentOf(text, places.length, document);
    if (!/['"\\]/.test(document.delimiter))
      for (const place of read(text.slice(places.length, bodyEnd), 'document').places) places.push(place);
    mark('verbatim', next);
  };
  while (places.length < text.length) {
    const inner = open.at(-1);
    const place = inner === undefined ? outer : inner === '"' ? 'double' : 'bare';
    const tokens = place === 'bare' ? IN_CODE : IN_QUOTES;
    tokens.lastIndex = places.length;
    const { 0: token = '', index = text.length, groups = {} } = tokens.exec(text) ?? ({} as Partial<RegExpExecArray>);
    const words = text.slice(places.length, index).trimEnd();
    if (words !== '') end = places.length + words.length;
    mark(place, index);
    const after = index + token.length;
    const isComment = groups.hash !== undefined && inner !== '${';
    if (isComment) mark('comment', (text.indexOf('\n', after) + 1 || text.length + 1) - 1);
    else if (groups.escape) mark('escaped', after);
    else if (groups.single) mark('single', after);
    // Without an escape it is as good as plain quotes, which is what dash takes it for.
    else if (groups.ansi) mark(token.includes('\\') ? 'ansi' : 'single', after);
    else if (place === 'document' && token === '"') mark(place, after);
    else {
      mark(token === '"' ? 'double' : place, after);
      if (groups.delimiter === undefined) follow(open, token);
      else if (inner !== '((' && outer === 'bare')
        documents.push({ delimiter: groups.delimiter, stripsTabs: groups.dash === '-' });
    }
    if (token === '\n') documents.splice(0).forEach(markBody);
    else if (token !== '' && !isComment) end = after;
  }
  return { places, end };
}

export const syntaxOf = (script: string): Syntax => read(script, 'bare');

/** What to write in that place for the variable's value, as one piece of text. Undefined where nothing is expanded. */
export function referenceIn(place: Place | undefined, variable: string): string | undefined {
  const reference = `\${${variable}}`;
  // This form is one word whether it stands bare or in double quotes, so it does not matter which was guessed.
  const word = `\${${variable}+"${reference}"}`;
  if (place === 'verbatim') return undefined;
  if (place === 'document') return reference;
  if (place === 'single') return `'${word}'`;
  return place === 'ansi' ? `'${word}$'` : word;
}
