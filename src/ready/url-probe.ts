import type { RequestOptions } from 'node:https';
import type { LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { unlessAborted } from '../base/abort.js';
import { clearTimeout, setTimeout } from '../base/clock.js';
import { messageOf, refuse } from '../base/errors.js';
import { errorCode } from '../os/system-error.js';
import { LISTENER_PACE, ListenerCheck } from './ownership.js';
import { LOCALHOST, tableForProbe } from './ports.js';
import { AttemptLimit, type Pace, type Probe, type ProbeResult, poll } from './probe.js';

/** Slower than a port's, since each request may cost the server work and a line in its log. */
const REQUEST_PACE: Pace = { minMs: 20, maxMs: 250 };
const FIRST_REQUEST_MS = 5000;
/** How long a response's body is read. Hanging up early makes servers log errors, but an event stream never ends. */
const BODY_MS = 1000;
/** A browser's header. Development servers fall back to an application's page only for a client that takes HTML. */
const HEADERS = { accept: 'text/html,*/*;q=0.8' };

interface Answer {
  readonly finding: ProbeResult;
  /** The body has been read, or given up. */
  readonly closed: Promise<unknown>;
}

async function addressesOf({ hostname }: URL): Promise<readonly string[]> {
  if (/(?:^|\.)localhost\.?$/.test(hostname)) return LOCALHOST;
  const { lookup } = await import('node:dns/promises');
  const found = await lookup(hostname.replace(/^\[|\]$/g, ''), { all: true });
  // A connection to the wildcard goes to the loopback address.
  return found.map(({ address }) => (address === '0.0.0.0' ? LOCALHOST[0] : address === '::' ? LOCALHOST[1] : address));
}

function isLocal(address: string): boolean {
  if (address.startsWith('127.') || address === '::1') return true;
  return Object.values(networkInterfaces()).some((entries) => entries?.some((entry) => entry.address === address));
}

async function get(
  url: URL,
  options: RequestOptions,
  addresses: readonly string[],
  patience: AttemptLimit,
  status: number | undefined,
): Promise<Answer> {
  const client = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // The request goes to the addresses whose listeners were checked, and with an agent of its own, to no proxy.
  const all = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
  const lookup: LookupFunction = (_name, _options, answer) => process.nextTick(answer, null, all);
  const direct = { ...options, headers: HEADERS, lookup, autoSelectFamily: true, agent: new client.Agent() };
  return new Promise((resolve) => {
    const answer = (ready: boolean, saw: string): void => resolve({ finding: { ready, saw }, closed });
    const request = client.get(url, direct, (response) => {
      const { statusCode = 0 } = response.resume();
      clearTimeout(timer);
      timer = setTimeout(() => request.destroy(), BODY_MS);
      answer(
        status === undefined ? statusCode >= 200 && statusCode < 400 : statusCode === status,
        `HTTP ${statusCode}`,
      );
    });
    let timer = setTimeout(() => {
      answer(false, patience.ranOut());
      request.destroy();
    }, patience.ms);
    request.on('error', (error) => answer(false, `the request failed with ${errorCode(error) ?? messageOf(error)}`));
    const closed = new Promise((done) => request.on('close', done)).then(() => {
      clearTimeout(timer);
      answer(false, 'the connection closed with no answer');
    });
  });
}

export async function urlProbe(text: string, anyListener: boolean, status?: number): Promise<Probe> {
  const url = typeof text === 'string' && URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    refuse('url', text, 'give a URL that starts with http:// or https://');
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  const table = anyListener ? undefined : await tableForProbe();
  return {
    // The user name, the password and the query may be secret.
    name: `url ${url.origin}${url.pathname}`,
    watch(view, report, signal) {
      const ownership = table && new ListenerCheck(table, view);
      const patience = new AttemptLimit(FIRST_REQUEST_MS);
      let pace = LISTENER_PACE;
      /** The status decides, so it is reported before the body is waited for. */
      const afterBody = async ({ finding, closed }: Answer): Promise<ProbeResult> => {
        if (!signal.aborted) report(finding);
        await closed;
        return finding;
      };
      const look = async (): Promise<ProbeResult> => {
        pace = REQUEST_PACE;
        // A name lookup cannot be cancelled, only left behind.
        const addresses = await unlessAborted(addressesOf(url), signal).catch(() => undefined);
        if (addresses === undefined) return { ready: false, saw: `${url.hostname} does not resolve` };
        const local = addresses.filter(isLocal);
        if (ownership === undefined || local.length === 0)
          return afterBody(await get(url, { signal }, addresses, patience, status));
        const before = ownership.port(port, local, false);
        if (!before.ready) {
          pace = LISTENER_PACE;
          return before;
        }
        // The listener is known to be the run's, which says more than a development certificate could.
        const answer = await get(url, { signal, rejectUnauthorized: false }, local, patience, status);
        const after = ownership.port(port, local, false);
        return afterBody(answer.finding.ready && !after.ready ? { ...answer, finding: after } : answer);
      };
      return poll(look, () => pace, report, signal);
    },
  };
}
