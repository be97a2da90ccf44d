// The library has no bytecode cache, Node parses a whole file before it runs any of it, and esbuild splits only ES
// modules, into many files. This makes three: what a plain run needs on Linux, what it needs elsewhere, and the rest.
// Each module is in one of them, and the others reach it through that file's table.
import { relative } from 'node:path';
import { build } from 'esbuild';

/** The way into code that a plain run on Linux's tuned path never takes. Which one is taken is known before a launch. */
const OTHER_SYSTEMS = /^src\/os\/(?:(?:darwin|freebsd|windows)\/platform|portable\/path)\.ts$/;

/** A plain run needs neither. They are loaded with `require`, since a launch cannot wait for an `import()`. */
const ON_DEMAND = ['src/run/terminal/terminal.ts', 'src/run/pipeline/pipeline.ts'];

const slashed = (path) => relative('.', path).replaceAll('\\', '/');
const ownImports = (input) => input.imports.filter(({ external }) => !external);

/** The files that the entry reaches without an `import()`, and without passing a file that is `barred`. */
function eagerFiles(inputs, entry, barred) {
  const files = new Set([entry]);
  for (const file of files) {
    for (const { path, kind } of ownImports(inputs[file])) {
      if (kind !== 'dynamic-import' && !ON_DEMAND.includes(path) && !barred?.test(path)) files.add(path);
    }
  }
  return files;
}

/** Replaces each import of a module in another part by a look-up in that part's table. */
function standingIn(inputs, part, partOf) {
  return {
    name: 'other-part',
    setup(bundler) {
      bundler.onResolve({ filter: /./, namespace: 'file' }, ({ path, importer }) => {
        const target = ownImports(inputs[slashed(importer)] ?? { imports: [] }).find(
          (it) => it.original === path,
        )?.path;
        if (target === undefined || partOf(target) === part) return undefined;
        // Under the file's own name, the stand-in could be taken for an ES module or for part of a package.
        return { path: target.replace(/\W/g, '_'), namespace: 'other', pluginData: target };
      });
      bundler.onLoad({ filter: /./, namespace: 'other' }, ({ pluginData }) => ({
        contents: `module.exports = __table("${partOf(pluginData)}")["${pluginData}"]()`,
      }));
    },
  };
}

const FIRST_OPENS = `'use strict'; const __tables = {};
function __table(part) {
  if (__tables[part]) return __tables[part];
  let open;
  try {
    open = require('./' + part + '.js');
  } catch (error) {
    if (error.code === 'MODULE_NOT_FOUND') error.message = 'runhold cannot find its own files: if it was removed or moved, restart this program; if it is bundled or compiled in, mark "runhold" as external and install it beside the program';
    throw error;
  }
  open(require, __table, __tables);
  return __tables[part];
}`;
const OTHER_OPENS = "module.exports = function (require, __table, __tables) { 'use strict';";

export async function buildLibrary(options, entry) {
  const { metafile } = await build({ ...options, entryPoints: [entry], outdir: 'dist', write: false, supported: {} });
  const { inputs } = metafile;
  const [onLinux, anywhere] = [eagerFiles(inputs, entry, OTHER_SYSTEMS), eagerFiles(inputs, entry)];
  const partOf = (file) => (onLinux.has(file) ? 'index' : anywhere.has(file) ? 'index.systems' : 'index.rest');
  const shared = Object.entries(inputs).flatMap(([file, input]) =>
    ownImports(input).flatMap(({ path }) => (partOf(path) === partOf(file) ? [] : path)),
  );

  const buildPart = (part) => {
    const isFirst = part === 'index';
    const table = [...new Set(shared)]
      .filter((file) => partOf(file) === part)
      .map((file) => `"${file}": () => require("./${file}")`);
    const contents = `__tables["${part}"] = {${table}}; ${isFirst ? `module.exports = require("./${entry}");` : ''}`;
    return build({
      ...options,
      stdin: { contents, resolveDir: '.' },
      outfile: `dist/${part}.js`,
      plugins: [...options.plugins, standingIn(inputs, part, partOf)],
      banner: { js: isFirst ? FIRST_OPENS : OTHER_OPENS },
      footer: { js: isFirst ? '' : '}' },
    });
  };
  return Promise.all(['index', 'index.systems', 'index.rest'].map(buildPart));
}
