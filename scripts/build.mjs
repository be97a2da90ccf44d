// Bundles each file of src/entry/ into dist/. With --types, also writes the declarations.
import { createHash } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { writeDeclarations } from './declarations.mjs';
import { noticesFor } from './notices.mjs';
import { onlyVerb, tuneBundle } from './programs.mjs';
import { prototypesIn } from './prototypes.mjs';
import { buildLibrary } from './split.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const require = createRequire(import.meta.url);
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

// Each gets a file of its own, which only the features that use it ever load.
const LARGE_LIBRARIES = ['zod', 'yaml', 're2js', '@xterm/headless'];

const common = {
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  // `import()` becomes a lazy `require`: starting the ESM loader would cost over 10 ms.
  // Tagged templates keep their characters unescaped, and one that is not ASCII doubles the whole source in memory.
  supported: { 'dynamic-import': false, 'template-literal': false },
  external: Object.keys(manifest.optionalDependencies),
  // Names and lines stay, so that a stack trace can be read. That costs no measurable start-up time.
  minifySyntax: true,
  logLevel: 'warning',
  metafile: true,
};

const separateLargeLibraries = {
  name: 'separate-large-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(${LARGE_LIBRARIES.join('|')})$`) }, ({ path }) => ({
      path: `./vendor/${path}.js`,
      external: true,
    }));
  },
};

// Each of these takes Node 2 to 4 ms to load. Commander needs the first only for subcommands in other files, and
// runhold's own programs are never workers.
const lighterBuiltins = {
  name: 'lighter-builtins',
  setup(bundler) {
    const standIns = {
      'node:child_process': 'module.exports = {}',
      'node:worker_threads': 'export const isMainThread = true',
    };
    bundler.onResolve({ filter: /^node:(child_process|worker_threads)$/ }, ({ path, importer }) => {
      const wanted = path === 'node:child_process' ? /[\\/]commander[\\/]/ : /^(?!.*node_modules)/;
      return wanted.test(relative('.', importer)) ? { path, namespace: 'stand-in' } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ contents: standIns[path] }));
  },
};

rmSync('dist', { recursive: true, force: true });
const programs = readdirSync('src/entry')
  .filter((file) => file.endsWith('.ts') && file !== 'index.ts')
  .map((file) => basename(file, '.ts'));
// These may outlive the installed package, so they read no file of it once they have started.
const SELF_CONTAINED = ['supervisor', 'reaper'];
// Each of these verbs has a CLI of its own beside the whole one, which the starter takes for it.
const QUICK_VERBS = ['run', 'mcp'];

async function buildProgram(name, bundle, plugins) {
  const outfile = `dist/${bundle}.bundle.js`;
  const result = await build({
    ...common,
    entryPoints: [`src/entry/${name}.ts`],
    outfile,
    plugins: [...plugins, lighterBuiltins],
    // An expression, which `evaluateCached` can run.
    banner: { js: '(function (require, __dirname, __filename) {' },
    footer: { js: '})' },
  });
  tuneBundle(outfile);
  return result;
}

const results = await Promise.all([
  buildLibrary(
    { ...common, plugins: [separateLargeLibraries], define: { C_PROTOTYPES: JSON.stringify(prototypesIn('src/os')) } },
    'src/entry/index.ts',
  ),
  build({
    ...common,
    entryPoints: programs.map((out) => ({ in: 'src/entry/start/starter.ts', out })),
    outdir: 'dist',
    define: { QUICK_VERBS: JSON.stringify(QUICK_VERBS) },
  }),
  ...programs.map((name) => buildProgram(name, name, SELF_CONTAINED.includes(name) ? [] : [separateLargeLibraries])),
  ...QUICK_VERBS.map((verb) => buildProgram('cli', `cli-${verb}`, [onlyVerb(verb), separateLargeLibraries])),
  build({
    ...common,
    entryPoints: LARGE_LIBRARIES.map((name) => ({ in: name, out: name })),
    outdir: 'dist/vendor',
    minifyWhitespace: true,
    lineLimit: 200,
  }),
]);
chmodSync('dist/cli.js', 0o755);
// A host on which runhold runs remote work keeps each build under this name.
const scripts = readdirSync('dist', { recursive: true }).filter((name) => name.endsWith('.js'));
const hash = scripts.sort().reduce((sum, name) => sum.update(readFileSync(`dist/${name}`)), createHash('sha256'));
writeFileSync('dist/build-id', hash.digest('hex').slice(0, 16));
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor(results.flat(), manifest.dependencies));

// `import` and `require` share one copy of the library, and so one guardian.
const exported = Object.keys(require('../dist/index.js')).join(', ');
writeFileSync('dist/index.mjs', `import library from './index.js';\nexport const { ${exported} } = library;\n`);

const forBundlers = `import { loadInstalledLibrary } from './src/entry/start/bundled.ts';
export const { ${exported} } = loadInstalledLibrary(import.meta.url);`;
await build({
  stdin: { contents: forBundlers, resolveDir: '.' },
  bundle: true,
  platform: 'node',
  format: 'esm',
  outfile: 'dist/bundled.mjs',
});

if (process.argv.includes('--types')) writeDeclarations();
