// What is in the tarball.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { REPO } from '../../support/paths.js';
import { newHome, pack, tool } from './installed.js';

const tarball = pack();
const { must, attempt, project, env } = newHome();
const dist = join(project, 'node_modules/runhold/dist');

before(() => must(['npm', 'install', '--ignore-scripts', tarball]));

test('publint has no complaint', () => must([tool('publint'), 'run', '--strict', tarball], { env }));

test('Are the Types Wrong has none', () => must([tool('attw'), '--no-definitely-typed', tarball], { env }));

const CONSUMER = `export async function use(): Promise<string> {
  const report: runhold.RunReport = await runhold.run('true', [], { timeout: '5s' });
  await using handle = runhold.start('true');
  const runs = await runhold.openRuns();
  const suite: runhold.SuiteResult = await runhold.runSuite({ scenarios: [{ name: 'a', steps: [{ run: 'true' }] }] });
  // @ts-expect-error: were the types to decay to any, this would pass.
  await runhold.run('true', [], { leftovers: 'nonsense' });
  // @ts-expect-error: likewise.
  await runhold.runSuite({ scenarios: 3 });
  const status = await runs.status('any');
  const ofAnyKind = [status.monitor?.observations, status.keptUntil, status.request.pty, status.report?.errors];
  const ofOneKind = status.kind === 'command' ? status.report?.tree.stopped : undefined;
  // @ts-expect-error: a suite's report has no tree.
  void status.report?.tree.stopped;
  // @ts-expect-error: a manifest has only the fields that are declared.
  void status.request.nonsense;
  return [ofAnyKind, ofOneKind, report.stdout.text, handle.id, runs.root, suite.verdict].join();
}`;

test("a consumer's strictest compiler accepts the types, with only Node's own beside them", async () => {
  symlinkSync(join(REPO, 'node_modules/@types'), join(project, 'node_modules/@types'));
  writeFileSync(join(project, 'imports.mts'), `import * as runhold from 'runhold';\n${CONSUMER}`);
  writeFileSync(join(project, 'requires.cts'), `import runhold = require('runhold');\n${CONSUMER}`);
  const strictest = '--noEmit --strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess --target es2022';
  for (const module of ['node16', 'nodenext', 'preserve']) {
    await must([tool('tsc'), ...strictest.split(' '), '--module', module, 'imports.mts', 'requires.cts'], { env });
  }
});

test('import and require give the same library', async () => {
  const program = `import('runhold').then((imported) => {
    assert.deepStrictEqual({ ...imported }, { ...require('runhold') });
    console.log(typeof imported.run);
  })`;
  assert.equal(await must(['node', '-e', program]), 'function');
});

test('each library that the sources import has its licence in the package', () => {
  const notices = readFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), 'utf8');
  const sources = readdirSync(join(REPO, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => readFileSync(join(REPO, 'src', name), 'utf8'));
  const imports = sources.join('\n').matchAll(/^import (?!type)[^;]*? from '((?:@[\w-]+\/)?[\w-]+)['/]/gm);
  const libraries = new Set([...imports].map(([, name]) => name));
  assert.ok(libraries.has('commander'));
  for (const name of libraries) {
    const [folder] = ['scripts/licences', 'node_modules'].map((base) => join(REPO, base, name)).filter(existsSync);
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    assert.ok(notices.includes(`== ${name} `), name);
    assert.ok(notices.includes(readFileSync(join(folder, licence), 'utf8').trim()), name);
  }
});

test("each bundled library is in the consumer's lock file, which is what npm audit reads", () => {
  const { packages } = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8'));
  const bundled = [...readFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), 'utf8').matchAll(/^== (\S+) (\S+) /gm)];
  assert.ok(bundled.length > 0);
  for (const [, name, version] of bundled) assert.equal(packages[`node_modules/${name}`]?.version, version, name);
});

test('without its native package, the CLI runs the command or says what to install', async () => {
  const bare = newHome();
  await bare.must(['npm', 'install', '--omit=optional', tarball]);
  for (const flags of [[], ['--detach']]) {
    const words = ['node', join(bare.project, 'node_modules/.bin/runhold'), 'run', ...flags, '--', 'true'];
    const { code, stderr } = await attempt(words).done;
    if (code !== 0) assert.match(stderr, /^runhold: .*optional.*\n$/);
  }
});
