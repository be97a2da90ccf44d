import { join } from 'node:path';

/** A directory of runs that has passed the safety check. It need not exist. */
export interface Root {
  readonly path: string;
  /** Only the default root is pruned unasked. */
  readonly isDefault: boolean;
}

/** Where one run is. */
export interface RunRef {
  readonly root: Root;
  readonly id: string;
  readonly path: string;
  /** Set when one of its services is meant, and not all of it. */
  readonly service?: string;
}

/** Each starts with a dot, which no id does. */
export const ROOT_FILES = {
  id: '.root-id',
  hashKey: '.hash-key',
  reservations: '.reservations',
  live: '.live',
  chosenIds: '.chosen-ids',
  names: '.names',
  journal: '.journal',
  consumers: '.consumers',
  swept: '.swept',
  logged: '.logged',
  trash: '.trash',
} as const;

/** Relative to the run's directory, as a manifest names them. */
export const RUN_FILES = {
  lock: 'run.lock',
  manifest: 'run.json',
  events: 'events.live.jsonl',
  keptEvents: 'events.kept.jsonl',
  cancel: 'cancel.request',
  local: 'local',
  command: 'local/command.json',
  starting: 'local/starting.json',
  trees: 'local/trees.jsonl',
  report: 'local/report.json',
  console: 'local/console.log',
  logs: 'local/logs',
  screen: 'local/screen.json',
  input: 'local/input',
  control: 'local/control',
  alerts: 'local/alerts.jsonl',
  observations: 'local/observations.jsonl',
  recipe: 'local/rebuild.json',
  restart: 'local/restart.json',
  batch: 'local/batch.json',
  jobs: 'local/jobs.jsonl',
  resumed: 'local/resumed.json',
  held: 'local/held',
  spool: 'local/output.tmp',
  hosts: 'local/hosts',
  remote: 'local/remote.json',
  fetched: 'local/fetched.jsonl',
  rescued: 'local/rescued',
  shards: 'local/shards',
  shardJournal: 'local/shards.jsonl',
  nextManifest: 'local/next.tmp',
  finalManifest: 'local/final.tmp',
} as const;

export const runRef = (root: Root, id: string): RunRef => ({ root, id, path: join(root.path, id) });
export const rootFile = (root: Root, name: keyof typeof ROOT_FILES): string => join(root.path, ROOT_FILES[name]);
export const runFile = (run: RunRef, name: keyof typeof RUN_FILES): string => join(run.path, RUN_FILES[name]);

export const wholeOf = ({ service: _, ...run }: RunRef): RunRef => run;
/** What finds this run or service again. */
export const idOf = ({ id, service }: Pick<RunRef, 'id' | 'service'>): string =>
  service === undefined ? id : `${id}/${service}`;
