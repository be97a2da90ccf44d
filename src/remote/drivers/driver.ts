// What runhold asks of an engine. The engine lends an idle host and never sees the command, since its own retries,
// status and logs could give neither a single start nor a true outcome.
import type { Engine } from '../../options/remote.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import type { Channel } from '../channel/channel.js';

/** All that is needed to find a host again, from another process. It is stored as JSON, so it holds no secret. */
export interface HostAddress {
  readonly engine: Engine;
  /** For the manifest and for messages. */
  readonly name: string;
}

export interface HostRequest {
  /** What `on` said. */
  readonly address: string;
  /** No other host of any run or root has it. */
  readonly uniqueName: string;
  readonly rootId: string;
  readonly runId: string;
  readonly spec: RemoteSpec;
}

export interface Driver<Address extends HostAddress = HostAddress> {
  /** Whether a host outlasts its loan, and so is worth leaving the workspace on. */
  readonly keepsFiles: boolean;
  /** Makes nothing. The address is on disk before `lend` is called, so that a crash leaves no host unknown. */
  address(request: HostRequest): Address | Promise<Address>;
  /**
   * Resolves when a channel can be opened. Rejects with the engine's reason, and soon after the signal aborts.
   * `onWait` gets the engine's words for a delay that may be long. An engine whose hosts are always there has none.
   */
  lend?(host: Address, request: HostRequest, signal: AbortSignal, onWait: (words: string) => void): Promise<void>;
  /** Runs these words, as they are, on the host. */
  open(host: Address, words: readonly string[]): Channel;
  /** The engine's words, only if the host is known to be gone for good. It is asked after a channel has failed. */
  whyGone(host: Address): Promise<string | undefined>;
  /** It may be called twice, and for a host that was never lent. Rejects unless the engine has confirmed it. */
  giveBack(host: Address): Promise<void>;
}
