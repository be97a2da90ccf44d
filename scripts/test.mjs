// npm test [-- PATH... --node-test-flag...]: builds, then runs the test files whose path starts with a PATH.
import { spawnSync } from 'node:child_process';
import './build.mjs';
import { compile, compiledPath, sourcesIn } from './compile.mjs';

// These need more than Node and a shell. They run only when named, as the scripts in .ci/ do.
const ON_REQUEST = 'test/system/';

const flags = process.argv.slice(2).filter((word) => word.startsWith('--'));
const paths = process.argv.slice(2).filter((word) => !word.startsWith('--'));
const wanted = (file) => (paths.length ? paths.some((path) => file.startsWith(path)) : !file.startsWith(ON_REQUEST));
const files = sourcesIn('test').filter((file) => file.endsWith('.test.ts') && wanted(file));
if (files.length === 0) throw new Error(`No test file starts with ${paths.join(' or ')}`);

await compile(['src', 'test']);
// Node spends 50 ms of every start on this variable, and no test needs it.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
// A suite prints more in CI, and would write to the job's own summary. A test that wants either sets the variable.
for (const name of ['CI', 'GITHUB_ACTIONS', 'GITHUB_STEP_SUMMARY', 'GITHUB_WORKSPACE']) delete env[name];
// From 3.13 on, Python's prompt is an editor that repaints its line, and the tests read lines.
env.PYTHON_BASIC_REPL = '1';
const runner = ['--enable-source-maps', '--test', '--test-reporter=spec', '--test-concurrency=3', ...flags];
const { status } = spawnSync(process.execPath, [...runner, ...files.map(compiledPath)], { stdio: 'inherit', env });
process.exit(status ?? 1);
