// Calls to the user's own kubectl. The Pods of one run share them, so that more Pods do not mean more calls.
import { nextTurn } from '../../../base/clock.js';
import type { StartOptions } from '../../../options/command.js';
import { cleanText } from '../../../output/text/text-view.js';
import { describeEnding } from '../../../run/describe.js';
import { Owner } from '../../../run/owner.js';
import type { RunReport } from '../../../run/report.js';

/** Fixed when a Pod is chosen. With another configuration, a later process would take a live Pod for a missing one. */
export interface Place {
  /** `KUBECONFIG`, or null if it was not set. */
  readonly kubeconfig: string | null;
  /** Empty for a kubectl that has none, as inside a cluster. */
  readonly context: string;
  readonly namespace: string;
}

const CALL_TIMEOUT = '2m';
const MAX_ANSWER = '256MiB';
const COMPLAINT_LINES = 3;

export const placeFlags = ({ context, namespace }: Place): string[] => [
  ...(context ? [`--context=${context}`] : []),
  `--namespace=${namespace}`,
];

export const placeVariables = ({ kubeconfig }: Place): StartOptions['env'] => ({ KUBECONFIG: kubeconfig });

/** A plugin that logs in may leave a helper behind, which is the user's. */
export const kubectl = (place: Place, args: readonly string[], options: StartOptions = {}): Owner =>
  new Owner('kubectl', [...placeFlags(place), ...args], {
    env: placeVariables(place),
    timeout: CALL_TIMEOUT,
    maxOutput: MAX_ANSWER,
    grace: '200ms',
    leftovers: 'leave',
    ...options,
  });

/** Why a call failed, in kubectl's words. Of a call for several Pods, the lines that name this one are preferred. */
export function complaintOf(report: RunReport, pod?: string): string {
  const isOwnLog = (line: string): boolean => /^(?:[IWE]\d{4} |Warning: )/.test(line);
  const lines = cleanText(report.stderr.text)
    .split('\n')
    .filter((line) => line.trim() !== '' && !isOwnLog(line));
  const own = lines.filter((line) => pod !== undefined && line.includes(pod));
  const words = [...new Set(own.length > 0 ? own : lines)].slice(-COMPLAINT_LINES).join('; ');
  return words || `kubectl ${describeEnding(report)}`;
}

/** What the call printed. */
export async function ask(place: Place, args: readonly string[]): Promise<string> {
  const report = await kubectl(place, ['--request-timeout=20s', ...args]).done;
  if (report.outcome !== 'succeeded') throw new Error(complaintOf(report));
  return report.stdout.text;
}

interface Configuration {
  readonly 'current-context'?: string;
  readonly contexts?: readonly { name: string; context?: { cluster?: string } }[] | null;
  readonly clusters?: readonly { name: string; cluster?: { server?: string } }[] | null;
}

export interface Cluster extends Place {
  /** Where the context led. Empty if it names no server. */
  readonly server: string;
}

/** The place as the configuration has it now. An empty context becomes the current one. */
export async function locate(place: Place): Promise<Cluster> {
  const known: Configuration = JSON.parse(await ask(place, ['config', 'view', '--output=json']));
  const context = place.context || (known['current-context'] ?? '');
  const cluster = known.contexts?.find(({ name }) => name === context)?.context?.cluster;
  const server = known.clusters?.find(({ name }) => name === cluster)?.cluster?.server ?? '';
  // It is stored and shown, and may hold a password.
  return { ...place, context, server: server.replace(/\/\/[^/]*@/, '//') };
}

/** One call at a time. Whatever is asked for meanwhile goes into the next, and all in a call get its one answer. */
export function batched<Item, Answer>(call: (items: Item[]) => Promise<Answer>): (item: Item) => Promise<Answer> {
  let items: Item[] = [];
  let latest: Promise<Answer> | undefined;
  async function next(previous: Promise<unknown> | undefined): Promise<Answer> {
    await previous?.catch(() => {});
    await nextTurn();
    const taken = items;
    items = [];
    return call(taken);
  }
  return (item) => {
    if (items.push(item) === 1) latest = next(latest);
    return latest as Promise<Answer>;
  };
}
