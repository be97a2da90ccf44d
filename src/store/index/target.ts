// What a name means where a service will do as well as a run.
import { codeOf, quote, Refusal } from '../../base/errors.js';
import { ifPresent } from '../../os/system-error.js';
import type { Root, RunRef } from '../root/layout.js';
import { projectOf } from '../root/project.js';
import { readOrigin } from '../run/local.js';
import { isLive, mustObserve, observe } from '../run/status.js';
import { findRun } from './find.js';
import { markedLive } from './live.js';
import { findStack } from './stacks.js';

const everyRun = (): boolean => true;

/** The project's live stack, its kept suites from the newest on, and then a stack that has ended. */
function hostsOfServices(root: Root, from: string): RunRef[] {
  const [stack, project] = [findStack(root, from), projectOf(from)];
  const isKept = (run: RunRef): boolean => readOrigin(run)?.project === project && observeSound(run)?.state === 'kept';
  const kept = markedLive(root)
    .filter(isKept)
    .sort((a, b) => mustObserve(b).createdAt.localeCompare(mustObserve(a).createdAt));
  if (stack === undefined) return kept;
  return isLive(mustObserve(stack)) ? [stack, ...kept] : [...kept, stack];
}

/** Another run's damage is no answer to a question about this name. */
function observeSound(run: RunRef): ReturnType<typeof observe> {
  try {
    return observe(run);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function orNone(find: () => RunRef): RunRef | undefined {
  try {
    return find();
  } catch (error) {
    if (codeOf(error) === 'no_such_run' || codeOf(error) === 'ambiguous_run') return undefined;
    throw error;
  }
}

const servicesOf = (run: RunRef): string[] => (observeSound(run)?.services ?? []).map(({ name }) => name);

function laterService(
  run: RunRef,
  service: string,
  visible: (run: RunRef) => boolean,
  from: string,
): RunRef | undefined {
  const endedAt = observeSound(run)?.finishedAt;
  if (!endedAt) return undefined;
  const host = hostsOfServices(run.root, from).find((each) => visible(each) && servicesOf(each).includes(service));
  return host && mustObserve(host).createdAt > endedAt ? { ...host, service } : undefined;
}

/**
 * A run by its id or name, else a service of the project by its name, else a run by a part of its id. A run that has
 * ended gives way to a service of a stack that began after that. `ID/NAME` is a service of that run, whatever else has the name.
 */
export function findTarget(
  root: Root,
  text: unknown,
  visible: (run: RunRef) => boolean = everyRun,
  from: string | undefined = ifPresent(() => process.cwd()),
): RunRef {
  const run = orNone(() => findRun(root, text, visible, from));
  if (run && run.id === text) return run;
  if (run && readOrigin(run)?.name === text) return (from && laterService(run, text as string, visible, from)) || run;
  const [, id, service = text as string] = /^(.+)\/([^/]+)$/.exec(text as string) ?? [];
  const named = id === undefined ? undefined : orNone(() => findRun(root, id, visible, from));
  const hosts = named ? [named] : id === undefined && from ? hostsOfServices(root, from).filter(visible) : [];
  const host = hosts.find((each) => servicesOf(each).includes(service));
  if (host) return { ...host, service };
  const known = hosts.flatMap(servicesOf);
  if (run) return run;
  try {
    return findRun(root, text, visible, from);
  } catch (error) {
    if (known.length === 0 || codeOf(error) !== 'no_such_run') throw error;
    const names = known.slice(0, 20).map(quote).join(', ');
    throw new Refusal(`there is no run or service ${quote(text)}: the services are ${names}`, 'no_such_run');
  }
}

/** For what only a whole run has, so that a service's name never stands for all of its stack. */
export function mustBeRun(run: RunRef): RunRef {
  if (run.service === undefined) return run;
  throw new Refusal(
    `${quote(run.service)} is a service: for the run that it is part of, give ${run.id}`,
    'no_such_run',
  );
}
