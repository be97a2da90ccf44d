// Plans the batch that goes on where another left off.
import { existsSync } from 'node:fs';
import { quote, Refusal } from '../../base/errors.js';
import { BATCH_SETTINGS, type BatchSettings, RESUME } from '../../options/batch.js';
import { type Given, pickOptions, readOptions } from '../../options/table.js';
import type { RecordingPlan } from '../../recorded/launcher/request.js';
import { type RunRef, runFile, runRef } from '../../store/root/layout.js';
import { readJson } from '../../store/root/read-file.js';
import { isSettled } from '../../store/run/manifest.js';
import { isLive, mustObserve, observe } from '../../store/run/status.js';
import type { StoredBatch } from '../items/input.js';
import { planBatch } from '../plan.js';
import { successorOf } from './remaining.js';

const cannot = (run: RunRef, why: string): Refusal =>
  new Refusal(`run ${run.id} cannot be resumed: ${why}`, 'wrong_state');

/** The last of a line of batches that each resumed the one before. It alone knows what is left. */
function latestOf(named: RunRef): RunRef {
  const { kind, request } = mustObserve(named);
  if (kind !== 'batch') throw cannot(named, 'it is not a batch');
  // A run that died before it took over has no items of its own.
  const earlier = request.resumes === undefined ? undefined : runRef(named.root, request.resumes);
  let run = earlier && observe(earlier)?.kind === 'batch' && !isLive(mustObserve(named)) ? earlier : named;
  for (let next = successorOf(run); next !== undefined; next = successorOf(run)) {
    const successor = runRef(run.root, next);
    if (observe(successor)?.request.resumes !== run.id) throw cannot(run, `run ${next} resumed it, and was removed`);
    run = successor;
  }
  return run;
}

/** A job that has outlived its supervisor must be gone before it can be run again. */
async function mustBeOver(run: RunRef): Promise<void> {
  const { remote, supervisor } = mustObserve(run);
  // The hosts have the results of the jobs that were under way when its supervisor died.
  if (remote && supervisor === null) await (await import('../spread/reattach.js')).awaitRecovery(run);
  if (isLive(mustObserve(run))) throw cannot(run, 'it is still running');
  if (!isSettled(mustObserve(run))) await (await import('../../recorded/reaper/force.js')).reapOnceFree(run);
  if (!isSettled(mustObserve(run))) throw cannot(run, 'some of its jobs may still be running: see "runhold reap"');
}

/** `command` and `given` replace what the batch was first started with. */
export async function planResumed(
  named: RunRef,
  command: readonly string[],
  given: BatchSettings & Given<typeof RESUME>,
): Promise<RecordingPlan<'batch'>> {
  const { rerunUnknown } = readOptions(RESUME, given);
  const run = latestOf(named);
  await mustBeOver(run);
  const stored = readJson<StoredBatch>(runFile(run, 'batch'));
  if (!stored || !existsSync(runFile(run, 'jobs'))) throw cannot(run, 'it ended before it had read any item');
  const { spec, withheld, secretEnv = [], notSecret = [], jobs, retries, keepOrder, bail } = stored;
  const [file, ...args] = command.length > 0 || spec === undefined ? command : [spec.file, ...spec.args];
  if (file === undefined)
    throw cannot(run, 'its command held a secret and was not stored: give it again, with its options');
  const lacking = withheld.filter((name) => given.env?.[name] === undefined);
  if (lacking.length > 0) {
    throw cannot(run, `values that may be secrets are never stored: give ${lacking.map(quote).join(', ')} again`);
  }
  if (stored.lacksSetup && given.setup === undefined)
    throw cannot(run, 'its setup held a secret and was not stored: give it again');
  const first = { cwd: stored.cwd, ...spec?.options, ...stored.hostOptions, jobs, retries, keepOrder, bail };
  // Whether it is shell text goes with the command.
  const shell = command.length > 0 ? given.shell : (given.shell ?? spec?.options.shell);
  const env = { ...spec?.options.env, ...given.env };
  const plan = planBatch(file, args, { ...first, ...pickOptions(BATCH_SETTINGS, given), shell, env });
  return {
    ...plan,
    spec: { ...plan.spec, resumes: { runId: run.id, rerunUnknown } },
    names: { secretEnv: secretEnv.filter((name) => env[name] ?? process.env[name]), notSecret },
    published: { ...plan.published, resumes: run.id },
  };
}
