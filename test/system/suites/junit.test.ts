// libxml2 reads and validates what runhold writes.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import fc from 'fast-check';
import { fixture } from '../../support/paths.js';
import { project, scenario } from '../../support/suites.js';

/** Runs a suite, validates its report, and returns a way to ask it in XPath. */
async function junitOf(p, definition, ...flags: string[]) {
  await p.suite(definition, '--junit', 'out.xml', ...flags);
  const xmllint = (...args: string[]) =>
    execFileSync('xmllint', ['--nonet', ...args, p.path('out.xml')], { encoding: 'utf8', stdio: 'pipe' });
  xmllint('--noout', '--schema', fixture('junit-subset.xsd'));
  return (path: string) => xmllint('--xpath', `string(${path})`).replace(/\n$/, '');
}

const totals = (ask) => ['tests', 'failures', 'errors'].map((name) => Number(ask(`/testsuites/@${name}`)));

test('each verdict has its element, and a retry that passed keeps its output', async () => {
  const scenarios = [
    scenario('passes', 'true'),
    scenario('fails', 'echo why; false'),
    scenario('hangs', { run: 'sleep 50', timeout: '50ms' }),
    scenario('flaky', { run: 'test -e once || { touch once; echo first try; false; }', retries: 1 }),
  ];
  const ask = await junitOf(project(), { scenarios });
  assert.deepEqual(totals(ask), [4, 1, 1]);
  assert.equal(ask('count(//testcase[@name="passes"]/*)'), '0');
  assert.match(ask('//testcase[@name="fails"]/failure'), /\nwhy\n/);
  assert.equal(ask('//testcase[@name="hangs"]/error/@type'), 'INCONCLUSIVE');
  assert.match(ask('//testcase[@name="flaky"]/system-out'), /\nfirst try\n/);
});

test('names and output stay text', async () => {
  const text = `]]></failure><testcase name="x"/>&amp; &#0; <!-- '" é 😀`;
  const p = project();
  p.write('text', text);
  const ask = await junitOf(p, { scenarios: [scenario(text, { name: text, run: 'cat text; false' })] });
  assert.deepEqual([ask('count(//testcase)'), ask('//testcase/@name')], ['1', text]);
  assert.ok(ask('//failure').endsWith(`\n${text}`) && ask('//failure/@message').includes(text));
});

test('it is valid whatever bytes a step printed, and whatever a name holds', async () => {
  const p = project();
  const edges = ['00', '1b5b33316d', 'efbfbe', 'efbfbf', 'eda080', 'c285', 'c0af', 'f4908080', 'e282', '0b0c7f'];
  const outputs = [
    ...edges.map((hex) => Buffer.from(hex, 'hex')),
    ...fc
      .sample(fc.uint8Array({ minLength: 2000, maxLength: 4000 }), { seed: 6, numRuns: 30 })
      .map((bytes) => Buffer.from(bytes)),
    Buffer.from('😀'.repeat(100_001)),
  ];
  const scenarios = outputs.map((bytes, index) =>
    scenario(`${index} \u0001\uffff\ud800`, `cat ${p.write(`bytes-${index}`, bytes)}; false`),
  );
  assert.deepEqual(totals(await junitOf(p, { scenarios })), [outputs.length, outputs.length, 0]);
});

test("many attempts' output stays within the parser's limit on a text", async () => {
  const p = project();
  p.write('bytes', Buffer.alloc(70_000, 0xff));
  const ask = await junitOf(p, { scenarios: [scenario('a', { run: 'cat bytes; false', retries: 100 })] });
  assert.deepEqual(totals(ask), [1, 1, 0]);
});

test('where no scenario ran, the report is made of errors', async () => {
  const services = { db: { command: 'echo service-only-text; exit 1', ready: { output: 'never' } } };
  const p = project();
  const ask = await junitOf(p, { services, scenarios: [scenario('a', 'true')] }, '--no-fail-on-env-error');
  assert.deepEqual([totals(ask), ask('//error/@type')], [[2, 0, 2], 'ENV_ERROR']);
  assert.match(p.read('out.xml'), /service-only-text/);

  const unparsed = await junitOf(project(), 'scenarois: []');
  assert.deepEqual(totals(unparsed), [1, 0, 1]);
  assert.match(unparsed('//error'), /^test.runhold.yaml:1:1: unknown key/);
});
