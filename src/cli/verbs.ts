import type { VerbTable } from './verb.js';

/** Every verb, under its heading in `--help`. */
export const VERB_GROUPS: Record<string, VerbTable> = {
  'Running:': {
    run: { summary: 'Run a command, and stop whatever it leaves behind', load: () => import('./verbs/run.js') },
    each: { summary: 'Run a command for each line of stdin, several at a time', load: () => import('./verbs/each.js') },
    doctor: {
      summary: 'Say which boundaries work here, and why the others do not',
      load: () => import('./verbs/doctor.js'),
    },
  },
  'Recorded runs:': {
    list: { summary: 'List runs, newest first', load: () => import('./verbs/recorded/list.js') },
    status: { summary: "Show a run's state and result", load: () => import('./verbs/recorded/status.js') },
    wait: { summary: 'Wait for runs to end, and exit with their code', load: () => import('./verbs/recorded/wait.js') },
    logs: { summary: 'Print the output of runs or services', load: () => import('./verbs/recorded/logs.js') },
    events: { summary: "Print a run's events as JSON Lines", load: () => import('./verbs/recorded/events.js') },
    cancel: { summary: 'Ask a run to stop', load: () => import('./verbs/recorded/cancel.js') },
    signal: { summary: "Send a signal to a run's command", load: () => import('./verbs/recorded/signal.js') },
    reap: { summary: 'Clean up after runs whose supervisor died', load: () => import('./verbs/recorded/reap.js') },
    prune: { summary: 'Delete old finished runs', load: () => import('./verbs/recorded/prune.js') },
  },
  'Background work:': {
    monitor: {
      summary: "Turn a command's or a run's lines into observations",
      load: () => import('./verbs/monitor.js'),
    },
    notifications: {
      summary: 'Show the observations and endings not yet acknowledged',
      load: () => import('./verbs/recorded/notifications.js'),
    },
    rebuild: { summary: 'Start a crashed monitor again', load: () => import('./verbs/rebuild.js') },
    send: { summary: "Write to a run's stdin", load: () => import('./verbs/recorded/send.js') },
    screen: { summary: "Print what a run's terminal shows", load: () => import('./verbs/recorded/screen.js') },
    attach: { summary: 'Connect this terminal to a run', load: () => import('./verbs/recorded/attach.js') },
  },
  'Stacks:': {
    up: { summary: "Start a project's services, or those that are missing", load: () => import('./verbs/up.js') },
    down: { summary: "Stop a project's services", load: () => import('./verbs/down.js') },
    restart: { summary: 'Start a service or a named run again', load: () => import('./verbs/live/restart.js') },
    ps: { summary: 'Show what is live in this project', load: () => import('./verbs/live/ps.js') },
    port: { summary: 'Print the port of a service or a run', load: () => import('./verbs/live/port.js') },
    why: { summary: 'Name the run that owns a port or a pid', load: () => import('./verbs/live/why.js') },
  },
  'Suites:': {
    with: { summary: 'Run a command while a service is up', load: () => import('./verbs/with.js') },
    suite: { summary: 'Bring up services, run scenarios and report', load: () => import('./verbs/suite.js') },
    report: { summary: "Merge a suite's shards into one verdict", load: () => import('./verbs/report.js') },
    teardown: { summary: "End a suite's kept environment", load: () => import('./verbs/recorded/teardown.js') },
  },
  'Integration:': {
    mcp: { summary: 'Serve runs to an agent over MCP, on stdio', load: () => import('./verbs/mcp.js') },
    completion: {
      summary: 'Print a completion script for bash, zsh or fish',
      load: () => import('./verbs/completion.js'),
    },
  },
};

export const VERBS: VerbTable = Object.assign({}, ...Object.values(VERB_GROUPS));
