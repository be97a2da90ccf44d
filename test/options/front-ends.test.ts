// Holds the library, the CLI, the MCP server, suite files and the manifest to the tables in src/options/.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Command } from 'commander';
import { Flag } from '../../src/cli/flags.js';
import { VERB_GROUPS } from '../../src/cli/verbs.js';
import { optionsOf } from '../../src/mcp/options.js';
import { TOOLS } from '../../src/mcp/tools.js';
import * as command from '../../src/options/command.js';
import * as queries from '../../src/options/queries.js';
import * as readiness from '../../src/options/readiness.js';
import * as recording from '../../src/options/recording.js';
import { SPREAD } from '../../src/options/spread.js';
import * as steps from '../../src/options/steps.js';
import * as suite from '../../src/options/suite.js';
import { checkOptions, readOptions } from '../../src/options/table.js';
import { jsonSchema } from '../../src/stack/file/schema.js';
import { scratchWorkspace } from '../support/mcp.js';
import { LIBRARY } from '../support/paths.js';
import { scratchRoot } from '../support/recorded.js';

const isTable = (value) => typeof value === 'object' && Object.values(value).some((entry: any) => entry?.type?.parse);
const TABLES: any = Object.fromEntries(
  Object.entries({ ...command, ...queries, ...readiness, ...recording, ...suite }).filter(([, value]) =>
    isTable(value),
  ),
);
const { BACKGROUND, COMMAND, CONDITIONS, MONITOR, RECORD, ROOT, SUITE, WATCH } = TABLES;
const OPTIONS: [string, any][] = Object.values(TABLES).flatMap(Object.entries);

/** The tables whose flags each verb must have. */
const VERB_TABLES = {
  run: [BACKGROUND, RECORD, ROOT, TABLES.TERMINAL],
  monitor: [BACKGROUND, RECORD, ROOT, MONITOR, WATCH],
  suite: [
    steps.STEPS,
    steps.CONSOLE,
    suite.SCENARIOS,
    suite.CONTAINERS,
    suite.LIFETIME,
    suite.REPORTS,
    suite.GATES,
    SPREAD,
    RECORD,
    ROOT,
  ],
  with: [steps.STEPS, suite.LIFETIME, suite.REPORTS, RECORD, ROOT],
  list: [queries.LIST],
  wait: [queries.WAIT, CONDITIONS],
  logs: [queries.LOGS, queries.GREP, queries.LOG_CHOICE, queries.FOLLOW, queries.MERGED_LOGS],
  ps: [queries.PS],
  events: [queries.EVENTS, queries.FOLLOW],
  cancel: [queries.CANCEL],
  send: [queries.SEND],
  notifications: [queries.NOTIFICATIONS],
  teardown: [queries.TEARDOWN],
  reap: [queries.REAP],
  prune: [queries.PRUNE],
};

/** For each kind of value: what is typed, and what the library must be given. */
function sampleOf(name, { type, default: byDefault }): [typed: string[], value: unknown] {
  const word =
    type.choices?.at(-1) ?? { on: 'ssh://builder', stopSignal: 'SIGINT', shard: '1/2' }[name] ?? 'sample_word';
  const samples = {
    boolean: [[], byDefault !== true],
    count: name === 'status' ? [['403'], 403] : [['7'], 7],
    number: [['1.5'], 1.5],
    duration: [['2'], 2000],
    durationOrBoolean: [['2'], '2s'],
    durationOrDate: [['2'], '2s'],
    size: [['2MiB'], '2MiB'],
    list: [[word], [word]],
    oneOrList: [[word], [word]],
    ports: [['80'], [80]],
    env: [['A=b'], { A: 'b' }],
    labels: [['a=b'], { a: 'b' }],
  };
  return samples[type.kind] ?? [[word], word];
}

async function verb(name: string): Promise<Command> {
  const defined = new Command(name).exitOverride();
  (await Object.assign({}, ...Object.values(VERB_GROUPS))[name].load()).define(defined);
  return defined;
}

test('no verb has a flag that was written by hand', async () => {
  for (const name of Object.values(VERB_GROUPS).flatMap(Object.keys)) {
    const byHand = (await verb(name)).options.filter((flag) => !(flag instanceof Flag));
    assert.deepEqual(byHand, [], name);
  }
});

test("each flag hands its verb a value that the library takes, under the library's name", async () => {
  const covered = new Set();
  for (const [verbName, tables] of Object.entries(VERB_TABLES)) {
    for (const [name, option] of tables.flatMap<[string, any]>(Object.entries).filter(([, { help }]) => help)) {
      const defined = await verb(verbName);
      const flag = defined.options.find((each) => each.attributeName() === name);
      assert.ok(flag, `${verbName} has no flag for ${name}`);
      const [typed, value] = sampleOf(name, option);
      defined.parseOptions([flag.long, ...typed]);
      assert.deepEqual(defined.opts(), { [name]: value }, `${verbName} ${flag.long}`);
      checkOptions({ [name]: option }, defined.opts());
      covered.add(option);
    }
  }
  const missed = OPTIONS.filter(
    ([, option]) => option.help && !covered.has(option) && option !== readiness.READY.timeout,
  );
  assert.deepEqual(missed, []);
});

test('run and with take the whole of readiness, as ready', async () => {
  for (const name of ['run', 'with']) {
    const defined = await verb(name);
    const ready = {};
    for (const flag of defined.options.filter((each) => each.attributeName() === 'ready') as Flag[]) {
      const [typed, value] = sampleOf(flag.option, readiness.READY[flag.option]);
      defined.parseOptions([flag.long, ...typed]);
      ready[flag.option] = value;
    }
    assert.deepEqual(Object.keys(ready), [...Object.keys(CONDITIONS), 'timeout']);
    assert.deepEqual(defined.opts(), { ready });
  }
});

test('an option that names a tool is a field of it, and comes back as the option', () => {
  const inputs = new Map<string, any>(TOOLS.map(({ name, input }) => [name, input]));
  for (const [name, option] of OPTIONS) {
    for (const [tool, description] of Object.entries(option.tools ?? {})) {
      const fields = CONDITIONS[name] === option ? inputs.get(tool).ready.unwrap().shape : inputs.get(tool);
      const isDuration = option.type.kind === 'duration';
      const field = option.field?.name ?? (isDuration ? `${name}Seconds` : name);
      assert.ok(fields[field], `${tool} has no ${field}`);
      assert.equal(fields[field].description ?? '', description);
      const [[word], value] = sampleOf(name, option);
      const given = isDuration ? 2 : option.type.kind === 'oneOrList' ? word : value;
      const options = optionsOf({ [name]: option }, tool as never, { [field]: fields[field].parse(given) });
      assert.deepEqual(options, { [name]: isDuration ? value : given });
      checkOptions({ [name]: option }, options);
    }
  }
});

test('an option that names a place in a suite file is a key there', () => {
  const { properties }: any = jsonSchema();
  const service = properties.services.anyOf[0].additionalProperties.properties;
  const task = properties.scenarios.anyOf[0].items.properties.steps.items.properties;
  const places = { suite: properties, service, task, ready: service.ready.properties };
  for (const [name, { file = {} }] of OPTIONS) {
    for (const place of Object.keys(file)) assert.ok(name in places[place], `${place} has no ${name}`);
  }
});

test("the library's calls take the names of their tables, and refuse a wrong value by its name", async () => {
  const { run, runSuite } = require(LIBRARY);
  const runs = await scratchRoot().open();
  const { id } = await runs.start('true');
  await runs.wait(id);
  const rejected = async (options) => Promise.reject(new Error((await run('true', options)).errors[0].message));
  const calls: [any, (options) => Promise<unknown>][] = [
    [command.RUN, rejected],
    [{ ...BACKGROUND, ...RECORD }, (options) => runs.start('true', options)],
    [MONITOR, (options) => runs.monitor('true', options)],
    [SUITE, (options) => runSuite({}, options)],
    [readiness.READY, (options) => runs.ready(id, { output: 'a', ...options })],
    [{ ...queries.LOGS, ...queries.LOG_CHOICE }, (options) => runs.logs(id, options)],
    [queries.GREP, (options) => runs.grep(id, 'a', options)],
    ...['list', 'reap', 'prune'].map((call) => [TABLES[call.toUpperCase()], (options) => runs[call](options)]),
    ...['wait', 'cancel', 'events', 'send', 'teardown'].map((call) => [
      TABLES[call.toUpperCase()],
      (options) => runs[call](id, options),
    ]),
  ] as never;
  for (const [table, call] of calls) {
    await assert.rejects(call({ stranger: 1 }), /"stranger" is not an option/);
    for (const name of Object.keys(table).filter((each) => each !== 'ready')) {
      await assert.rejects(call({ [name]: -1.5 }), new RegExp(`^\\w+: ${name} (cannot be|is a number)`), name);
    }
  }
});

test('the manifest publishes just the options that say so', async () => {
  const at = scratchRoot();
  const runs = await at.open();
  const { id } = await runs.monitor('true', {
    pty: true,
    stdin: 'open',
    stderr: 'stdout',
    env: { A: 'b' },
    witnesses: ['c'],
  });
  await runs.wait(id);
  const { request } = at.manifest(id);
  const expected = Object.entries<any>({ ...COMMAND, ...MONITOR })
    .filter(([, { published }]) => published)
    .map(([name, { type }]) => (type.kind === 'duration' ? `${name}Ms` : name));
  assert.deepEqual(Object.keys(request).sort(), [...expected, 'budgetMs', 'labels', 'maxLogBytes'].sort());
  assert.equal(request.graceMs, readOptions(command.COMMAND, {}).grace);
});

test('a refusal and its remedy name options as the caller spells them', async (t) => {
  const at = scratchRoot();
  const runs = await at.open();
  const held = await runs.start('sleep', ['30'], { name: 'web' });
  t.after(() => held.cancel({ wait: true }));
  await assert.rejects(runs.start('sleep', ['30'], { name: 'web' }), /, or use reuse$/);
  const again = await at.runhold(['run', '--detach', '--name', 'web', 'sleep', '30'], { cwd: process.cwd() });
  assert.match(again.stderr, /, or use --reuse\n$/);
  await assert.rejects(held.send('a'), /start it with stdin "open" or pty$/);
  assert.match((await at.runhold(['send', held.id, 'a'])).stderr, /start it with --stdin open or --pty\n$/);
  await assert.rejects(held.logs({ head: 1, tail: 1 }), /head cannot be 1: give either head or tail/);
  assert.match((await at.runhold(['logs', held.id, '--head', '1', '-n', '1'])).stderr, /either --head or --tail/);
  const badUrl = await at.runhold(['run', '--detach', '--ready-url', 'ftp://a', 'true']);
  assert.match(badUrl.stderr, /^runhold: --ready-url cannot be/);

  const { call, refusal } = await scratchWorkspace(t).serve();
  const { runId } = await call('run', { command: 'cat', stdin: 'open', waitSeconds: 0 });
  assert.match(await refusal('send_input', { runId, keys: ['nope'] }), /keys cannot be "nope"/);
  assert.match(await refusal('run', { command: 'true', timeoutSeconds: 0 }), /timeoutSeconds: give/);
});
