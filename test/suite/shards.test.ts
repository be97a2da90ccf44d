import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { deal } from '../../src/suite/shards/deal.js';
import { project, scenario } from '../support/suites.js';

const names = ({ scenarios }) => scenarios.map(({ name }) => name).join(' ');
const passing = (letters: string) => ({ scenarios: [...letters].map((name) => scenario(name, 'true')) });

/** Runs a shard on a machine of its own, as it were, and downloads it to `p` as CI does. */
async function download(p, folder: string, definition, ...flags: string[]) {
  const { directory } = await project().result(definition, '--record', ...flags);
  cpSync(directory, p.path(`shards/${folder}`), { recursive: true, filter: (path) => !path.endsWith('/local') });
}

async function merged(p, ...words: string[]) {
  const { code, stdout } = await p.cli(['report', '--json', ...words]);
  const result = JSON.parse(stdout);
  return { ...result, code, faults: result.shardFaults.map(({ name, message }) => `${name} ${message}`) };
}

test('shards from different folders merge into one verdict and one report, in the order of declaration', async () => {
  const p = project();
  const definition = { scenarios: [...passing('abcd').scenarios, scenario('e', 'echo the cause; exit 1')] };
  // The same file, as another checkout would save it.
  const withCrlf = `# a comment\r\n${JSON.stringify(definition, null, 1).replaceAll('\n', '\r\n')}`;
  await Promise.all([
    download(p, 'one', definition, '--shard', '1/3'),
    download(p, 'nested/runs/two', withCrlf, '--shard', '2/3'),
    download(p, 'three', definition, '--shard', '3/3'),
  ]);
  const result = await merged(p, 'shards', 'shards/one', '--junit', 'all.xml', '--html', 'all.html');
  assert.deepEqual([result.verdict, result.code, names(result), result.faults], ['FAIL', 1, 'a b c d e', []]);
  assert.match(p.read('all.xml'), /<testsuites [^>]*tests="5" failures="1" errors="0"/);
  assert.match(p.read('all.html'), /the cause/);
  assert.match((await p.cli(['report', 'shards'])).stdout, /FAIL e .*the cause.*\nFAIL: 4 passed, 1 failed/s);

  const again = await p.result(definition, '--only-failed', 'shards');
  assert.equal(names(again), 'e');
  rmSync(p.path('shards/three'), { recursive: true });
  assert.equal(names(await p.result(definition, '--only-failed', 'shards')), 'c e');
});

test('a missing, repeated, mismatched or unfinished shard is never a pass, whatever the gates', async () => {
  const p = project();
  const lax = ['--no-fail-on-inconclusive', '--pass-with-no-scenarios'];
  await Promise.all([
    download(p, '1', passing('ab'), '--shard', '1/3', ...lax),
    download(p, '2', passing('ab'), '--shard', '2/3', ...lax),
    download(p, '3', passing('ab'), '--shard', '3/3', ...lax),
    download(p, 'edited', passing('ax'), '--shard', '3/3', ...lax),
    download(p, 'selected', passing('ab'), '--shard', '3/3', '--scenario', 'a', ...lax),
    download(p, 'of-four', passing('ab'), '--shard', '3/4', ...lax),
  ]);
  const variant = (name: string, file: string, change: (text: string) => string) => {
    cpSync(p.path('shards/2'), p.path(`shards/${name}`), { recursive: true });
    p.write(`shards/${name}/${file}`, change(p.read(`shards/2/${file}`)));
  };
  variant('copy', 'run.json', (text) => text);
  variant('killed', 'run.json', (text) => JSON.stringify({ ...JSON.parse(text), state: 'running' }));
  variant('cut', 'summary.json', (text) => text.slice(0, 50));
  variant('damaged', 'run.json', () => '{');

  const whole = await merged(p, 'shards/1', 'shards/2', 'shards/3');
  assert.deepEqual([whole.verdict, whole.code, whole.scenarioCount], ['PASS', 0, 2]);
  const cases: [string, RegExp][] = [
    ['1 2', /^shard 3\/3 is missing$/],
    ['1 2 3 copy', /^shard 2\/3 is repeated, in "shards\/\w+" \(PASS\) and/],
    ['1 2 edited', /^shard 3\/3 in "shards\/edited" \(PASS\) does not fit: it ran other suite files/],
    ['1 2 selected', /other tags, names or timings/],
    ['1 2 of-four', /the others are shards of 3/],
    ['1 killed 3', /^shard 2\/3 in "shards\/killed" did not finish$/],
    ['1 cut 3', /has no summary.json/],
    ['1 2 3 damaged', /^shards\/damaged cannot be read: .*damaged/],
    ['nowhere', /^shards\/nowhere does not exist$/],
  ];
  for (const [folders, fault] of cases) {
    const result = await merged(p, ...folders.split(' ').map((name) => `shards/${name}`), '--junit', 'all.xml');
    assert.deepEqual([result.verdict, result.code], ['INCONCLUSIVE', 4], folders);
    assert.match(result.faults[0], fault);
    assert.match(p.read('all.xml'), /<error type="INCONCLUSIVE"/);
  }
});

test('--timings deals by the durations of a JUnit file, a JSON report or a run', async () => {
  const p = project();
  const definition = passing('abcd');
  const { directory, ...earlier } = await p.result(definition, '--record');
  const summary = JSON.parse(p.read(`runs/${earlier.id}/summary.json`));
  for (const one of summary.scenarios) one.durationMs = one.name === 'b' ? 9000 : 100;
  p.write(`runs/${earlier.id}/summary.json`, summary);
  p.write('all.json', (await p.cli(['report', directory, '--json', '--junit', 'all.xml'])).stdout);

  const listed = async (...flags: string[]) => {
    const { stdout } = await p.suite(definition, '--list', '--json', ...flags);
    return names({ scenarios: JSON.parse(stdout) });
  };
  assert.equal(await listed('--shard', '1/2'), 'a c');
  for (const timings of ['all.xml', 'all.json', directory]) {
    assert.equal(await listed('--shard', '1/2', '--timings', timings), 'b');
    assert.equal(await listed('--shard', '2/2', '--timings', timings), 'a c d');
  }
  for (const [timings, cause] of [
    ['none.xml', /does not exist/],
    [p.write('notes.txt', 'hello'), /give runhold's JUnit or JSON report/],
  ] as const) {
    const { code, stderr } = await p.suite(definition, '--shard', '1/2', '--timings', timings);
    assert.deepEqual([code, cause.test(stderr)], [2, true], stderr);
  }
});

test('a deal gives every shard work, and none more than the rest by over one scenario', () => {
  const durations = fc.array(fc.integer({ min: 1, max: 10_000 }), { maxLength: 60 });
  const property = fc.property(durations, fc.integer({ min: 1, max: 9 }), (all, count) => {
    const shards = deal(all, count);
    const loads = Array.from({ length: count }, (_, shard) =>
      all.reduce((sum, ms, place) => (shards[place] === shard ? sum + ms : sum), 0),
    );
    assert.equal(loads.filter(Boolean).length, Math.min(count, all.length));
    assert.ok(shards.every((shard) => shard >= 0 && shard < count));
    assert.ok(Math.max(...loads) - Math.min(...loads) <= Math.max(0, ...all));
  });
  fc.assert(property, { seed: 17 });
});

test('--only-failed takes a run by its name, and passes when that run did', async () => {
  const p = project();
  const definition = { scenarios: [scenario('a', 'true'), scenario('b', 'test -e mended')] };
  await p.suite(definition, '--name', 'first');
  p.write('mended', '');
  const second = await p.result(definition, '--only-failed', 'first', '--record');
  assert.deepEqual([names(second), second.code], ['b', 0]);
  const third = await p.result(definition, '--only-failed', second.id);
  assert.deepEqual([names(third), third.code], ['', 0]);
  const renamed = await p.result(passing('ac'), '--only-failed', 'first');
  assert.equal(renamed.code, 4);
  assert.match(renamed.warnings[0], /"b" of test.runhold.yaml did not pass in "first"/);
  assert.equal((await p.suite(definition, '--only-failed', 'nothing')).code, 2);
});

test('--list and --exclude-tag start nothing, and a --scenario that names nothing is refused', async () => {
  const p = project();
  const tagged = (name: string, ...tags: string[]) => ({ ...scenario(name, 'touch ran'), tags });
  const definition = { scenarios: [tagged('login', 'smoke'), tagged('export', 'smoke', 'slow'), tagged('other')] };
  const { code, stdout } = await p.suite(definition, '--list', '--tag', 'smoke', '--exclude-tag', 'slow');
  assert.deepEqual([code, stdout], [0, 'test.runhold.yaml  login  smoke\n']);
  const misspelt = await p.suite(definition, '--scenario', 'other', '--scenario', 'logni');
  assert.equal(misspelt.code, 2);
  assert.match(misspelt.stderr, /--scenario: no scenario is named "logni": did you mean "login"\?/);
  assert.equal((await p.suite('scenarioz: []', '--list')).code, 4);
  assert.equal(p.has('ran'), false);
});
