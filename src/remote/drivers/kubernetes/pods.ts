// The Pods of one run in one namespace.
import { onAbort } from '../../../base/abort.js';
import { at, now, sleep } from '../../../base/clock.js';
import { messageOf, spell } from '../../../base/errors.js';
import { ask, batched, type Cluster, complaintOf, kubectl, locate } from './kubectl.js';
import { isRunning, type Obstacle, obstacleOf, type Pod, whyEnded, whyNotReady } from './status.js';
import { PodWatch } from './watch.js';

/** Holds the Pod's name, so that one call can remove several Pods, and none that lacks the run's labels. */
export const HOST_LABEL = 'io.runhold.host';

/** Long enough for a node to try a pull twice more. */
const PULL_PATIENCE_MS = 45_000;
const LIST_PAUSE_MS = 1000;
/** What the API says of a Pod may be stale, so it keeps a channel from being tried only for so long. */
const TRY_ANYWAY_MS = 30_000;
/** A selector travels in a URL. */
const NAMES_A_CALL = 100;
/** After any other failure, such as a timeout, the Pod may exist. */
const NOT_MADE =
  /\((?:Forbidden|Invalid|BadRequest|NotFound|Unauthorized)\)|is invalid|error validating|must be logged in|context.* (?:does not exist|not found)|refused|no such host|no route to host/i;

export class Pods {
  readonly #place: Cluster;
  readonly #selector: string;
  readonly #watch: PodWatch;
  readonly #neverMade = new Set<string>();
  /** By name, why a channel would fail, and when one was last tried. */
  readonly #doubts = new Map<string, { words: string; triedAt: number }>();
  #listedAt = Number.NEGATIVE_INFINITY;

  constructor(place: Cluster, selector: string) {
    this.#place = place;
    this.#selector = selector;
    this.#watch = new PodWatch(place, selector);
  }

  readonly #createAll = batched(async (pods: { manifest: object; isChecked: boolean }[]) => {
    // Finding a template's unknown fields costs kubectl a download of the schema.
    const validate = `--validate=${pods.some(({ isChecked }) => isChecked)}`;
    const input = pods.map(({ manifest }) => JSON.stringify(manifest)).join('\n');
    const args = ['--request-timeout=20s', 'create', validate, '--output=name', '--filename=-'];
    const report = await kubectl(this.#place, args, { input }).done;
    return { report, made: new Set(report.stdout.text.split(/\r?\n/)) };
  });

  /** It is never cut short or repeated, so that no Pod appears after its removal. */
  async create(name: string, manifest: object, isChecked: boolean): Promise<void> {
    const { report, made } = await this.#createAll({ manifest, isChecked });
    if (made.has(`pod/${name}`)) return;
    const complaint = complaintOf(report, name);
    if (report.termination.kind === 'not_started' || NOT_MADE.test(complaint)) this.#neverMade.add(name);
    throw new Error(complaint);
  }

  /** Call it before `create`. Time spent waiting for room that the run's other Pods hold does not count. */
  untilRunning(name: string, timeoutMs: number, signal: AbortSignal, onWait: (words: string) => void): Promise<void> {
    let obstacle: Obstacle = { kind: 'starting', words: 'Pending' };
    let pullFailure: string | undefined;
    const undo: (() => void)[] = [];
    return new Promise<void>((resolve, reject) => {
      const expire = (wasHeldUp: boolean): void => {
        const isHeldUp = obstacle.kind === 'room' && this.#watch.hasRunning;
        if (isHeldUp || wasHeldUp) undo.push(at(now() + timeoutMs, () => expire(isHeldUp)));
        else reject(new Error(`its Pod did not start within ${spell('podTimeout')}: ${pullFailure ?? obstacle.words}`));
      };
      const onChange = (pod: Pod): void => {
        if (isRunning(pod)) return void resolve();
        const previous = obstacle;
        obstacle = obstacleOf(pod);
        if (obstacle.kind === 'final') return void reject(new Error(obstacle.words));
        if (obstacle.kind !== 'starting' && obstacle.kind !== previous.kind) onWait(obstacle.words);
        if (obstacle.kind !== 'pull' || pullFailure !== undefined) return;
        pullFailure = obstacle.words;
        undo.push(at(now() + PULL_PATIENCE_MS, () => obstacle.kind === 'pull' && reject(new Error(pullFailure))));
      };
      undo.push(
        at(now() + timeoutMs, () => expire(false)),
        onAbort(signal, () => reject(signal.reason)),
        this.#watch.listen(name, { onChange, onFailure: reject }),
      );
    }).finally(() => {
      for (const step of undo) step();
    });
  }

  async #get(args: readonly string[]): Promise<[string, Pod][]> {
    const answer = JSON.parse((await ask(this.#place, ['get', 'pods', ...args, '--output=json'])) || '{"items":[]}');
    return ((answer.items ?? [answer]) as Pod[]).map((pod) => [pod.metadata.name, pod]);
  }

  /** A Pod that is not found is known to be gone only if it was sought in the cluster that made it. */
  async #mustBeSameCluster(): Promise<void> {
    const { server } = await locate(this.#place);
    if (server !== this.#place.server)
      throw new Error(
        `its context now leads to ${server || 'no server'}, and its Pod was made at ${this.#place.server}`,
      );
  }

  readonly #look = batched(async (names: string[]) => {
    await sleep(this.#listedAt + LIST_PAUSE_MS - now());
    this.#listedAt = now();
    const pods = new Map(await this.#get([`--selector=${this.#selector}`]));
    // Someone may only have taken its labels off.
    const missing = names.filter((name) => !pods.has(name));
    if (missing.length === 0) return pods;
    const unlabelled = await this.#get([...missing, '--ignore-not-found']);
    if (unlabelled.length < missing.length) await this.#mustBeSameCluster();
    return new Map([...pods, ...unlabelled]);
  });

  async whyGone(name: string): Promise<string | undefined> {
    let doubt: string | undefined;
    try {
      const pod = (await this.#look(name)).get(name);
      const gone = pod ? whyEnded(pod) : 'its Pod was deleted';
      if (gone !== undefined) return gone;
      doubt = whyNotReady(pod as Pod);
    } catch (error) {
      doubt = messageOf(error);
    }
    if (doubt === undefined) this.#doubts.delete(name);
    else this.#doubts.set(name, { words: doubt, triedAt: this.#doubts.get(name)?.triedAt ?? now() });
    return undefined;
  }

  /** While a node or the API is down, the one list stands in for a try at each Pod's channel. */
  whyNotToTry(name: string): string | undefined {
    const doubt = this.#doubts.get(name);
    if (doubt && now() - doubt.triedAt < TRY_ANYWAY_MS) return doubt.words;
    this.#doubts.delete(name);
    return undefined;
  }

  /** A grace period of zero would drop the Pod from the API without waiting for its node to end it. */
  readonly #removeAll = batched(async (names: string[]) => {
    for (let from = 0; from < names.length; from += NAMES_A_CALL) {
      const some = names.slice(from, from + NAMES_A_CALL);
      const selector = `--selector=${this.#selector},${HOST_LABEL} in (${some.join(',')})`;
      const flags = [selector, '--grace-period=1', '--wait=false', '--output=name'];
      const deleted = new Set((await ask(this.#place, ['delete', 'pods', ...flags])).split(/\r?\n/));
      if (some.some((name) => !deleted.has(`pod/${name}`))) await this.#mustBeSameCluster();
    }
  });

  async remove(name: string): Promise<void> {
    if (!this.#neverMade.has(name)) await this.#removeAll(name);
  }
}
