// A task is a run seen through the Tasks extension: it has the run's id, and no state of its own.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type JSONRPCMessage,
  MissingRequiredClientCapabilityError,
  type ProtocolError,
} from '@modelcontextprotocol/server';
import {
  type DetailedTask,
  TASKS_EXTENSION_ID,
  type Task,
  type TaskStore,
} from '@modelcontextprotocol/server/ext/tasks';
import { toldBy } from '../api/internal/serving/news.js';
import { hasEnded, readStatus } from '../api/internal/status.js';
import type { RunStatus } from '../api/recorded.js';
import { RESULT_BYTES, within } from './answers/budget.js';
import type { ResultForm } from './answers/clients.js';
import { headline } from './answers/describe.js';
import { disarm, toResult } from './answers/result.js';
import { runAnswer } from './answers/run-answer.js';
import type { ServerParts } from './tool.js';

const POLL_MS = 1000;
/** The default root keeps every finished run for this long, and any other root until it is pruned by hand. */
const KEPT_MS = 24 * 60 * 60 * 1000;

/** A client may ask to hear of tasks only if it declares the extension. The SDK does not look. */
export function refusalOfListen(message: JSONRPCMessage): ProtocolError | undefined {
  if (!('method' in message) || message.method !== 'subscriptions/listen') return undefined;
  const { notifications, _meta: meta } = message.params ?? {};
  const { extensions } = Object(meta?.[CLIENT_CAPABILITIES_META_KEY]);
  if (Object(notifications).taskIds === undefined || TASKS_EXTENSION_ID in Object(extensions)) return undefined;
  return new MissingRequiredClientCapabilityError({
    requiredCapabilities: { extensions: { [TASKS_EXTENSION_ID]: {} } },
  });
}

export class RunTasks implements TaskStore {
  readonly #parts: ServerParts;
  readonly #form: ResultForm;

  constructor(parts: ServerParts, form: ResultForm) {
    this.#form = form;
    this.#parts = parts;
  }

  #taskOf(status: RunStatus): Task {
    const { runId: taskId, createdAt, finishedAt } = status;
    const statusMessage = disarm(this.#parts.workspace.shorten(headline(status)));
    const lastUpdatedAt = finishedAt ?? createdAt;
    // It counts from the task's creation, so it grows while the run goes on.
    const ageMs = Math.max(0, (finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(createdAt));
    const ttlMs = this.#parts.workspace.root.isDefault ? ageMs + KEPT_MS : null;
    return { taskId, status: 'working', statusMessage, createdAt, lastUpdatedAt, ttlMs, pollIntervalMs: POLL_MS };
  }

  async create({ context }: { context?: Record<string, unknown> }): Promise<Task> {
    return this.#taskOf(readStatus(this.#parts.workspace.find(String(context?.runId))));
  }

  async get(taskId: string): Promise<DetailedTask | undefined> {
    const run = this.#parts.workspace.exactly(taskId);
    if (run === undefined) return undefined;
    const status = readStatus(run);
    const task = this.#taskOf(status);
    if (!hasEnded(status)) return { ...task, status: 'working' };
    // Should this answer be lost, the client asks again.
    this.#parts.inbox.collect(toldBy(status), 0).settle(true);
    // A cancelled task has no result, and a run that timed out has output worth reading.
    if (status.cause && status.cause !== 'deadline_exceeded') return { ...task, status: 'cancelled' };
    const { workspace } = this.#parts;
    const result = await within(RESULT_BYTES, (room) => toResult(runAnswer(run, status, room), workspace, this.#form));
    return { ...task, status: 'completed', result };
  }

  /** No task asks for input, so every response is to a key that is not outstanding, and is ignored. */
  async update(taskId: string): Promise<boolean> {
    return this.#parts.workspace.exactly(taskId) !== undefined;
  }

  async cancel(taskId: string): Promise<boolean> {
    const run = this.#parts.workspace.exactly(taskId);
    // A kept suite's task is complete, and cancelling a complete task changes nothing.
    if (run && !hasEnded(readStatus(run))) await this.#parts.workspace.runs.cancel(run.id);
    return run !== undefined;
  }
}
