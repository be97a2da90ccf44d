import type { JSONRPCMessage, ProtocolError, RequestId } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

export interface TransportListener {
  /** The error for a request that the SDK would wrongly accept. Such a request goes no further. */
  refusalOf(message: JSONRPCMessage): ProtocolError | undefined;
  /** Sees each other message before the SDK does. */
  onMessage(message: JSONRPCMessage): void;
  /** Called before the SDK aborts the requests in flight, which must not be taken for the client's cancelling them. */
  onClosing(): void;
}

/** Gets the result that went out, if one did. */
type OnAnswer = (sent: Record<string, unknown> | undefined) => void;

/** The SDK's stdio transport, which also says when an answer has left this process. */
export class Transport extends StdioServerTransport {
  readonly #awaited = new Map<RequestId, OnAnswer>();

  readonly #listener: TransportListener;

  constructor(listener: TransportListener) {
    super();
    this.#listener = listener;
  }

  override start(): Promise<void> {
    const deliver = this.onmessage;
    this.onmessage = (message) => {
      const refusal = this.#listener.refusalOf(message);
      if (refusal && 'id' in message) {
        const error = { code: refusal.code, message: refusal.message, data: refusal.data };
        this.send({ jsonrpc: '2.0', id: message.id, error }).catch(() => {});
        return;
      }
      this.#listener.onMessage(message);
      deliver?.(message);
    };
    return super.start();
  }

  afterAnswer(id: RequestId, act: OnAnswer): void {
    this.#awaited.set(id, act);
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    await super.send(message);
    if ('method' in message || message.id === undefined) return;
    const act = this.#awaited.get(message.id);
    this.#awaited.delete(message.id);
    // An empty write calls back once all before it has reached the kernel.
    if (act) process.stdout.write('', (error) => act(!error && 'result' in message ? message.result : undefined));
  }

  override close(): Promise<void> {
    this.#listener.onClosing();
    return super.close();
  }
}
