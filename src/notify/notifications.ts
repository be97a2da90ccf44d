import { Refusal } from '../base/errors.js';
import { NOTIFICATIONS, type NotificationQuery } from '../options/queries.js';
import { readOptions } from '../options/table.js';
import { hasEnded } from '../recorded/client/wait.js';
import { ensureAnnounced, entriesFrom, type JournalEntry } from '../store/index/journal.js';
import { markedLive } from '../store/index/live.js';
import { changesIn, whenChanged } from '../store/root/changes.js';
import { type Root, type RunRef, rootFile, runRef } from '../store/root/layout.js';
import { observeAttended } from '../store/run/attended.js';
import { hasServices } from '../store/run/kinds.js';
import { hasLabels } from '../store/run/labels.js';
import { readManifest, withStagedResult } from '../store/run/manifest.js';
import { isLive, mustObserve, type Observed, type RunSummary, readStatus, summarize } from '../store/run/status.js';
import { alertAt } from '../store/streams/alerts.js';
import { observationAt } from '../store/streams/observations.js';
import { marksOf, tokenMaker } from './consumers.js';
import { endingNotification, lossNotification, type Notice, observationNotification } from './notice.js';

export interface Notification extends Notice {
  /** Acknowledges this one and those before it. */
  readonly token: string;
}

export interface NotificationPage {
  readonly notifications: Notification[];
  /** Acknowledges them all. */
  readonly token: string;
  /** The limit left some out. */
  readonly more: boolean;
}

/** An ending is journalled just before its manifest is published. */
const PUBLICATION_MS = 1000;

/** A run that was pruned, or is damaged, has nothing to tell. */
async function ifSound<Result>(read: () => Result | Promise<Result>): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Adds crashed runs' endings to the journal, as their supervisors cannot. The runs are left as they are, for `reap`. */
async function announceCrashes(root: Root, done: Set<string>): Promise<void> {
  for (const run of markedLive(root)) {
    const observed = done.has(run.id) ? undefined : await ifSound(() => observeAttended(run));
    if (observed && !isLive(observed) && (await ensureAnnounced(run, observed.createdAt))) done.add(run.id);
  }
}

async function endedState(run: RunRef): Promise<Observed> {
  const published = (): Observed | undefined => [mustObserve(run)].find(hasEnded);
  const observed = await whenChanged([run.path], published, { timeoutMs: PUBLICATION_MS });
  const manifest = observed ? undefined : readManifest(run);
  return observed ?? (manifest ? withStagedResult(run, manifest) : mustObserve(run));
}

async function noticeOf(run: RunRef, summary: RunSummary, { at }: JournalEntry): Promise<Notice | undefined> {
  if (at === undefined) return endingNotification(run, readStatus(run, await endedState(run)));
  if (hasServices(summary)) {
    const alert = alertAt(run, at);
    return alert && lossNotification(summary, alert);
  }
  const observation = observationAt(run, at);
  return observation ? observationNotification(summary, observation) : undefined;
}

/** The observations and run endings that a consumer has not acknowledged, in order. Reading acknowledges nothing. */
export async function notifications(
  root: Root,
  query: NotificationQuery,
  visible: (run: RunSummary) => boolean = () => true,
): Promise<NotificationPage> {
  const { consumer, labels, limit, wait: timeoutMs = 0, signal } = readOptions(NOTIFICATIONS, query);
  let position = marksOf(root, consumer).reached(labels);
  const found: { readonly notice: Notice; readonly position: number }[] = [];

  /** Reads the journal on from `position`, and says whether the limit stopped it. */
  async function readOn(): Promise<boolean> {
    const marks = marksOf(root, consumer);
    const summaries = new Map<string, RunSummary | undefined>();
    for (const { entry, next } of entriesFrom(root, position)) {
      const run = runRef(root, entry.run);
      if (!summaries.has(run.id)) summaries.set(run.id, await ifSound(() => summarize(run, mustObserve(run))));
      const summary = summaries.get(run.id);
      const own = summary?.createdAt === entry.born ? summary.request.labels : undefined;
      if (summary && own && hasLabels(own, labels) && marks.reached(own) < next && visible(summary)) {
        if (found.length === limit) return true;
        const notice = await ifSound(() => noticeOf(run, summary, entry));
        if (notice) found.push({ notice, position: next });
      }
      position = next;
    }
    return false;
  }

  const announced = new Set<string>();
  let more = false;
  for await (const _ of changesIn([rootFile(root, 'journal')], { timeoutMs, signal })) {
    await announceCrashes(root, announced);
    more = await readOn();
    if (found.length > 0) break;
  }
  const tokenAt = tokenMaker(root, consumer);
  return {
    notifications: found.map((each) => ({ ...each.notice, token: tokenAt({ labels, position: each.position }) })),
    token: tokenAt({ labels, position }),
    more,
  };
}
