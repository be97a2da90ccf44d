// A terminal in the library, against node-pty. runhold keeps a screen as well, and node-pty does not.
import { execSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { faster, LIBRARY, milliseconds, REPO, sideBySide, sized } from './support/measure.js';

const SIZE = { cols: 120, rows: 40 };
const KEYS = sized(5000, 50);
const BYTES = sized(16 << 20, 1 << 16);

const message = (index: number) => `compiled src/feature/${index}/module.ts for the server in ${index % 900} ms`;
const OUTPUTS = {
  'plain lines': (index) => `[info] ${message(index)}\n`,
  'coloured lines': (index) => `\x1b[32m[info]\x1b[39m ${message(index)}\n`,
  'full-screen redraws': (index) => `\x1b[${1 + (index % SIZE.rows)};1H\x1b[1m${message(index)}\x1b[m\x1b[K`,
};

/** The peers are installed without their scripts, and node-pty has to be compiled on Linux. */
function loadNodePty() {
  const load = () => createRequire(join(REPO, 'bench/package.json'))('node-pty');
  try {
    return load();
  } catch {
    execSync('npm rebuild node-pty', { cwd: join(REPO, 'bench'), stdio: 'inherit' });
    return load();
  }
}

async function main(folder: string) {
  const [{ start }, nodePty] = [require(LIBRARY), loadNodePty()];
  const terminals = {
    runhold(script: string, onOutput: (bytes: Buffer) => void) {
      const run = start('sh', ['-c', script], { pty: SIZE, onOutput, maxOutput: 0 });
      return { write: (key: string) => void run.send(key), done: run.done };
    },
    peer(script: string, onOutput: (bytes: Buffer) => void) {
      const pty = nodePty.spawn('sh', ['-c', script], { ...SIZE, encoding: null });
      pty.onData(onOutput);
      return { write: (key: string) => pty.write(key), done: new Promise((resolve) => pty.onExit(resolve)) };
    },
  };
  async function compare(measure: string, time: (open: typeof terminals.peer) => Promise<number>, atLeast?: number) {
    const times = await sideBySide(5, { runhold: () => time(terminals.runhold), peer: () => time(terminals.peer) });
    faster(measure, times.runhold, 'node-pty', times.peer, atLeast);
  }

  async function roundTrip(open: typeof terminals.peer) {
    let heard: () => void;
    const next = () =>
      new Promise<void>((resolve) => {
        heard = resolve;
      });
    const { write, done } = open(`stty raw -echo; printf .; exec dd bs=1 count=${KEYS} 2>/dev/null`, () => heard());
    await next();
    const time = await milliseconds(async () => {
      for (let count = 0; count < KEYS; count++) {
        write('k');
        await next();
      }
    });
    await done;
    return time / KEYS;
  }
  await compare("a pty's round trip for one key", roundTrip, 1);

  for (const [name, line] of Object.entries(OUTPUTS)) {
    const file = join(folder, 'output');
    writeFileSync(file, Buffer.alloc(BYTES, Array.from({ length: 2000 }, (_, index) => line(index)).join('')));
    const read = (open: typeof terminals.peer) => milliseconds(() => open(`cat '${file}'`, () => {}).done);
    // Redraws cannot be skipped as lines can, so that row shows the price of the screen.
    await compare(`16 MiB through a pty, ${name}`, read, name.endsWith('lines') ? 1 : undefined);
  }
}

const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
void main(folder).finally(() => rmSync(folder, { recursive: true }));
