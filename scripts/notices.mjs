// The licences of the libraries that were bundled, which ask to travel with every copy.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function noticeOf(folder, declared) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  // npm audit goes by package.json alone. The exact version makes it speak of the copy that runs.
  if (declared[name] !== version) throw new Error(`${name} is bundled: give "${version}" for it under "dependencies"`);
  // Some packages leave their project's licence out, and a copy of it is kept here.
  const copy = join('scripts/licences', name);
  const source = existsSync(copy) ? copy : folder;
  const files = readdirSync(source).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file to ship with it`);
  const texts = files.map((file) => readFileSync(join(source, file), 'utf8').trim());
  return [`== ${name} ${version} (${license}) ==`, ...texts].join('\n\n');
}

/** `results` are esbuild's, made with `metafile`. `declared` is the package's dependencies. */
export function noticesFor(results, declared) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => noticeOf(folder, declared));
  return `${['The files in this folder contain the following libraries.', ...notices].join('\n\n\n')}\n`;
}
