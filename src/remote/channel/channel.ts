import { PassThrough } from 'node:stream';
import type { StartOptions } from '../../options/command.js';
import { cleanText } from '../../output/text/text-view.js';
import { describeEnding } from '../../run/describe.js';
import { Owner } from '../../run/owner.js';

/** The stdin and stdout of one program on a host. Its exit code is never an answer. */
export interface Channel {
  write(bytes: Buffer): void;
  /** Set by the channel's user before anything can arrive. */
  onData: (bytes: Buffer) => void;
  /** Resolves, once nothing more will arrive, with the engine's last words. */
  readonly closed: Promise<string>;
  /** Ends the program's input. */
  end(): void;
  /** Drops the channel at once. */
  destroy(): void;
}

const COMPLAINT_LINES = 5;

/** A channel through the engine's own client. That has no terminal, so Ctrl-C cannot cut the way for a cancel. */
export function channelOver(client: string, args: readonly string[], env?: StartOptions['env']): Channel {
  const input = new PassThrough().on('error', () => {});
  const owner = new Owner(client, args, {
    input,
    env,
    maxOutput: '8KiB',
    grace: '200ms',
    // Such as ssh's control master, which is there to outlive its first client.
    leftovers: 'leave',
    onOutput: (bytes, stream) => void (stream === 'stdout' && channel.onData(bytes)),
  });
  const channel: Channel = {
    write: (bytes) => void (input.writable && input.write(bytes)),
    onData: () => {},
    closed: owner.done.then((report) => {
      const lines = cleanText(report.stderr.text).trim().split('\n').slice(-COMPLAINT_LINES);
      return lines.join('; ') || `${client} ${describeEnding(report)}`;
    }),
    end: () => void input.end(),
    destroy: () => void owner.cancel('user_request'),
  };
  return channel;
}
