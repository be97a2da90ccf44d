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

const name = basename(__filename, '.js');
const verb = name === 'cli' ? /^[a-z]{1,16}$/.exec(process.argv[2] ?? '')?.[0] : undefined;
const use = verb ? `${name}-${verb}` : name;
(evaluateCached(__filename.replace(/js$/, 'bundle.js'), use) as Bundle)(require, __dirname, __filename);
