// Which values in an environment are secrets. Both the name and the value are judged, since a setting is no secret.

import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { refuse } from '../../base/errors.js';
import { SECRETS, type SecretOptions } from '../../options/recording.js';
import { readOptions } from '../../options/table.js';
import { exactValue, hostVariables } from '../../os/host/own-start.js';
import { platform } from '../../os/platform.js';

export interface Secret {
  /** The variable that holds it. */
  readonly name: string;
  readonly value: string;
  /** Ordinary text has it too, so it is hidden only where it stands as a password. */
  readonly isWord?: boolean;
}

type Variables = Readonly<Record<string, string | null | undefined>>;
type Guess = Omit<Secret, 'name'>;

/** A shorter value that is only guessed to be a secret would blank out ordinary words. */
export const MIN_GUESSED_LENGTH = 8;
const MIN_PASSWORD_LENGTH = 3;

// `AUTH` but not `GIT_AUTHOR_NAME`, `APIKEY` but not `KEYBOARD`, `DB_PWD` but not the shell's own `PWD`.
const SECRET_NAME =
  /TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|PASSCODE|CREDENTIAL|AUTH(?!OR(?!I[SZ]))|KEY(?:S|ID|DATA)?(?![A-Z])|(?:^|_)PA(?:SS|T)(?![A-Z])|_PWD(?![A-Z])/;
const PASSWORD_NAME = /(?:PASSW(?:OR)?D|PASSPHRASE|PASSCODE|_PASS|_PWD)$/;
/** The last word of a name that says something about a secret, as in `TOKEN_TTL`. */
const SETTING_WORDS = `URL URI ENDPOINT HOST HOSTNAME DOMAIN ORIGIN PORT REGION ISSUER AUDIENCE REALM SCOPE SCOPES MODE TYPE
  METHOD METHODS SCHEME STRATEGY PROVIDER PROVIDERS BACKEND DRIVER PLUGIN MECHANISM ALGORITHM FORMAT NAME USER USERNAME EMAIL
  CLIENT_ID PREFIX FILE PATH DIR SOCK TTL TIMEOUT LIFETIME EXPIRY EXPIRATION EXPIRES_IN AGE MS SECONDS LENGTH LIMIT VERSION`;
const SETTING_NAME = new RegExp(`(?:^|_)(?:MAX|MIN)_|_(?:${SETTING_WORDS.split(/\s+/).join('|')})$`);

const SWITCH = /^(?:true|false|yes|off|none|null|undefined|enabled|disabled|required|optional)$/i;
const PATH = /^(?:~|\.{0,2})\/[a-z\d_./-]+$/;
const ADDRESS = /^(?:[a-z][a-z\d+]*:\/\/\S*|(?:localhost|\d+\.\d+\.\d+\.\d+)(?::\d+)?|[a-z][a-z\d-]*\.[a-z\d.-]+:\d+)$/;

// A password may hold a bare `@`: the last one before the path ends it.
const URL_USER = /(https?)?:\/\/([^\s/:]*)(?::([^\s/]*))?@(?=([^\s,;]{0,256}))/g;
const FIELD = /(^|[?&;]\s*|[\s._-])(password|passwd|pwd|accountkey|sharedaccesskey|api_?key|token|secret) ?= ?/gi;
const QUOTED_VALUE = /^(?:"([^"]*)"|'([^']*)'|\{([^}]*)\})/;

/** As a generated key does: a long run that is neither one word nor several. */
const randomPartsOf = (value: string): string[] =>
  (value.match(/[\w+-]{16,}/g) ?? []).filter(
    (part) => /[a-z\d]{16}/i.test(part) || (part.match(/\d+/g) ?? []).length > 2,
  );

/** Such as `postgres` or `changeme`, but not `supersecret`, which no ordinary text has, nor random letters. */
const isPlainWord = (value: string): boolean =>
  /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,15}|[a-z]{15})$/.test(value) &&
  !/[^aeiouy]{5}|.(?:secret|token|passw)|(?:secret|token|password)../i.test(value);

function asPassword(value: string, isUsedAsName = false): Guess[] {
  if (value.length < MIN_PASSWORD_LENGTH || SWITCH.test(value)) return [];
  return [{ value, isWord: value.length < MIN_GUESSED_LENGTH || isUsedAsName || isPlainWord(value) }];
}

const decodedToo = (value: string): string[] => [...new Set([value, percentDecode(value)])];

function credentialsInUrls(text: string): Guess[] {
  return [...text.matchAll(URL_USER)].flatMap(([, web, user = '', password = '', place = '']) => {
    const isElsewhere = (part: string): boolean => place.split(/[/:?]/).includes(part);
    const isPersonal = /^[a-z._-]{0,15}$|@|%40/i.test(user) || user.length < MIN_GUESSED_LENGTH || isElsewhere(user);
    const isToken = (web !== undefined && password === '' && !isPersonal) || randomPartsOf(user).length > 0;
    const isUsedAsName = (password === user || isElsewhere(password)) && randomPartsOf(password).length === 0;
    return [
      ...(isToken ? decodedToo(user).map((value) => ({ value })) : []),
      ...decodedToo(password).flatMap((value) => asPassword(value, isUsedAsName)),
    ];
  });
}

/** `?password=x&` in a URL, `Password=x;` in a connection string, and `password=x` among options. */
function credentialsInFields(text: string): Guess[] {
  const fields = [...text.matchAll(FIELD)];
  return fields.flatMap(({ 0: { length }, 1: before = '', index }, position) => {
    const rest = text.slice(index + length, fields[position + 1]?.index);
    const isQuery = /^[?&]/.test(before);
    const isList = before.startsWith(';') || (before === '' && rest.includes(';'));
    const bare = rest.split(isQuery ? /[\s&;#]/ : isList ? ';' : /[\s&;]/, 1)[0] as string;
    const value = QUOTED_VALUE.exec(rest)?.slice(1).join('') ?? bare.trim();
    // Shell text in a variable, such as an npm script, refers to its secrets and does not hold them.
    if (/^\$(?:[A-Z_]+$|[{(])/.test(value) || PATH.test(value)) return [];
    return (text.includes('://') ? decodedToo(value) : [value]).flatMap((form) => asPassword(form));
  });
}

function guessesByName(given: string, value: string, cwd: string): Guess[] {
  const name = given.replace(/([a-z])([A-Z])/g, '$1_$2').toUpperCase();
  if (!SECRET_NAME.test(name)) return [];
  const isPassword = PASSWORD_NAME.test(name);
  if (value.length < MIN_GUESSED_LENGTH) return isPassword ? asPassword(value) : [];
  // Not `resolve`, which throws when the working directory has been deleted.
  if (existsSync(isAbsolute(value) ? value : join(cwd, value))) return [];
  const looksLikeSetting = SETTING_NAME.test(name) || PATH.test(value) || ADDRESS.test(value);
  return looksLikeSetting && !isPassword && randomPartsOf(value).length === 0 ? [] : asPassword(value);
}

const folded = (name: string): string => (platform.foldsVariableCase ? name.toUpperCase() : name);

/** The values to scrub: those of the `secretEnv` variables whatever they are, and those that look like secrets. */
export function findSecrets(env: Variables, options: SecretOptions = {}, cwd = '.'): Secret[] {
  const { secretEnv, notSecret } = readOptions(SECRETS, options);
  const named = new Set(secretEnv.map(folded));
  const exempt = new Set(notSecret.map(folded));
  const variables = Object.entries(env).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  const present = new Set(variables.map(([name]) => folded(name)));
  for (const name of secretEnv) {
    if (!present.has(folded(name)))
      refuse('secretEnv', name, "name a variable that is set in the command's environment");
    if (exempt.has(folded(name))) refuse('notSecret', name, 'it is also named as a secret');
  }
  return variables.flatMap(([name, given]) => {
    if (given === '' || exempt.has(folded(name))) return [];
    // A value that is not UTF-8 may be printed as it is, or as Node reads it.
    const guesses = [...new Set([given, exactValue(name, given)])].flatMap((value) => [
      ...(named.has(folded(name)) ? [{ value }] : guessesByName(name, value, cwd)),
      ...(value.includes('@') ? credentialsInUrls(value) : []),
      ...(value.includes('=') ? credentialsInFields(value) : []),
    ]);
    return guesses.map((guess) => ({ name, ...guess }));
  });
}

/** The secrets of a command that inherits this process's variables. */
export function secretsOfCommand(overrides: Variables = {}, options: SecretOptions = {}, cwd = '.'): Secret[] {
  const inherited = hostVariables();
  const given = Object.entries(overrides).filter(([, value]) => typeof value === 'string');
  // A value that is overridden or withheld may still be in the arguments.
  const shadowed = inherited.filter(([name]) => typeof overrides[name] === 'string');
  return [
    ...findSecrets(Object.fromEntries(shadowed), { notSecret: options.notSecret }, cwd),
    ...findSecrets(Object.fromEntries([...inherited, ...given]), options, cwd),
  ];
}

const ASSIGNED = /^-{0,2}([\w.-]+)(?:=|: *)(?:(?:bearer|basic|token) +)?(.+)$/is;
const OPTION_NAME = /^--?([a-z][\w.-]*)$/i;

/** What looks like a secret in a command's arguments. An option, a header or an assignment is judged as a variable is. */
export function secretsInArguments(words: readonly string[], cwd = '.'): Secret[] {
  return words.flatMap((word, place) => {
    const option = word.startsWith('-') ? undefined : OPTION_NAME.exec(words[place - 1] ?? '')?.[1];
    const named: [string, string][] = [[option ?? 'argument', word]];
    // Twice, for an option whose value is an assignment, as in `--build-arg=TOKEN=x`.
    for (let rest = word; named.length < 3; ) {
      const [, name, value] = ASSIGNED.exec(rest) ?? [];
      if (name === undefined || value === undefined) break;
      named.push([name, value]);
      rest = value;
    }
    return named.flatMap(([name, value]) => findSecrets({ [name.replace(/[.-]/g, '_')]: value }, {}, cwd));
  });
}
