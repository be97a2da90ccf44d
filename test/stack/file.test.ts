import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadSuite } from '../../src/stack/file/load.js';
import { expand, literal } from '../../src/stack/file/references.js';
import { jsonSchema } from '../../src/stack/file/schema.js';
import { CLI, REPO } from '../support/paths.js';
import { project, ref } from '../support/suites.js';

const p = project();
const load = (content, name = 'a.runhold.yaml') => loadSuite(p.write(name, content), p.folder);
const planOf = async (content) => {
  const { files, unparsed } = await load(content);
  assert.deepEqual(unparsed, []);
  return files[0];
};
const problemOf = async (content) => {
  const { line, message } = (await load(content)).unparsed[0].problems[0];
  return `${line}: ${message}`;
};

const CLEAN = `services:
  api:
    command: |
      echo é
      node server.js
    ports: { http: auto }
    env: { PORT: "${ref('api.http')}", VERSION: "1.10", ZIP: "007", DEBUG: "True", N: "5", ON: "true", BIG: "12345678901234567890" }
scenarios:
  - name: one
    steps:
      - run: [sleep, "0.10"]
`;

test('a BOM, CRLF, UTF-16 and unquoted numbers and booleans read as the clean file does', async () => {
  const clean = await planOf(CLEAN);
  assert.equal(clean.services[0].env.VERSION, '1.10');
  const unquoted = CLEAN.replace(/"([\w.]+)"/g, '$1');
  const utf16 = Buffer.from(`\ufeff${CLEAN}`, 'utf16le');
  for (const variant of [
    `\ufeff${CLEAN}`,
    CLEAN.replaceAll('\n', '\r\n'),
    CLEAN.replaceAll('\n', '\r'),
    unquoted,
    utf16,
    Buffer.from(utf16).swap16(),
  ]) {
    assert.deepEqual(await planOf(variant), clean);
  }
});

test('JSON, with tabs too, is the same suite as YAML', async () => {
  const json = JSON.stringify({ $schema: 'x', scenarios: [{ name: 'a', steps: [{ run: 'true' }] }] }, null, '\t');
  // On the same lines, since a plan has those.
  assert.deepEqual(await planOf(json), await planOf('\n\nscenarios:\n- name: a\n\n  steps:\n  - run: true'));
});

test('anchors and merges work, however often they are used', async () => {
  const uses = Array.from({ length: 500 }, (_, i) => `- {name: s${i}, steps: [{run: x, env: {<<: *env, B: ${i}}}]}`);
  const plan = await planOf(`x-env: &env {A: a, B: b}\nscenarios:\n${uses.join('\n')}`);
  assert.deepEqual(plan.scenarios[499].steps[0].env, { A: 'a', B: '499' });
});

test('paths are relative to the file', async () => {
  const definition = {
    services: { a: { command: 'x', cwd: '../web' }, b: { image: 'i', volumes: ['./d:/d:ro', '/tmp'] } },
  };
  const [{ services }] = (await load(definition, 'deep/a.runhold.yaml')).files;
  assert.equal(services[0].cwd, p.path('web'));
  assert.deepEqual(services[1].volumes, [
    { source: p.path('deep/d'), target: '/d', options: 'ro' },
    { source: undefined, target: '/tmp', options: undefined },
  ]);
});

const API = 'services:\n  api:\n    command: x\n';
const STEP = 'scenarios:\n  - name: a\n    steps:\n';
for (const [what, content, expected] of [
  [
    'an unknown key',
    `${API}    depends_on: [db]`,
    /^4: unknown key "depends_on" in services.api: did you mean "dependsOn"\?/,
  ],
  ['a key of compose', `${API}    environment: {}`, /^4: .*did you mean "env"/],
  ['a key like no other', `${API}    privileged: {}`, /^4: .*choose from "command"/],
  ['a misspelt required key', `${STEP}      - rnu: x`, /^4: unknown key "rnu".*did you mean "run"/],
  ['a misspelt key in a union', `${API}    ports:\n      a:\n        contaner: 1`, /^6: .*did you mean "container"/],
  [
    'a cycle',
    `${API}    dependsOn: [db]\n  db:\n    command: x\n    dependsOn: [api]`,
    /^7: dependency cycle api -> db -> api: remove "api"/,
  ],
  ['a dependency on itself', `${API}    dependsOn: [api]`, /^4: dependency cycle api -> api/],
  ['an unknown dependency', `${API}  web:\n    command: x\n    dependsOn: [apj]`, /^6: .*did you mean "api"/],
  [
    'an unknown port',
    `${API}    ports: {http: auto}\n${STEP}      - run: curl ${ref('api.htp')}`,
    /^8: unknown reference .*did you mean \$\{api\.http\}/,
  ],
  ['a variable in env', `${API}    env:\n      A: ${ref('HOME')}`, /^5: unknown reference .*secret:env\/NAME/],
  ['a secret in shell text', `${STEP}      - run: echo ${ref('secret:env/A')}`, /^4: .*only in an env value/],
  [
    'a secret in an argument',
    `${STEP}      - run: [echo, "${ref('secret:generate/A')}"]`,
    /^4: .*only in an env value/,
  ],
  ['a secret in a URL', `${API}    ready: {url: "http://a:${ref('secret:env/A')}@b"}`, /^4: .*only in an env value/],
  ['an unknown secret source', `${API}    env: {A: "${ref('secret:evn/A')}"}`, /^4: .*did you mean \$\{secret:env/],
  ['an unquoted reference', `${API}    env: {A: ${ref('api.http')}}`, /^4: .*needs quotes/],
  ['a leading !', `${STEP}      - run: ! grep error log`, /^4: .*"!" needs quotes/],
  ['a colon in text', `${STEP}      - run: echo a: b`, /^4: .*in quotes/],
  ['a repeated key', `${API}    command: y`, /^4: the key "command" appears twice/],
  [
    'a repeated scenario',
    `${STEP}      - run: x\n  - name: a\n    steps: [{run: x}]`,
    /^5: two scenarios are named "a"/,
  ],
  ['a scenario with no step', 'scenarios:\n  - name: a\n    steps: []', /^3: .*at least one step/],
  ['a bad duration', `${STEP}      - run: x\n        timeout: soon`, /^5: .*timeout cannot be "soon"/],
  ['a duration with no unit', `${STEP}      - run: x\n        timeout: 30`, /^5: .*needs a unit: give 30s or 30ms/],
  ['a bad signal', `${API}    stopSignal: SIGNOPE`, /^4: .*give a signal/],
  ['a bad pattern', `${API}    ready:\n      output: (a)\\1`, /^5: .*backreferences/],
  ['a bad URL', `${API}    ready: {url: localhost}`, /^4: .*http:\/\//],
  ['a port out of range', `${API}    ports: {a: 70000}`, /^4: .*1 to 65535/],
  ['one fixed port twice', `${API}    ports: {a: 4000, b: 4000}`, /^4: port 4000 is also api.a/],
  ['a service with nothing to run', 'services:\n  api: {env: {}}', /^2: .*a command or an image/],
  ['an image that is a flag', 'services:\n  a: {image: --privileged}', /^2: .*NAME\[:TAG\]/],
  ['an empty file', '', /^1: the top level is empty/],
  ['a no-break space', `${API}    cwd:\u00a0web\n    grace: 1s`, /^4: .*no-break space/],
  ['a number in quotes', `${STEP}      - run: x\n        retries: "1"`, /^5: .*without quotes/],
  ['bytes that are not UTF-8', Buffer.from('# é', 'latin1'), /^1: .*save it as UTF-8/],
  ['a file over 1 MiB', `#${'x'.repeat(1024 * 1024)}`, /^1: .*limit of 1 MiB/],
  ['an alias inside its own anchor', 'x-a: &a [*a]', /^1: no anchor "a"/],
  ['endless nesting', '['.repeat(800_000), /^1: this is nested more than 32 deep/],
  ['endless nesting without brackets', `\n${'- '.repeat(400_000)}`, /^2: this is nested more than 32 deep/],
  ['a second document', `${API}---\n${API}`, /^4: .*holds one document/],
] as const) {
  test(`${what} gets its line and a remedy`, async () => assert.match(await problemOf(content), expected));
}

test('a pipe is read while something writes to it, and refused when nothing does', async () => {
  execFileSync('mkfifo', [p.path('pipe.yaml')]);
  const { code, stdout } = await p.cli(['suite', 'pipe.yaml']);
  assert.deepEqual([code, /pipe.yaml:1:1: the file is a pipe that nothing has written to/.test(stdout)], [4, true]);
  const generated = `(sleep 0.3; echo 'scenarios: [{name: a, steps: [{run: "true"}]}]') | "$0" "$1" suite /dev/stdin`;
  assert.match(execFileSync('sh', ['-c', generated, process.execPath, CLI], { encoding: 'utf8' }), /1 passed/);
});

test('runaway aliases are refused', async () => {
  const levels = Array.from({ length: 30 }, (_, i) => `x-${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`);
  assert.match(await problemOf(`x-0: &a0 x\n${levels.join('\n')}`), /aliases expand this file beyond/);
});

test("a shell's own variables and escaped references are left as text", async () => {
  const run = `echo ${ref('HOME')} ${ref('secret:-none')} ${ref('name%.*')} $${ref('a.b')}`;
  const plan = await planOf({ scenarios: [{ name: 'a', steps: [{ run }] }] });
  assert.equal(
    expand(plan.scenarios[0].steps[0].run as string, () => undefined),
    run.replace('$$', '$'),
  );
  assert.equal(
    expand(literal(run), () => 'resolved'),
    run,
  );
});

test('the shipped JSON Schema is the one that the product checks with', () => {
  const shipped = JSON.parse(readFileSync(join(REPO, 'schema/suite.schema.json'), 'utf8'));
  assert.deepEqual(shipped, JSON.parse(JSON.stringify(jsonSchema())), 'run: node scripts/schema.mjs');
});
