import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Secrets } from '../../src/output/scrub/scrub.js';
import { findSecrets } from '../../src/output/scrub/secrets.js';

/** A word is shown in brackets. */
const found = (env, options?) => findSecrets(env, options).map(({ value, isWord }) => (isWord ? `(${value})` : value));
const RANDOM = 'q7Zk2Lm9Xw4Rt8Vb1Nc5';

test('names that say secret are found, and names that only resemble them are not', () => {
  const secret =
    'GH_TOKEN mySecret PGPASSWORD DB_PASS MYSQL_PWD npm_config__auth AUTHORIZATION CREDENTIALS APIKEY KEY_ID ACCESSKEYID GH_PAT';
  const plain = 'PWD OLDPWD GIT_AUTHOR_NAME KEYBOARD_LAYOUT BYPASS_LIST PASSENGER_APP HOME NODE_PATH FILE_PATTERN';
  const env = Object.fromEntries(`${secret} ${plain}`.split(' ').map((name) => [name, `value-of-${name}`]));
  assert.deepEqual(
    found(env),
    secret.split(' ').map((name) => `value-of-${name}`),
  );
});

test('a setting is not a secret, whatever else its name has', () => {
  const settings = {
    NEXTAUTH_URL: 'http://localhost:3000',
    AUTH_SERVER: 'https://login.example.com/oauth/authorize',
    AUTH_UPSTREAM: 'localhost:9000',
    AUTH0_DOMAIN: 'shop.eu.example.com',
    AUTH_MODE: 'client-certificate',
    AUTH: 'required',
    TOKEN_TTL: '86400000',
    MAX_TOKENS: '10000000',
    SECRET_NAME: 'shop-production-database',
    SSH_AUTH_SOCK: '/no/such/agent.123',
    APP_CREDENTIALS: './not/yet/there.json',
    REMOTE: 'ssh://git@host/x https://jane.smith@host/x https://big-company-ltd-2@host/big-company-ltd-2',
    npm_lifecycle_script: 'DB_PASSWORD=$PASSWORD PWD=/srv/shop node .',
  };
  assert.deepEqual(found(settings), []);
});

test("a value that looks random is a secret under a setting's name too", () => {
  const hook = `https://hooks.example.com/services/${RANDOM}`;
  assert.deepEqual(found({ SECRET_HOOK_URL: hook, TOKEN_NAME: RANDOM, A_KEY: `/${RANDOM}` }), [
    hook,
    RANDOM,
    `/${RANDOM}`,
  ]);
});

test('a password is a word if ordinary text could have it', () => {
  const words = ['postgres', 'Password', 'changeme', 'root', 'a1b2'];
  const others = ['supersecret', 'hunter22', 'xkqjzvbnwplm', 'correcthorsebattery', 'aBcDeFuGiH', '12345678'];
  assert.deepEqual(
    [...words, ...others].flatMap((value) => found({ DB_PASSWORD: value })),
    [...words.map((word) => `(${word})`), ...others],
  );
  assert.deepEqual(found({ A: 'pg://postgres:postgres@db', B: 'pg://me:shop_test@db/shop_test' }), [
    '(postgres)',
    '(shop_test)',
  ]);
  assert.deepEqual(found({ DB_PASSWORD: 'postgres' }, { secretEnv: ['DB_PASSWORD'] }), ['postgres']);
});

test('short values and existing paths count only when named', () => {
  const env = { A_TOKEN: 'short', KEY_FILE: process.execPath, EMPTY: '' };
  assert.deepEqual(found(env), []);
  assert.deepEqual(found(env, { secretEnv: Object.keys(env) }), ['short', process.execPath]);
  assert.throws(() => found(env, { secretEnv: ['TYPO'] }), /secretEnv cannot be "TYPO"/);
});

test('notSecret exempts a variable, which need not be set', () => {
  const env = { CACHE_KEY: RANDOM, DB: 'pg://me:hunter22@db', A_TOKEN: 'still-hidden' };
  assert.deepEqual(found(env, { notSecret: ['CACHE_KEY', 'DB', 'UNSET'] }), ['still-hidden']);
  assert.throws(() => found(env, { notSecret: ['DB'], secretEnv: ['DB'] }), /also named as a secret/);
  assert.throws(() => found(env, { notSecret: 'DB' }), /give a list/);
  assert.throws(() => found(env, { notSecret: ['DB=hunter22'] }), /"DB=\.\.\.": give a name/);
});

test('credentials inside URLs and connection strings are found', () => {
  const cases = {
    'postgres://app:p%40ss-word@db/x': ['p%40ss-word', 'p@ss-word'],
    'redis://:with@at-sign@h:1': ['with@at-sign'],
    'http://host:12345678/a@b': [],
    'https://tok_4f9a1c@host/repo.git': ['tok_4f9a1c'],
    [`https://${RANDOM}:@host`]: [RANDOM],
    'jdbc:pg://db/x?user=me&password=p%26ss-word&ssl=true': ['p%26ss-word', 'p&ss-word'],
    'Server=db;User Id=sa;Password=two words&1;Encrypt=true': ['two words&1'],
    'Password=comes first!;Server=db': ['comes first!'],
    'Server=db; Pwd={with;semicolon}': ['with;semicolon'],
    'AccountName=shop;AccountKey=bWFkZSB1cA+/==;': ['bWFkZSB1cA+/=='],
    'host=db password=hunter22 dbname=shop': ['hunter22'],
    '-Xmx1g -Ddb.password=hunter22 -Dx=y': ['hunter22'],
  };
  for (const [value, expected] of Object.entries(cases)) assert.deepEqual(found({ PLAIN: value }), expected, value);
});

// No line or run of it is long enough to be scrubbed by itself.
const AWKWARD = `zq1'zq2"z\nq3\\ é/+&<$x>~zq4`;
const secrets = new Secrets([AWKWARD]);

function assertHidden(text: string, set = secrets) {
  assert.match(set.scrub(text), /\[redacted\]/, text);
  assert.doesNotMatch(set.scrub(text), /zq|q3/, text);
}

test('JSON-escaped and URL-encoded forms are scrubbed', () => {
  const json = JSON.stringify({ token: AWKWARD });
  const ascii = json.replace('é', '\\u00e9');
  const go = json.replace('&<$x>', '\\u0026\\u003c$x\\u003e');
  for (const text of [json, JSON.stringify({ body: json }), ascii, ascii.replace('/', '\\/'), go, inspect(AWKWARD)])
    assertHidden(text);
  const { href } = Object.assign(new URL('http://host'), { password: AWKWARD });
  for (const text of [encodeURIComponent(AWKWARD), encodeURI(AWKWARD), `${new URLSearchParams({ t: AWKWARD })}`, href])
    assertHidden(text);
});

test('what a real shell prints of a secret is scrubbed', { skip: process.platform === 'win32' }, () => {
  for (const S of [`zq1'zq2"q3\\ &<$x>~zq4`, `'zq1\tzq2'é`]) {
    for (const LC_ALL of ['C', 'C.UTF-8']) {
      for (const script of ['set -x; : "$S"', 'set -x; T="Bearer $S"', 'printf %q "$S"', 'export -p | grep " S="']) {
        for (const shell of script.includes('%q') ? ['bash'] : ['bash', 'sh']) {
          const env = { PATH: process.env.PATH, S, LC_ALL };
          assertHidden(
            execFileSync(shell, ['-c', `exec 2>&1; ${script}`], { env, stdio: ['ignore', 'pipe'] }).toString(),
            new Secrets([S]),
          );
        }
      }
    }
  }
});

test('base64 is scrubbed at any alignment, and no more than a few bits of the secret are left', () => {
  for (const secret of ['hunter22', 'hunter222', '???>>>~~~a', RANDOM.repeat(5)]) {
    const set = new Secrets([secret]);
    assert.equal(set.scrub(btoa(secret)), '[redacted]');
    assert.equal(set.scrub(btoa(secret).replace(/.{76}/g, '$&\n')), '[redacted]');
    for (const [before, after] of ['', 'a', 'ab', 'abc'].flatMap((start) =>
      ['', '\n', 'xyz'].map((end) => [start, end]),
    )) {
      for (const encoding of ['base64', 'base64url'] as const) {
        const out = set.scrub(Buffer.from(before + secret + after).toString(encoding));
        assert.match(
          out,
          new RegExp(`^.{${Math.ceil((before.length * 4) / 3)}}\\[redacted\\].{0,${after.length + 3}}=*$`),
        );
      }
    }
  }
  for (const encoding of ['utf8', 'latin1'] as const) {
    const header = Buffer.from('me:pässwörd-42', encoding).toString('base64');
    assert.equal(new Secrets(['pässwörd-42']).scrub(header), 'bWU6[redacted]');
  }
  const word = new Secrets(findSecrets({ DB: 'pg://postgres:postgres@db' }));
  assert.match(word.scrub(`Basic ${btoa('me:postgres')}`), /^Basic bWU6\[redacted\]$/);
});
