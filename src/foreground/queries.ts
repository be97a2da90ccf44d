// A command with a terminal of its own asks it where the cursor is, and must get one answer.
import { isatty } from 'node:tty';
import { withoutQueries } from '../output/screen/queries.js';
import type { Hosting } from '../run/hosting.js';

export function whoAnswers(): { readonly answerQueries: boolean; relaying(lent: Hosting): Hosting } {
  const [reads, writes] = [isatty(0), isatty(1)];
  return {
    // The user's terminal sees the query, and its answer is passed on as keys are.
    answerQueries: !(reads && writes),
    // With only one side at a terminal, its answer would be a second one, as through `| tee`, or go to the shell.
    relaying: (lent) =>
      reads === writes ? lent : { ...lent, sink: (chunk, stream) => lent.sink?.(withoutQueries(chunk), stream) },
  };
}
