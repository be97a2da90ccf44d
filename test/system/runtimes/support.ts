// The tests run under Node, and start programs under Bun and Deno, which .ci/checks/runtimes puts on the PATH.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../../support/cli.js';
import { REPO, scratch } from '../../support/paths.js';

export const RUNTIMES = { bun: ['bun'], deno: ['deno', 'run', '--allow-all'] };

/** A project with runhold installed. Deno reads a package's files differently outside node_modules. */
export const PROJECT = scratch();
export const INSTALLED = join(PROJECT, 'node_modules/runhold');
export const CLI = join(INSTALLED, 'dist/cli.js');
for (const part of ['dist', 'package.json']) cpSync(join(REPO, part), join(INSTALLED, part), { recursive: true });
cpSync(join(REPO, 'node_modules/@koromix'), join(PROJECT, 'node_modules/@koromix'), { recursive: true });
writeFileSync(join(PROJECT, 'package.json'), JSON.stringify({ dependencies: { runhold: '*' } }));

const IMPORTS = `import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as runhold from 'runhold';
const { run, start } = runhold;
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));`;

function hostOf(name: string, isPortable: boolean) {
  const folder = mkdtempSync(join(PROJECT, 'test-'));
  const runtime = RUNTIMES[name];
  const env = { RUNHOLD_PORTABLE: isPortable ? '1' : '0', RUNHOLD_ARTIFACTS_DIR: join(folder, 'runs') };
  const start = (args: string[], options: any = {}) =>
    launch(runtime[0], [...runtime.slice(1), ...args], {
      cwd: folder,
      ...options,
      env: { ...process.env, ...env, ...options.env },
    });
  let modules = 0;
  function write(source: string) {
    const file = join(folder, `program-${modules++}.mjs`);
    writeFileSync(file, `${IMPORTS}\n${source}`);
    return file;
  }
  const cli = (args: string[], options?) => start([CLI, ...args], options).done;
  return {
    ...{ name, isPortable, folder, runtime, env, start, write, cli },
    /** Runs an ES module, which must reach its end, print no warning, and then exit by itself. */
    async passes(source: string, options?) {
      const { code, stdout, stderr } = await start([write(`${source}\nconsole.log('passed');`)], options).done;
      assert.deepEqual({ code, stderr, end: stdout.slice(-7) }, { code: 0, stderr: '', end: 'passed\n' });
      return stdout.slice(0, -7);
    },
    /** The stdout of a verb that must succeed. */
    async says(args: string[], options?) {
      const { code, stdout, stderr } = await cli(args, options);
      assert.equal(code, 0, stderr);
      return stdout.trim();
    },
  };
}

/** Declares a test for each runtime on each of the two paths. */
export function inEach(title: string, body: (host: ReturnType<typeof hostOf>, t) => Promise<unknown>) {
  for (const name of Object.keys(RUNTIMES)) {
    for (const path of ['tuned', 'portable']) {
      test(`${name}, ${path}: ${title}`, async (t) => void (await body(hostOf(name, path === 'portable'), t)));
    }
  }
}
