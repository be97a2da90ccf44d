// How runhold gets onto a host: a few lines of Node find its files there, or ask for them, and then run the agent.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal } from '../../base/errors.js';
import { once } from '../../base/once.js';
import { VERSION } from '../../base/version.js';
import { shellLine } from '../../base/wording.js';
import { entryScript } from '../../os/host/installation.js';
import { koffi } from '../../os/libc.js';
import { platform as own } from '../../os/platform.js';
import { GREETING_MARK } from '../protocol.js';

const PROGRAMS = ['agent', 'supervisor', 'reaper', 'exec-helper'];

/** It is one line with no `!` and no backslash, which some login shells act on even within quotes. */
const LOADER = `
var fs = require("fs"), path = require("path"), env = process.env;
var build = process.argv[1], token = process.argv[2], platform = process.platform + "-" + process.arch;
var data = env.XDG_DATA_HOME || path.join(require("os").homedir(), ".local/share");
var base = path.resolve(env.RUNHOLD_HOST_DIR || path.join(data, "runhold/host"));
var home = path.join(base, "programs", build + "-" + platform), agent = path.join(home, "dist/agent.js");
function say(greeting) { console.log("${GREETING_MARK}" + JSON.stringify(greeting)); }
function begin() { process.argv = [process.execPath, agent, base, token || ""]; require(agent); }
function install(bytes) {
  var files = JSON.parse(require("zlib").gunzipSync(bytes)), draft = home + "." + Math.random();
  Object.keys(files).forEach(function (name) {
    fs.mkdirSync(path.dirname(path.join(draft, name)), { recursive: true, mode: 448 });
    var fd = fs.openSync(path.join(draft, name), "w", 384);
    fs.writeFileSync(fd, Buffer.from(files[name], "latin1")); fs.fsyncSync(fd); fs.closeSync(fd);
  });
  try { fs.renameSync(draft, home); } catch (error) { fs.rmSync(draft, { recursive: true }); }
}
if (parseInt(process.versions.node) < 20) say({ say: "unfit", why: "its Node is " + process.version + ", and runhold needs 20 or later" });
else if (fs.existsSync(agent)) begin();
else {
  var held = Buffer.alloc(0);
  say({ say: "send", platform: platform });
  process.stdin.on("data", function take(bytes) {
    held = Buffer.concat([held, bytes]);
    if (held.length < 4 || held.length < 4 + held.readUInt32BE(0)) return;
    process.stdin.off("data", take);
    try { install(held.subarray(4)); } catch (error) { process.stdin.destroy(); return say({ say: "unfit", why: "runhold could not be put there (" + error.message + "): set RUNHOLD_HOST_DIR there to a folder that it can write" }); }
    begin();
  });
}`.replace(/\n\s*/g, ' ');

const NO_NODE = `${GREETING_MARK}{"say":"unfit","why":"it has no node on the PATH of a shell that is not interactive: install Node 20 or later"}`;
const FIND_NODE = 'command -v node >/dev/null && exec node -e "$@"; echo "$0"';

type Files = [name: string, content: Buffer][];

function filesIn(folder: string, under: string): Files {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry): Files => {
    const [path, name] = [join(folder, entry.name), `${under}/${entry.name}`];
    return entry.isDirectory() ? filesIn(path, name) : [[name, readFileSync(path)]];
  });
}

const ownFiles = once((): Files => {
  const dist = dirname(entryScript('agent'));
  const scripts = PROGRAMS.flatMap((name) => [`${name}.js`, `${name}.bundle.js`]);
  return [
    ...scripts.map((name): Files[number] => [`dist/${name}`, readFileSync(join(dist, name))]),
    ...filesIn(join(dist, 'vendor'), 'dist/vendor'),
    // Without it, a package.json in the user's home could make these files ES modules.
    ['package.json', Buffer.from('{"type":"commonjs"}')],
  ];
});

/** The build writes a hash of the programs, since taking one here would delay every channel. */
const buildName = once(
  (): string => `${VERSION}-${readFileSync(join(dirname(entryScript('agent')), 'build-id'), 'latin1')}`,
);

/** The program for a channel. With no token, the agent makes a new one. */
export const loaderWords = (token = ''): string[] => ['sh', '-c', FIND_NODE, NO_NODE, LOADER, buildName(), token];

function nativeModule(platform: string): Files {
  if (!/^(?:linux|darwin)-\w+$/.test(platform)) {
    throw new Refusal(`it is ${platform}, and a host must be Linux or macOS`, 'unavailable');
  }
  const name = `@koromix/koffi-${platform}`;
  const { version } = koffi();
  // Within runhold's own folder npm would skip it, as an optional dependency for another platform.
  const extras = join(own.files.dataDirectory(), 'runhold', `koffi-${version}`);
  const extra = join(extras, 'node_modules', name);
  try {
    return filesIn(existsSync(extra) ? extra : dirname(require.resolve(name)), `node_modules/${name}`);
  } catch {
    const install = shellLine(['npm', 'install', '--force', '--prefix', extras, `${name}@${version}`]);
    throw new Refusal(
      `it is ${platform}, and runhold's native module for that is not here: run "${install}"`,
      'unavailable',
    );
  }
}

/** What the loader asks for on a host that lacks this build. */
export function packageFor(platform: string): Buffer {
  const files = [...ownFiles(), ...nativeModule(platform)].map(([name, content]) => [name, content.toString('latin1')]);
  const zlib: typeof import('node:zlib') = require('node:zlib');
  const packed = zlib.gzipSync(JSON.stringify(Object.fromEntries(files)), { level: 3 });
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(packed.length);
  return Buffer.concat([length, packed]);
}
