import * as z from 'zod/v4';
import { readAlerts, toldBy } from '../../api/internal/serving/news.js';
import {
  askService,
  findStack,
  prepareStack,
  readServices,
  type ServiceReport,
  type StackResult,
  updateStack,
  whenUp,
} from '../../api/internal/stack.js';
import { isLive, type RunRef, readStatus } from '../../api/internal/status.js';
import { describePorts } from '../../api/internal/wording.js';
import { now, settlesBy } from '../../base/clock.js';
import { quote, Refusal } from '../../base/errors.js';
import { cut, fitting } from '../answers/budget.js';
import { briefStatus, headline, oneLine } from '../answers/describe.js';
import { sentences } from '../answers/run-answer.js';
import * as fields from '../fields.js';
import { type Call, defineTool, EXECUTES, type Reply } from '../tool.js';

const input = {
  action: z.enum(['show', 'up', 'restart', 'down']).default('show'),
  services: z.array(z.string()).optional().describe('For restart; for up, only these'),
  cwd: z.string().optional(),
  waitSeconds: fields.waitSeconds(`Default and most ${fields.MAX_WAIT}`),
  lifetime: fields.lifetime,
};
type Args = z.output<z.ZodObject<typeof input>>;

/** What an action has come to. */
interface Verdict {
  readonly sentence: string;
  readonly ready?: boolean;
  /** Why it is not ready, with the last output of the services that failed. */
  readonly reason?: string;
}

interface Action {
  readonly run: RunRef;
  /** The supervisor does the work, which goes on if the call returns first. */
  readonly done: Promise<Verdict>;
}

const verdictOf = ({ ready, reason, started }: StackResult): Verdict => ({
  sentence: ready ? `Ready. Started: ${started.join(', ') || 'nothing, as all were up'}.` : 'Not ready.',
  ready,
  reason,
});

function stackOf({ cwd }: Args, { workspace }: Call): RunRef | undefined {
  const run = findStack(workspace.root, workspace.directory(cwd));
  return run && workspace.sees(run) ? run : undefined;
}

async function up(args: Args, { starter, workspace, signal }: Call): Promise<Action> {
  const request = await prepareStack(
    { cwd: workspace.directory(args.cwd), services: args.services },
    starter.inheritEnv,
  );
  // Services start beside their file.
  if (!workspace.contains(request.file.directory)) {
    throw new Refusal(`the project's file is in ${quote(request.file.directory)}, outside the workspace`);
  }
  const started = await starter.start(args, { kind: 'stack', work: () => ({ kind: 'stack', request }) }, signal);
  const { run, existing, reason } = started;
  async function bringUp(): Promise<StackResult> {
    const result = await (existing ? updateStack(run, request) : whenUp(run, request, reason));
    if (result === undefined) throw new Refusal('the stack ended just now: call again to start another', 'busy');
    return result;
  }
  return { run, done: bringUp().then(verdictOf) };
}

async function restart(run: RunRef, services: readonly string[]): Promise<Verdict> {
  for (const service of services) {
    const result = await askService(run, 'restart', service);
    if (!result.ready) return verdictOf(result);
  }
  return { sentence: `Ready. Restarted: ${services.join(', ')}.`, ready: true };
}

async function down(cwd: string | undefined, { workspace }: Call): Promise<Verdict> {
  const { gone } = await workspace.runs.down({ cwd: workspace.directory(cwd) });
  return { sentence: gone ? 'It is down, and proven gone.' : 'Processes may be left: call again.' };
}

async function begin(args: Args, call: Call): Promise<Action | undefined> {
  const { action, services = [] } = args;
  if (action === 'up') return up(args, call);
  if (action === 'restart' && services.length === 0) throw new Refusal('restart needs services: give their names');
  if (action === 'down' && services.length > 0) {
    throw new Refusal('down stops every service: leave out services, or stop one with cancel_run');
  }
  const run = stackOf(args, call);
  if (action === 'restart') {
    if (run && isLive(readStatus(run))) return { run, done: restart(run, services) };
    throw new Refusal('no stack is up here: the action up starts one', 'wrong_state');
  }
  return run && { run, done: action === 'down' ? down(args.cwd, call) : Promise.resolve({ sentence: '' }) };
}

const rowOf = ({ name, state, ports, message }: Pick<ServiceReport, 'name' | 'state' | 'ports' | 'message'>): string =>
  sentences(name, state, describePorts(ports), message !== null && `(${message})`);

function replyOf(run: RunRef, { sentence, ready, reason: whole }: Verdict): Reply {
  // Counted first, so that a loss which the result has not seen is still to be told.
  const losses = whole === undefined ? undefined : readAlerts(run).length;
  const status = readStatus(run);
  const all = readServices(run, status).map(({ name, state, ports, message }) => ({
    ...{ name, state, ports },
    message: message && oneLine(message),
  }));
  return {
    told: toldBy(status).map((told) => ({ ...told, losses })),
    render(room) {
      const services = fitting(all, room / 2);
      const reason = whole && cut(whole, Math.floor(room / 2));
      const leftOut = services.length < all.length && `${all.length - services.length} more services are left out.`;
      return {
        summary: sentences(sentence, headline(status), leftOut),
        body: [...services.map(rowOf), reason].filter(Boolean).join('\n'),
        data: { ...briefStatus(status), ready, services, reason },
      };
    },
  };
}

export const stackTool = defineTool({
  name: 'stack',
  title: "Manage the project's services",
  description:
    "Show the services of runhold.yaml or a Procfile with their ports, bring them up or down, or restart some. Other tools take a service's name as runId.",
  input,
  output: {
    ...z.object(fields.runOutput).partial().shape,
    ready: z.boolean().optional(),
    services: z.array(z.looseObject({ name: z.string(), state: z.string(), ports: z.record(z.string(), z.number()) })),
    reason: z.string().optional(),
  },
  annotations: EXECUTES,
  async handle(args, call) {
    const action = await begin(args, call);
    if (action === undefined) {
      return { render: () => ({ summary: 'No stack is up here: the action up starts one.', data: { services: [] } }) };
    }
    const { run, done } = action;
    call.waitsFor(run, args.action === 'down' ? 'stop' : 'be ready');
    const deadline = now() + call.msLeftOf(args.waitSeconds ?? Number.POSITIVE_INFINITY);
    if (args.action === 'show' || (await settlesBy(deadline, done))) return replyOf(run, await done);
    const again = args.action === 'down' ? 'down' : 'up';
    return replyOf(run, { sentence: `That is still under way: the action ${again} waits for it.`, ready: false });
  },
});
