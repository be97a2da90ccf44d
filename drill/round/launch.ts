// The ways to start a recorded run. Each notes the launcher's answer, which the oracle holds it to.
import type { Agent } from './agent.js';
import type { Job } from './job.js';
import { cliWords, commandWords, itemsOf, libraryCall } from './kinds/requests.js';
import type { ToolResult } from './mcp.js';

const CLI_ANSWERS: Record<number, string> = { 0: 'launched', 2: 'refused', 3: 'not-started', 6: 'unconfirmed' };

async function throughAgent(job: Job, agent: Agent): Promise<string> {
  const { trial, disk } = job;
  const [name, args] = libraryCall(job);
  try {
    const calling = agent.call('verb', disk.root, name, ...args);
    // `up` answers only when all is ready.
    const { launch = 'launched', reason } = (await agent.entertain(trial, 'launcher-killed', calling)) as Record<
      string,
      string
    >;
    trial.note(`${launch} ${reason ?? ''}`);
    return launch as string;
  } catch (error) {
    trial.note(`the launch failed: ${(error as Error).message}`);
    return (error as { isRefusal?: boolean }).isRefusal && job.plan.kind !== 'stack' ? 'refused' : 'unanswered';
  }
}

function launchByLibrary(job: Job): Promise<string[]> {
  const { round, plan } = job;
  const agents = (plan.rival ? [0, 1] : [0]).map((offset) => round.agent(plan.agent + offset));
  job.launcher = agents[0];
  return Promise.all(agents.map((agent) => throughAgent(job, agent)));
}

async function launchByCli(job: Job): Promise<string[]> {
  const { plan, trial } = job;
  const isDetached = plan.way === 'cli-detached';
  const input = plan.kind === 'batch' ? `${itemsOf(job).join('\n')}\n` : undefined;
  const { host } = job.startCli(cliWords(job, ...(isDetached ? ['--detach'] : [])), input);
  job.launcher = host;
  const { code, signal } = await host.entertain(trial, isDetached ? 'launcher-killed' : 'owner-killed', host.exited);
  trial.note(`the CLI ended with ${signal ?? code}: ${host.stderr.slice(-300)}`);
  // `up` also fails for a stack that was launched and then stopped.
  if (plan.kind === 'stack' && code !== 0) return ['unanswered'];
  if (isDetached) return [CLI_ANSWERS[code ?? -1] ?? 'unanswered'];
  job.manifest.look();
  const recorded = job.manifest.latest;
  if (code !== null && recorded?.outcome && recorded.exitCode !== code) {
    trial.violate('outcome', `the CLI exited with ${code}, but run.json says ${recorded.exitCode}`);
  }
  return [];
}

/** A client that gets no answer repeats its call to the next server, which must start nothing twice. */
async function launchByMcp(job: Job): Promise<string[]> {
  const { round, plan, trial, disk } = job;
  const request = {
    argv: commandWords(job),
    pty: plan.kind === 'terminal' || undefined,
    runId: plan.id,
    timeoutSeconds: plan.timeoutMs / 1000,
    waitSeconds: plan.index % 2,
    stdin: plan.ending.kind === 'input' ? 'open' : undefined,
  };
  let result: ToolResult | undefined;
  while (result === undefined) {
    const server = round.server(disk);
    job.launcher = server;
    result = await server.entertain(trial, 'launcher-killed', server.tool('run', request));
  }
  trial.note(`MCP run: ${result.content[0]?.text?.slice(0, 300)}`);
  hearTool(job, result);
  // An error may be the wait's, and the launch's own answer is only in the status.
  return [result.isError ? 'unanswered' : 'launched'];
}

function hearTool({ trial, manifest }: Job, { structuredContent: told }: ToolResult): void {
  manifest.look();
  const recorded = manifest.latest;
  if (told?.treeGone) trial.expectGone('MCP says that the tree is gone');
  if (!told?.outcome || !recorded?.outcome) return;
  if (told.outcome !== recorded.outcome || told.exitCode !== recorded.exitCode) {
    trial.violate('outcome', `MCP says ${told.outcome} (code ${told.exitCode}), and run.json does not`);
  }
}

/** Says whether the server did it. */
export async function cancelByMcp(job: Job): Promise<boolean> {
  const result = await job.round
    .server(job.disk)
    .tool('cancel_run', { runId: job.plan.id, force: job.plan.cancel?.force });
  if (result) hearTool(job, result);
  return result?.structuredContent?.treeGone === true;
}

export async function launch(job: Job): Promise<void> {
  const { plan, trial } = job;
  const answers = await (plan.way === 'detached' ? launchByLibrary : plan.way === 'mcp' ? launchByMcp : launchByCli)(
    job,
  );
  trial.launches.push(...answers);
  job.isLaunching = false;
  const mayFail = trial.harms.size > 0 || plan.ending.kind === 'missing-program' || trial.mayBeStopped;
  if (answers.length > 0 && !answers.includes('launched') && !mayFail) {
    trial.violate('error', `its launch was ${answers.join(' and ')} for no reason`);
  }
}
