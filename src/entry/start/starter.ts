#!/usr/bin/env node
import { basename } from 'node:path';
import { messageOf } from '../../base/errors.js';
// Each of runhold's own programs is this file, as NAME.js, and the NAME.bundle.js beside it.
import { EXIT } from '../../lifecycle/exit-code.js';
import { evaluateCached } from '../../os/host/code-cache.js';
import { checkRuntime } from '../../os/runtime/current.js';

type Bundle = (load: NodeJS.Require, folder: string, file: string) => void;

try {
  checkRuntime();
} catch (error) {
  console.error(`runhold: ${messageOf(error)}`);
  process.exit(EXIT.refused);
}

/** The verbs that have a smaller bundle of their own. The build fills it in. */
declare const QUICK_VERBS: readonly string[];

const name = basename(__filename, '.js');
const words = process.argv.slice(2);
const verb = name === 'cli' ? /^[a-z]{1,16}$/.exec(words[0] ?? '')?.[0] : undefined;
// Each of these runs much other code than its program does without it. A wrong guess costs only time.
const way = words.find((word) => /^(?:--(?:detach|record)?|\(waiting\) *)$/.test(word))?.replace(/\W/g, '');
const use = [name, verb, way].filter(Boolean).join('-');
const bundle = __filename.replace(/\.js$/, verb && QUICK_VERBS.includes(verb) ? `-${verb}.bundle.js` : '.bundle.js');
(evaluateCached(bundle, use) as Bundle)(require, __dirname, __filename);
