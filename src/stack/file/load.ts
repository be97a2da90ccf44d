import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf, quote, Refusal } from '../../base/errors.js';
import type { Variables } from '../../options/command.js';
import { errorCode } from '../../os/system-error.js';
import { prepareProbes } from '../../ready/readiness.js';
import { DocumentError, isMapping, readDocument, type SuiteDocument } from './document.js';
import { describePath, type Finding, MAX_FINDINGS, type Path } from './findings.js';
import { describeProblem, type FilePlan, type FileProblem, type SuitePlan, type UnparsedFile } from './plan.js';
import type { Source } from './planner.js';
import { isProcfile, readProcfile } from './procfile.js';
import { expand } from './references.js';
import { checkShape } from './schema.js';
import { readTextFile } from './text-file.js';
import { toPlan } from './to-plan.js';
import { readSources } from './variables/sources.js';

const SUITE_FILE = /^[^.].*\.runhold\.(?:ya?ml|json)$/i;
const MAX_FILE_BYTES = 1024 * 1024;

/** A bad pattern or URL is a fault of the file, with a line, and not of the environment later. */
async function checkProbes({ services }: FilePlan): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, ready } of services) {
    const parent = ['services', name, 'ready'];
    for (const [key, value] of Object.entries({
      url: ready.url.map((url) => expand(url, () => '1')),
      output: ready.output,
    })) {
      if (value === undefined || findings.length === MAX_FINDINGS) continue;
      await prepareProbes({ [key]: value }).catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        findings.push({ path: [...parent, key], message: `${describePath(parent)}.${error.message}` });
      });
    }
  }
  return findings;
}

async function planOf(data: unknown, source: Source, caller: Variables): Promise<FilePlan | Finding[]> {
  const shape = checkShape(data);
  if ('findings' in shape) return shape.findings;
  const variables = await readSources(shape.definition, source.directory, caller);
  const plan = Array.isArray(variables) ? variables : toPlan(shape.definition, source, variables);
  const findings = Array.isArray(plan) ? plan : await checkProbes(plan);
  return findings.length > 0 ? findings : plan;
}

interface Reading extends Pick<Source, 'keepsVolumes'> {
  readonly caller: Variables;
  /** Makes a document of the file's text. */
  read(text: string): SuiteDocument | Promise<SuiteDocument>;
}

async function loadFile(
  path: string,
  cwd: string,
  { caller, read, keepsVolumes }: Reading,
): Promise<FilePlan | UnparsedFile> {
  const name = basename(path);
  const unparsed = (...problems: FileProblem[]): UnparsedFile => ({ name, path, problems });
  try {
    const document = await read(await readTextFile(resolve(cwd, path), MAX_FILE_BYTES));
    const lineOf = (at: Path): number => document.locate({ path: at, atKey: true, message: '' }).line;
    const plan = await planOf(
      document.data,
      { name, directory: dirname(resolve(cwd, path)), isFile: true, keepsVolumes, lineOf },
      caller,
    );
    return Array.isArray(plan) ? unparsed(...plan.map(document.locate).sort((a, b) => a.line - b.line)) : plan;
  } catch (error) {
    if (error instanceof DocumentError) return unparsed(error.problem);
    if (error instanceof Refusal) throw error;
    return unparsed({ line: 1, column: 1, message: `the file ${messageOf(error)}` });
  }
}

async function filesAt(path: string, cwd: string): Promise<string[]> {
  try {
    if (!(await stat(resolve(cwd, path))).isDirectory()) return [path];
    // Sorted by code unit, not by locale: every shard must see one order.
    const names = (await readdir(resolve(cwd, path))).filter((name) => SUITE_FILE.test(name)).sort();
    return names.map((name) => join(path, name));
  } catch (error) {
    const fault = errorCode(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${errorCode(error)})`;
    throw new Refusal(
      `${quote(path)} ${fault}: give a suite file, or a directory of *.runhold.yaml files`,
      'bad_suite',
    );
  }
}

/** A file that does not parse is part of the result, and does not keep the others from running. */
export async function loadSuite(path: string, cwd: string, caller: Variables = process.env): Promise<SuitePlan> {
  const [files, unparsed]: [FilePlan[], UnparsedFile[]] = [[], []];
  const sources: [string, unknown][] = [];
  for (const file of await filesAt(path, cwd)) {
    const read = (text: string): SuiteDocument => {
      const document = readDocument(text);
      sources.push([basename(file), document.data]);
      return document;
    };
    const loaded = await loadFile(file, cwd, { caller, read });
    if ('problems' in loaded) unparsed.push(loaded);
    else files.push(loaded);
  }
  return { name: basename(resolve(cwd, path)), files, unparsed, sources };
}

/** Plans a suite that a program gave as an object. A fault in it is a bad argument, so it throws a `Refusal`. */
export async function planDefinition(
  definition: unknown,
  directory: string,
  caller: Variables = process.env,
): Promise<SuitePlan> {
  const plan = await planOf(definition, { name: 'suite', directory, isFile: false }, caller);
  if (Array.isArray(plan)) throw new Refusal(plan.map(({ message }) => message).join('; '), 'bad_suite');
  return { name: plan.name, files: [plan], unparsed: [], sources: [[plan.name, definition]] };
}

/** A fault in a scenario, such as a variable that only CI sets, must not keep a stack from starting. */
function readServices(text: string): SuiteDocument {
  const { data, locate } = readDocument(text);
  return { locate, data: isMapping(data) ? { ...data, scenarios: undefined, reset: undefined } : (data ?? {}) };
}

/** The services of a YAML file or a Procfile. A fault in it throws a `Refusal` that names the line. */
export async function loadStack(path: string, cwd: string, caller: Variables = process.env): Promise<FilePlan> {
  const directory = dirname(resolve(cwd, path));
  const read = isProcfile(basename(path)) ? (text: string) => readProcfile(text, directory, caller) : readServices;
  const loaded = await loadFile(path, cwd, { caller, read, keepsVolumes: true });
  if ('problems' in loaded) {
    throw new Refusal(loaded.problems.map((problem) => describeProblem(path, problem)).join('\n'), 'bad_suite');
  }
  if (loaded.services.length === 0) throw new Refusal(`${quote(path)} has no services: add one`, 'bad_suite');
  return loaded;
}
