import { type Counts, count, type RoundOrder, type Rule, type Violation } from '../contract.js';
import { BYSTANDER } from '../oracle/bystanders.js';
import { type Seen, see } from '../oracle/processes.js';
import { AGENTS } from '../plan/plan.js';
import { Agent } from './agent.js';
import { Arena, type Disk } from './arena.js';
import type { Host } from './host.js';
import type { Job } from './job.js';
import { type Sshd, startSshd } from './kinds/sshd.js';
import { McpServer } from './mcp.js';

/** What the runs of one round share. */
export class Round {
  readonly arena: Arena;
  readonly sshd: Sshd | undefined;
  readonly counts: Counts = {};
  readonly violations: Violation[] = [];
  readonly jobs: Job[] = [];
  readonly bystanders: Seen[] = [];
  readonly agents: Agent[] = [];
  readonly servers = new Map<Disk, McpServer>();
  isWatchLimited = false;
  isClosing = false;

  constructor(readonly order: RoundOrder) {
    this.arena = new Arena(order);
    this.sshd = order.plan.hasSsh ? startSshd(this.arena) : undefined;
  }

  count(group: string, name: string): void {
    count(this.counts, group, name);
  }

  violate(rule: Rule, message: string): void {
    this.violations.push({ rule, message });
  }

  /** For a host that should live until it is killed or dismissed. */
  expectToLive<T extends Host>(host: T): T {
    void host.exited.then(({ code, signal }) => {
      if (host.wasKilled || (this.isClosing && code === 0)) return;
      this.violate('error', `host ${host.process?.pid} died with ${signal ?? code}: ${host.stderr.slice(-1500)}`);
    });
    return host;
  }

  /** One that has died is replaced. */
  agent(number: number): Agent {
    const known = this.agents[number % AGENTS];
    if (known?.isUp) return known;
    const fresh = this.expectToLive(new Agent(this.arena));
    this.agents[number % AGENTS] = fresh;
    return fresh;
  }

  server(disk: Disk): McpServer {
    const known = this.servers.get(disk);
    if (known?.isUp) return known;
    const fresh = this.expectToLive(new McpServer(this.arena, disk));
    this.servers.set(disk, fresh);
    return fresh;
  }

  adoptBystander(pid: number | undefined): void {
    const seen = pid === undefined ? undefined : see(pid);
    if (seen) this.bystanders.push(seen);
  }

  /** It has the runs' own user, and leads a session, as a command does. */
  startBystander(): number | undefined {
    const { pid } = this.arena.spawn(BYSTANDER[0], BYSTANDER.slice(1), 'ignore');
    this.adoptBystander(pid);
    return pid;
  }

  liveJobs(): Job[] {
    return this.jobs.filter((job) => !job.isOver);
  }
}
