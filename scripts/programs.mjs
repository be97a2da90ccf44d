// What makes the bundles of runhold's own programs quick to load.
import { readFileSync, writeFileSync } from 'node:fs';

/** Leaves every other verb out of the CLI. A start pays for each function of its bundle, even for those that never run. */
export const onlyVerb = (verb) => ({
  name: 'only-verb',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/verbs\// }, ({ path }) =>
      path === `./verbs/${verb}.js` ? undefined : { path, external: true },
    );
    // Of the kinds of work that can be detached, these verbs plan only commands.
    bundler.onResolve({ filter: /\/(monitor\/plan|suite\/recorded)\.js$/ }, ({ path }) => ({ path, external: true }));
  },
});

const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function tuneBundle(path) {
  const source = readFileSync(path, 'utf8')
    // esbuild wraps each module in an object whose key is its path, and V8 makes a hidden class for every new key.
    .replace(/(= __(?:esm|commonJS)\(\{\n +)"[^"\n]+"\(/g, '$1load(')
    // As ASCII, a bundle needs no decoding. esbuild leaves other characters in regular expressions and comments.
    .replace(/[\u0080-\uffff]/g, escaped);
  writeFileSync(path, source);
}
