// A batch's items as its supervisor gets them: from its own caller, from a launcher, or from the batch that it resumes.
import { writeDurably } from '../../os/files/private.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { type StoredStart, storable } from '../../recorded/supervisor/restart.js';
import { runFile } from '../../store/root/layout.js';
import type { BatchSpec } from '../plan.js';
import type { HeldOutput } from '../record/held.js';
import type { Input, Item, JobFile } from '../record/job-file.js';
import type { ItemGroups } from './items.js';

/** local/batch.json: how to resume it. */
export interface StoredBatch
  extends StoredStart,
    Pick<BatchSpec, 'jobs' | 'retries' | 'keepOrder' | 'bail' | 'hostOptions'> {
  /** The setup held a secret, and is left out of `hostOptions`. */
  readonly lacksSetup?: boolean;
  /** Scrubbed. It is for a batch whose command could not be stored. */
  readonly cwd?: string;
}

function storeStart(
  recording: Recording,
  { command, jobs, retries, keepOrder, bail, hostOptions }: BatchSpec,
): Promise<void> {
  const { secretEnv, notSecret } = recording.request;
  const start = storable(recording, { spec: command, secretEnv, notSecret, owner: null });
  const setup = hostOptions?.setup;
  const lacksSetup = setup !== undefined && recording.secrets.scrub(setup) !== setup;
  const stored: StoredBatch = {
    ...start,
    cwd: command.options.cwd && recording.secrets.scrub(command.options.cwd),
    jobs,
    retries,
    keepOrder,
    bail,
    hostOptions,
    ...(lacksSetup && { lacksSetup, hostOptions: { ...hostOptions, setup: undefined } }),
  };
  return writeDurably(runFile(recording.run, 'batch'), `${JSON.stringify(stored)}\n`, 'ahead');
}

function recorded({ secrets }: Recording, file: JobFile, groups: ItemGroups, onClose?: () => void): Input {
  let isClosed = false;
  function storableItem({ number, item }: Item): Item {
    // A secret is looked for in bytes, and so a byte that is not UTF-8 does not come back as it went in.
    const scrubbed = secrets.scrub(item);
    const isClean = scrubbed === item || scrubbed === Buffer.from(item).toString();
    return isClean ? { number, item } : { number, item: scrubbed, withheld: true };
  }
  async function* items(): AsyncGenerator<Item[]> {
    let count = 0;
    for await (const group of groups) {
      if (isClosed) return;
      const numbered = group.map((item) => ({ number: ++count, item }));
      file.append(numbered.map(storableItem));
      yield numbered;
    }
    if (!isClosed) file.append([{ items: count, whole: true }]);
  }
  return {
    items: items(),
    close() {
      if (!isClosed) onClose?.();
      isClosed = true;
    },
  };
}

export async function inputOf(
  recording: Recording,
  spec: BatchSpec,
  file: JobFile,
  held: HeldOutput,
  own?: ItemGroups,
): Promise<Input> {
  await storeStart(recording, spec);
  if (spec.resumes) return (await import('../record/remaining.js')).takeOver(recording, spec.resumes, file, held);
  if (own) return recorded(recording, file, own);
  const { groups, close } = (await import('./sending.js')).receiveItems(recording.run, spec.sender);
  return recorded(recording, file, groups, close);
}
