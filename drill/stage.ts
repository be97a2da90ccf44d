import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { KEEPER_FOLDER } from './contract.js';
import { applySabotage, type Sabotage } from './sabotage.js';

const CHECKOUT = resolve(__dirname, '../..');
const NOT_COPIED = /^(?:\.git|node_modules|dist|build|bench|mutation|test)$/;

function npm(cwd: string, ...words: string[]): void {
  execFileSync('npm', [...words, '--loglevel=error'], { cwd, stdio: ['ignore', 'ignore', 'inherit'] });
}

/** Packs a copy of the checkout and installs the tarball in `stage`, beside all else that a round needs. */
export function buildStage(stage: string, sabotage?: Sabotage): void {
  const copy = join(stage, 'checkout');
  for (const folder of ['arena', KEEPER_FOLDER]) mkdirSync(join(stage, folder), { recursive: true });
  cpSync(CHECKOUT, copy, { recursive: true, filter: (path) => !NOT_COPIED.test(relative(CHECKOUT, path)) });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(copy, 'node_modules'));
  if (sabotage) applySabotage(copy, sabotage);
  // `prepare` would also check the types, which a sabotage need not respect.
  npm(copy, 'run', sabotage ? 'build' : 'prepare');
  npm(copy, 'pkg', 'delete', 'scripts.prepare');
  npm(copy, 'pack', '--pack-destination', stage);
  rmSync(copy, { recursive: true });

  writeFileSync(join(stage, 'package.json'), '{ "private": true }\n');
  const tarball = readdirSync(stage).find((name) => name.endsWith('.tgz'));
  npm(stage, 'install', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', `./${tarball}`);
  cpSync(__dirname, join(stage, 'drill'), { recursive: true });
  cpSync(join(CHECKOUT, 'drill/fixtures'), join(stage, 'fixtures'), { recursive: true });
  chmodSync(stage, 0o755);
}
