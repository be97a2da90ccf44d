import type { Command } from 'commander';
import {
  briefDuration,
  commandLine,
  counted,
  describePorts,
  describeProcesses,
  describeRun,
  describeWaiter,
  elapsed,
} from '../../../api/internal/wording.js';
import type { Inspection, RunStatus, ServiceReport } from '../../../api/recorded.js';
import { quote } from '../../../base/errors.js';
import { bytesInWords } from '../../../base/wording.js';
import { addFlags, ROOT_FLAGS, type RootFlags } from '../../flags.js';
import { printJson, printTable } from '../../print.js';
import { runsOf } from '../../root.js';
import { withExamples } from '../../verb.js';

type Row = readonly [string, unknown];

/** What `status` adds for a suite. Its ports are shown only while something may be behind them. */
function suiteRows(run: RunStatus): Row[] {
  if (run.kind !== 'suite') return [];
  const { summary, notPassed = [] } = run.report ?? {};
  const { state, resources = [], serviceLogs = [] } = run;
  const services = (state === 'running' || state === 'kept') && !run.services ? resources : [];
  return [
    ['scenarios', summary],
    ...notPassed.map(({ verdict, name, message }): Row => [verdict, `${name.replace(/\s+/g, ' ').trim()}: ${message}`]),
    ...services.map(
      ({ name, image, ports }): Row => [
        'service',
        [name, image && `(${image})`, describePorts(ports)].filter(Boolean).join(' '),
      ],
    ),
    ['kept until', state === 'kept' && run.keptUntil],
    ['service logs', [...new Set(serviceLogs.map(({ name }) => name))].join(', ')],
    ['reports', run.files.filter((name) => /\.(?:xml|html)$/.test(name)).join(', ')],
  ];
}

function batchRows(run: RunStatus): Row[] {
  if (run.kind !== 'batch') return [];
  const { notPassed = [] } = run.report ?? {};
  return [
    ['progress', run.state === 'running' && describeRun(run)],
    ['resumes', run.request.resumes],
    ...notPassed.map(
      ({ verdict, number, name, message }): Row => [verdict, `item ${number} ${quote(name)} ${message}`],
    ),
  ];
}

/** What a dead supervisor last wrote of its services no longer holds. */
function serviceRows({ services = [], state, stopReason }: Inspection): Row[] {
  if (state === 'crashed' || state === 'abandoned' || stopReason === 'crashed') return [];
  return services.flatMap((service: ServiceReport): Row[] => {
    const { name, image, ports, pid, restarts, message, detail = '', lastOutput = '' } = service;
    const facts = [pid && `pid ${pid}`, restarts > 0 && counted(restarts, 'restart'), message].filter(Boolean);
    const words = [name, image && `(${image})`, service.state === 'running' && describePorts(ports)].filter(Boolean);
    const lines = (text: string, margin: string): Row[] => text.split('\n').map((line) => ['', line && margin + line]);
    return [
      ['service', `${words.join(' ')}: ${[service.state, ...facts].join(', ')}`],
      ...lines(detail, '  '),
      ...lines(lastOutput, `  ${name} | `),
    ];
  });
}

const pairs = (values: object = {}): string =>
  Object.entries(values)
    .map((pair) => pair.join('='))
    .join(' ');

function processRows({ report, tree: published }: RunStatus): [string, string][] {
  const tree = report?.tree ?? published;
  if (!tree) return [];
  const lists = { stopped: tree.stopped, spared: tree.spared, surviving: tree.survivors };
  return Object.entries(lists)
    .filter(([, processes]) => processes.length > 0)
    .map(([adjective, processes]) => ['tree', describeProcesses(processes, adjective)]);
}

/** The other rows are about the run that the service is part of. */
const OF_A_SERVICE = ['run', 'name', 'state', 'started', 'using', 'ports', 'processes', 'waiting for', 'service', ''];

/** The rows of `status`, without those that have nothing to say. */
function statusRows(run: Inspection): Row[] {
  const { receipt, report, request, usage, using, limits } = run;
  const rows: Row[] = [
    ['run', run.runId],
    ['name', run.name],
    [
      'state',
      run.state === 'crashed'
        ? 'crashed ("runhold reap" cleans up after it)'
        : ((run.state !== 'abandoned' && run.service) || run).state,
    ],
    ['result', (run.exitCode !== null || run.state === 'crashed' || run.state === 'unreachable') && describeRun(run)],
    ['host', run.remote?.host],
    ['out of contact', run.remote?.unreachableSince],
    ['outcome', run.outcome],
    ['stop reason', run.stopReason],
    ['teardown', run.finishedAt && run.teardown],
    ['command', commandLine(run)],
    ['directory', run.cwd],
    ['labels', pairs(request.labels)],
    ['started', run.service ? run.service.startedAt : run.createdAt],
    ['time', `${elapsed(run)}${usage?.cpuMs ? `, ${briefDuration(usage.cpuMs)} of CPU` : ''}`],
    ['using', using && `${bytesInWords(using.memoryBytes)} of memory, ${briefDuration(using.cpuMs)} of CPU so far`],
    ['peak memory', usage?.peakMemoryBytes && bytesInWords(usage.peakMemoryBytes)],
    ['limits', limits && `enforced by ${limits.enforcedBy === 'kernel' ? 'the kernel' : 'sampling'}`],
    ['pid', receipt && `${receipt.pid}${run.remote ? ' on the host' : ''} (${receipt.boundary})`],
    ['output', report?.stdout && `${report.stdout.bytesSeen} bytes of stdout, ${report.stderr?.bytesSeen} of stderr`],
    ['ports', run.ports.join(' ')],
    ['free ports', pairs(run.freePorts)],
    ['processes', run.processes.length > 0 && describeProcesses(run.processes, 'live')],
    ['waiting for', run.waiting && `input: ${describeWaiter(run.waiting)}`],
    ['watches', run.watches],
    ['restart of', run.restartedFrom],
    ['rebuilt from', run.rebuiltFrom],
    ['observations', run.monitor?.observations],
    ['lines over 1 MiB', run.monitor?.longLines],
    ...processRows(run),
    ...suiteRows(run),
    ...batchRows(run),
    ...serviceRows(run),
    ...(report?.witnesses ?? []).map(({ text, stream }) => ['witness', `${text} (${stream})`] as const),
    ...(report?.errors ?? []).map(({ message }) => ['error', message] as const),
    ['unwritten', run.unwritten.join(', ')],
  ];
  return rows.filter(([name, value]) => value && value !== '-' && (!run.service || OF_A_SERVICE.includes(name)));
}

export function define(command: Command): void {
  addFlags(command.argument('<id>', 'a run id, its start or end, or a name'), ROOT_FLAGS).action(
    async (id: string, flags: RootFlags) => {
      const status = await runsOf(flags).status(id);
      if (flags.json) printJson(status);
      else printTable(statusRows(status));
    },
  );
  withExamples(command, 'runhold status "$id"', 'runhold status d9e1 --json');
}
