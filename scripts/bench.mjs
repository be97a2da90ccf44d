// npm run bench [-- [--small] NAME...]: builds, installs the peers, then runs each bench/NAME.bench.ts in a process of its own.
import { execSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import './build.mjs';
import { COMPILING, compile, compiledPath, sourcesIn } from './compile.mjs';

if (Number.parseInt(process.versions.node, 10) < 22) throw new Error('The newest execa needs Node 22 or later');
const { values, positionals: names } = parseArgs({ options: { small: { type: 'boolean' } }, allowPositionals: true });
// `containment` times nothing, `cluster` needs root and the Kubernetes lab, and `long-batch` takes minutes.
const ONLY_WHEN_NAMED = ['containment', 'cluster', 'long-batch'];
const isWanted = (name) => (names.length === 0 ? !ONLY_WHEN_NAMED.includes(name) : names.includes(name));
const wanted = (file) => isWanted(basename(file, '.bench.ts'));
const files = sourcesIn('bench').filter((file) => file.endsWith('.bench.ts') && wanted(file));
if (files.length === 0) throw new Error(`No benchmark is named ${names.join(' or ')}`);

if (!existsSync('bench/node_modules')) execSync('npm ci --ignore-scripts', { cwd: 'bench', stdio: 'inherit' });
await compile(['src', 'test/support', 'labs', 'bench']);
// What a benchmark imports from src/ is bundled, as the product is: between files, each use of an import is a getter.
await build({
  ...COMPILING,
  entryPoints: files,
  bundle: true,
  packages: 'external',
  external: ['./support/*', '../test/*', '../labs/*'],
});
const BENCH_ROWS = resolve('build/bench/rows.jsonl');
writeFileSync(BENCH_ROWS, '');
// This variable adds 50 ms to every Node start, which would flatter each ratio to `node -e 0`.
const { NODE_EXTRA_CA_CERTS: _, ...env } = { ...process.env, BENCH_ROWS, BENCH_SMALL: values.small ? '1' : '' };
for (const file of files) {
  console.log(`\n## ${basename(file, '.bench.ts')}\n`);
  const { status } = spawnSync(process.execPath, ['--expose-gc', compiledPath(file)], { stdio: 'inherit', env });
  if (status !== 0) process.exitCode = 1;
}

const rows = readFileSync(BENCH_ROWS, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
console.log('\n## Worst first: against the target, or with none, against the peer or the floor\n');
for (const { text } of rows.sort((a, b) => a.standing - b.standing)) console.log(text);
