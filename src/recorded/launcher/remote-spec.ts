// What a launcher checks and decides for work of any kind on another machine. It contacts nothing.
import { existsSync, lstatSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { Refusal, refuse, spell } from '../../base/errors.js';
import { engineOf, POD, REMOTE, type RemoteOptions } from '../../options/remote.js';
import { omitOptions, pickOptions, readOptions } from '../../options/table.js';
import { readVariables } from '../../os/host/own-start.js';
import { projectOf, spelledOneWay } from '../../store/root/project.js';
import type { PodSettings } from './pod-settings.js';

/** Where work runs, and what travels. Its other paths are relative to `project`, with `/` between their parts. */
export interface RemoteSpec extends Omit<RemoteOptions, 'send' | 'sendEnv' | 'fetch' | keyof typeof POD> {
  readonly on: string;
  /** The git top level above the working directory, else that directory. The host gets a copy of it. */
  readonly project: string;
  readonly cwd: string;
  readonly send: readonly string[];
  readonly fetch: readonly string[];
  /** The values of `sendEnv`. */
  readonly env: Readonly<Record<string, string>>;
  readonly pod?: PodSettings;
}

function planPod(given: RemoteOptions): PodSettings | undefined {
  if (engineOf(given.on as string) === 'k8s') {
    const { podSettings }: typeof import('./pod-settings.js') = require('./pod-settings.js');
    return podSettings(readOptions(POD, given));
  }
  const [stray] = Object.keys(pickOptions(POD, given));
  if (stray !== undefined) throw new Refusal(`${spell(stray)} needs ${spell('on', 'k8s://context/namespace')}`);
  return undefined;
}

/** The first folder on the way to a path that is a link. */
function linkedFolder(project: string, route: string): string | undefined {
  let folder = project;
  for (const part of route.split('/')) {
    folder = join(folder, part);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    if (lstatSync(folder).isSymbolicLink()) return folder;
  }
  return undefined;
}

/** `given.on` is required. `directory` is the work's own, from which `send` and `fetch` count. */
export function planRemote(given: RemoteOptions, directory: string): RemoteSpec {
  const { on, send = [], sendEnv = [], fetch = [], ...settings } = readOptions(REMOTE, given);
  if (!existsSync(directory)) refuse('cwd', directory, 'that directory does not exist');
  const cwd = spelledOneWay(directory);
  const project = projectOf(cwd);
  function inProject(option: string, path: string): string {
    const route = relative(project, resolve(cwd, path));
    if (route.split(sep)[0] === '..' || isAbsolute(route)) refuse(option, path, `give a path inside ${project}`);
    return route.split(sep).join('/');
  }
  for (const path of send) {
    if (!existsSync(join(project, inProject('send', path)))) refuse('send', path, 'there is no such file or folder');
  }
  // Found only at the end, it would cost the files of the whole run.
  for (const path of fetch) {
    const link = linkedFolder(project, inProject('fetch', path));
    if (link !== undefined) refuse('fetch', path, `${link} is a link here, and nothing is written through one`);
  }
  const env = Object.fromEntries(readVariables(sendEnv));
  for (const name of sendEnv) if (!Object.hasOwn(env, name)) refuse('sendEnv', name, 'name a variable that is set');
  return {
    ...omitOptions(POD, settings),
    pod: planPod(given),
    on: on as string,
    project,
    cwd: inProject('cwd', '.'),
    send: send.map((path) => inProject('send', path)),
    fetch: fetch.map((path) => inProject('fetch', path)),
    env,
  };
}
