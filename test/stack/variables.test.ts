import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import fc from 'fast-check';
import { planDefinition } from '../../src/stack/file/load.js';
import { expand } from '../../src/stack/file/references.js';
import { parseEnvFile } from '../../src/stack/file/variables/env-file.js';
import { storedText } from '../support/stored.js';
import { project, ref, scenario } from '../support/suites.js';

const plain = (text) => expand(text, () => undefined);
const serviceOf = async (service, caller = {}) =>
  (await planDefinition({ services: { a: service } }, '/project', caller)).files[0].services[0];

test('an env file is read as its author meant it', () => {
  const lines = [
    '# a comment, with = and "',
    'export A=1 # one',
    'B = two words ',
    `C='${ref('A')} # $A'`,
    `D="${ref('A')}-$A-$HOST\\n\\"\\$A"`,
    'E="first\n# second"',
    'EMPTY=',
    'F="after an empty one"',
    'G=pa$$WORD',
    `H=${ref('UNSET:-none')}`,
    'I=C:\\new',
  ];
  const expected = {
    ...{ A: '1', B: 'two words', C: `${ref('A')} # $A`, D: '1-1-here\n"$A', E: 'first\n# second', EMPTY: '' },
    ...{ F: 'after an empty one', G: 'pa$$WORD', H: 'none', I: 'C:\\new' },
  };
  for (const end of ['\n', '\r\n', '\r']) {
    assert.deepEqual(parseEnvFile(lines.join('\n').replaceAll('\n', end), '.env', { HOST: 'here' }), expected);
  }
});

test('an entry that could be misread is refused by its line, without its value', () => {
  const faults = [
    ['hunter2', /not a variable/],
    ['P=hunter2#x', /may start a comment/],
    ['P="hunter2', /never closed/],
    ['P="hunter2"x', /follows the closing quote/],
    ['P=“hunter2”', /curly/],
    ['P=hunter2\0', /NUL/],
    [`P=${ref('hunter2')}`, /not set/],
  ] as const;
  for (const [entry, reason] of faults) {
    assert.throws(
      () => parseEnvFile(`A=1\n\n${entry}\n`, '.env', {}),
      ({ message }) => message.startsWith('.env:3: ') && reason.test(message) && !message.includes('hunter2'),
    );
  }
  assert.throws(() => parseEnvFile(`A=x\n${'A=$A$A\n'.repeat(40)}`, '.env', {}), /beyond 1 MiB/);
});

test("variables come from the caller, then env files and env, and a service's own are last", async () => {
  const p = project({ A: 'caller', B: 'caller', WORKERS: '1' });
  p.write('.env', 'B=file\nC=file\nD=file\nE=file\nWORKERS=9');
  p.write('own.env', 'D=own-file\nE=own-file');
  const show = (name) => `echo $A $B $C $D $E $N > ${name}`;
  const { code, stdout } = await p.suite({
    envFile: '.env',
    env: { C: 'top', D: 'top', N: `${ref('env:WORKERS')}/${ref('env:B2:-2')}` },
    services: {
      a: {
        command: `${show('a')}; echo up; sleep ${p.marker}`,
        envFile: ['own.env'],
        env: { E: 'own' },
        ready: { output: 'up' },
      },
    },
    reset: show('reset'),
    scenarios: [scenario('number 1', show('step'))],
  });
  assert.equal(code, 0, stdout);
  assert.doesNotMatch(stdout, /redacted/);
  assert.equal(p.read('a'), 'caller file top own-file own 1/2\n');
  assert.deepEqual([p.read('step'), p.read('reset')], Array(2).fill('caller file top top file 1/2\n'));
});

test('in shell text a value stays text, whatever quotes are open', async () => {
  const v = ref('env:V');
  const command = `# it's\nprintf '[%s]' ${v} "a ${v}" 'b ${v}' "$(printf %s. ${v})" \\"${v} $((${ref('env:N:-1')} + 1)); cat <<E\nit's "${v}"\nE\nprintf %s ${v}`;
  const pieces = fc.constantFrom(...`'"\`$\\;&|()* \n#a1`, '$(echo x)', ref('HOME'), ref('tmp'));
  const property = fc.asyncProperty(fc.array(pieces, { maxLength: 5 }), async (parts) => {
    const V = parts.join('');
    const plan = await serviceOf({ command }, { V });
    const env = Object.fromEntries(Object.entries(plan.env).map(([name, text]) => [name, plain(text)]));
    const printed = execFileSync('/bin/sh', ['-c', plain(plan.command)], { env, encoding: 'utf8' });
    assert.equal(printed, `[${V}][a ${V}][b ${V}][${V}.]["${V}][2]it's "${V}"\n${V}`);
  });
  await fc.assert(property, { seed: 14, numRuns: 60 });
  await assert.rejects(serviceOf({ command: `cat <<'E'\n${v}\nE` }, { V: 'a b' }), /cannot be quoted here/);
  const { command: withSecret } = await serviceOf({ command: `login ${ref('env:TOKEN')}` }, { TOKEN: 'tk8f3a9b27c' });
  assert.doesNotMatch(withSecret, /tk8f3a9b27c/);
});

test('a variable may give a port, an image or a directory, and one that is not set is named', async () => {
  const { image, ports } = await serviceOf(
    { image: `redis:${ref('env:TAG:-7')}`, ports: { tcp: { container: 6379, host: ref('env:PORT:-auto') } } },
    { PORT: '7000', TAG: '' },
  );
  assert.deepEqual([image, ports[0].host], ['redis:7', 7000]);
  const url = ref(`env:URL:-http://localhost:${ref('a.http')}`);
  const plan = await serviceOf(
    { command: 'x', cwd: ref('env:D'), ports: { http: 'auto' }, env: { url } },
    { D: 'web' },
  );
  assert.deepEqual([plan.cwd, plan.env.url], ['/project/web', `http://localhost:${ref('a.http')}`]);
  await assert.rejects(serviceOf({ command: ['x', ref('env:NOPE')] }), /the variable NOPE is not set/);
  await assert.rejects(serviceOf({ command: `x ${ref('env:A-1')}` }), /unknown reference/);
  await assert.rejects(serviceOf({ command: 'x', ports: { a: ref('env:P') } }, { P: '8o' }), /cannot be "8o"/);
});

test("an env file's secrets are scrubbed and never stored, in a suite and in a run", async () => {
  const p = project();
  const secrets = ['tk8f3a9b27c1', 'pw77x1k2z9', 'plainly-named'];
  p.write('.env', `API_TOKEN=${secrets[0]}\nDB=postgres://app:${secrets[1]}@db/app\nSEED=${secrets[2]}\nMODE=fast\n`);
  const print = 'echo $API_TOKEN $DB $MODE $SALT';
  const suite = { envFile: '.env', env: { SALT: ref('secret:env/SEED') }, scenarios: [scenario('a', print)] };
  const ids = [await p.detach(suite)];
  const flags = ['--env-file', '.env', '--env', 'MODE=slow', '--shell'];
  ids.push((await p.cli(['run', '--detach', ...flags, '--', print])).stdout.trim());
  for (const id of ids) assert.equal((await p.cli(['wait', id])).code, 0);
  const [first, second] = await Promise.all(ids.map(async (id) => (await p.cli(['logs', id])).stdout));
  assert.match(first, /^\[redacted\] postgres:\/\/app:\[redacted\]@db\/app fast \[redacted\]$/m);
  assert.equal(second, '[redacted] postgres://app:[redacted]@db/app slow\n');
  const stored = storedText(p.root);
  for (const secret of secrets)
    assert.ok(!stored.includes(secret) && !stored.includes(Buffer.from(secret).toString('hex')));
});

test('a second up restarts the service whose env file has changed, and scrubs its new secret', async (t) => {
  const p = project();
  t.after(() => p.cli(['down']));
  const service = { command: `echo token $API_TOKEN; exec sleep ${p.marker}`, ready: { output: 'token' } };
  p.write('runhold.yaml', { services: { a: { ...service, envFile: '.env' }, b: service } });
  for (const [token, expected] of [
    ['tk8f3a9b27c1', ['a', 'b']],
    ['zq55d0e1f9a3', ['a']],
  ]) {
    p.write('.env', `API_TOKEN=${token}`);
    assert.deepEqual(JSON.parse((await p.cli(['up', '-d', '--json'])).stdout).started, expected);
  }
  await p.cli(['down']);
  assert.equal((await p.cli(['logs', 'a'])).stdout, 'token [redacted]\n'.repeat(2));
});

test("-E leaves the file to the command: runhold's own Node does not obey it", async () => {
  const p = project();
  p.write('.env', 'NODE_OPTIONS=--require=./absent');
  assert.equal((await p.cli(['run', '-E', '.env', '--', 'printenv', 'NODE_OPTIONS'])).stdout, '--require=./absent\n');
  assert.match((await p.cli(['run', '-E', 'absent', '--', 'true'])).stderr, /the env file "absent" does not exist/);
});
