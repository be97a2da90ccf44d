import type { LookupOptions } from '../options/command.js';
import type { ProcessRecord, StreamName } from '../os/types.js';
import type { StreamReport } from '../output/capture.js';
import { Secrets } from '../output/scrub/scrub.js';
import { secretsOfCommand } from '../output/scrub/secrets.js';
import { cleanText } from '../output/text/text-view.js';
import { stateOfTree, type TreeState } from '../tree/doing.js';

const PROMPT_BYTES = 8192;

interface Subject {
  members(): readonly ProcessRecord[];
  printed(): Record<StreamName, StreamReport> | undefined;
}

/** Of a run that this process owns. The prompt is scrubbed only if the options that it started with are given. */
export function stateOfOwner(owner: Subject, started?: LookupOptions): TreeState {
  const { stdout, stderr } = owner.printed() ?? {};
  const secrets = started && new Secrets(secretsOfCommand(started.env, {}, started.cwd));
  // A shell asks on stderr, and most programs on stdout.
  const unfinished = [stderr, stdout]
    .map((stream) => stream?.bytes.subarray(-PROMPT_BYTES).toString() ?? '')
    .map((text) => cleanText(secrets?.scrub(text) ?? text))
    .find((text) => /[^\n]$/.test(text));
  return stateOfTree(owner.members(), process.pid, unfinished, stdout?.bytes.subarray(-PROMPT_BYTES).toString());
}
