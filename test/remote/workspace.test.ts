import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { sweep } from '../../src/remote/agent/loan.js';
import { fetchFiles } from '../../src/remote/workspace/fetch.js';
import { scratch } from '../support/paths.js';
import { remoteRig } from '../support/remote.js';

const LIST = ['--', 'sh', '-c', 'find . ! -type d | LC_ALL=C sort | tr "\\n" " "'];

test('the host gets tracked and unignored files as they are now, and afterwards only what has changed', async () => {
  const rig = remoteRig();
  const large = randomBytes(2.5 * 1024 * 1024);
  rig.write('.gitignore', 'ignored\nextra/\n');
  for (const name of ['deleted', 'edited', 'later-gone', 'ignored', 'extra/x', 'module/inner']) rig.write(name, 'old');
  rig.write('bin/tool', '#!/bin/sh\ncat edited link; wc -c < large | tr -d " "', 0o755);
  rig.write('large', large);
  symlinkSync('edited', join(rig.project, 'link'));
  rig.git('add', 'deleted', 'edited');
  rig.git('init', 'module');
  rmSync(join(rig.project, 'deleted'));
  const first = await rig.run(['--send', 'extra', ...LIST]);
  const common = './.gitignore ./bin/tool ./edited';
  assert.equal(first.stdout, `${common} ./extra/x ./large ./later-gone ./link ./module/inner `, first.stderr);

  rmSync(join(rig.project, 'later-gone'));
  utimesSync(join(rig.project, 'large'), 1000, 1000);
  rig.write('edited', 'new');
  const before = statSync(rig.onHost('received')).size;
  const spoil = 'bin/tool; mkdir -p made/deep; touch made/deep/file; chmod 500 made; printf bad > edited; rm link';
  assert.equal((await rig.run(['--shell', '--', spoil])).stdout, `newnew${large.length}\n`);
  const [copy] = readdirSync(join(rig.base, 'copies'));
  assert.ok(!existsSync(join(rig.base, 'copies', copy, 'workspace/made')), 'what a command made is removed');
  assert.equal(
    (await rig.run(['--setup', 'bin/tool >&2', ...LIST])).stdout,
    `${common} ./large ./link ./module/inner `,
  );
  assert.ok(statSync(rig.onHost('received')).size - before < 20_000);
  assert.deepEqual(readdirSync(rig.base).sort(), ['copies', 'loans', 'programs']);
});

test("a folder's mode does not outlast the run that changed it", async () => {
  const rig = remoteRig();
  rig.write('data/deep/file', '');
  const script = 'stat -c %a . data data/deep; chmod 777 . data; chmod 0 data/deep';
  const first = await rig.run(['--shell', '--', script]);
  assert.equal(first.code, 0, first.stderr);
  assert.equal((await rig.run(['--shell', '--', script])).stdout, first.stdout);
});

test('outside a repository, only what is named travels', async () => {
  const rig = remoteRig();
  rmSync(join(rig.project, '.git'), { recursive: true });
  rig.write('private', '');
  rig.write('wanted', '');
  assert.equal((await rig.run(['--send', 'wanted', ...LIST])).stdout, './wanted ');
});

test('fetch brings files back from a failed run too, relative to its directory, and follows no link', async () => {
  const rig = remoteRig();
  const outside = scratch();
  rig.write('.gitignore', 'out\ntrap\n');
  rig.write('sub/out/kept', 'kept');
  symlinkSync(join(outside, 'victim'), join(rig.project, 'sub/out/a'));
  const script =
    'mkdir -p out/deep; echo a > out/a; head -c 2097152 /dev/zero > out/deep/b; ln -s /etc out/etc; exit 1';
  const flags = ['--cwd', 'sub', '--fetch', 'out', '--fetch', 'out/etc/passwd', '--fetch', 'absent'];
  const { code, stderr } = await rig.run([...flags, '--shell', '--', script]);
  assert.equal(code, 1, stderr);
  assert.match(stderr, /no file at "sub\/absent"/);
  assert.deepEqual(readdirSync(join(rig.project, 'sub/out')).sort(), ['a', 'deep', 'kept']);
  assert.deepEqual([rig.read('sub/out/a'), rig.read('sub/out/deep/b').length], ['a\n', 2097152]);
  assert.ok(lstatSync(join(rig.project, 'sub/out/a')).isFile());

  symlinkSync(outside, join(rig.project, 'trap'));
  const refused = await rig.run(['--fetch', 'trap/file', '--', 'true']);
  assert.deepEqual([refused.code, /trap is a link here/.test(refused.stderr)], [2, true]);
  const many = 'mkdir trap; for n in $(seq 20); do touch trap/$n; done; touch zz';
  const trapped = await rig.run(['--run-id', 'trapped-1', '--fetch', '.', '--shell', '--', many]);
  assert.equal(trapped.code, 125);
  assert.match(trapped.stderr, /could not be fetched: .*is a link/);
  assert.deepEqual([readdirSync(outside), rig.read('zz')], [[], '']);
  // The host is cleared, so what could not land is kept with the run.
  const kept = /Kept in (\S+) instead: "trap\/\d+" and 19 more/.exec(trapped.stderr)?.[1] as string;
  assert.equal(dirname(kept), rig.file('trapped-1', 'local/rescued'));
  assert.deepEqual([readdirSync(join(kept, 'trap')).length, rig.loans()], [20, []]);
});

test('fetch brings the links that stay inside what was asked for, and names the others', async () => {
  const rig = remoteRig();
  const script = `mkdir -p out/bin; cd out; echo one > lib.so.1; ln -s lib.so.1 lib.so; ln -s ../lib.so bin/tool
    ln -s .. bin/top; ln -s top/.. bin/sly; ln -s ../other up; ln -s /etc absolute; ln -s .git git`;
  const { code, stderr } = await rig.run(['--fetch', 'out', '--shell', '--', script]);
  assert.equal(code, 0, stderr);
  assert.match(stderr, /is not fetched: "out\/.*" and 3 more/);
  assert.deepEqual(readdirSync(join(rig.project, 'out')).sort(), ['bin', 'lib.so', 'lib.so.1']);
  assert.deepEqual(readdirSync(join(rig.project, 'out/bin')).sort(), ['tool', 'top']);
  assert.equal(rig.read('out/bin/tool'), 'one\n');
});

test('a fetch that is taken up again leaves no draft of the first try', async () => {
  const into = scratch();
  const list = { answer: { files: [['big', 0o644]] } };
  const host = (get): any => ({
    persist: (action) => action({ call: async (name) => (name === 'list' ? list : get()) }),
  });
  const breakOff = await new Promise<() => void>((begun) => {
    const stuck = () => new Promise((_, reject) => begun(reject));
    fetchFiles(host(stuck), {}, ['big'], into).catch(() => {});
  });
  await fetchFiles(
    host(() => ({ body: Buffer.from('x') })),
    {},
    ['big'],
    into,
  );
  assert.deepEqual(readdirSync(into), ['big']);
  breakOff();
});

test("a host's sweep takes runhold's old entries, and nothing of the user's in the same folders", async () => {
  const rig = remoteRig();
  rig.write('file', '');
  await rig.run(['--', 'true']);
  for (const kind of ['copies', 'programs', 'loans']) {
    mkdirSync(join(rig.base, kind, kind === 'loans' ? 'mine' : 'cafe'));
    for (const name of readdirSync(join(rig.base, kind))) utimesSync(join(rig.base, kind, name), 1000, 1000);
  }
  await sweep(rig.base);
  const kept = ['copies', 'programs', 'loans'].flatMap((kind) => readdirSync(join(rig.base, kind)));
  assert.deepEqual(kept, ['cafe', 'cafe', 'mine']);
});

test('a fetch does not undo what was edited here meanwhile', async () => {
  const rig = remoteRig();
  rig.write('edited-here', 'sent');
  rig.write('edited-there', 'sent');
  const script = `printf here > ${join(rig.project, 'edited-here')}; printf there > edited-there`;
  assert.equal((await rig.run(['--fetch', '.', '--shell', '--', script])).code, 0);
  assert.deepEqual([rig.read('edited-here'), rig.read('edited-there')], ['here', 'there']);
});

test('a host cannot name a file outside what was asked for', async () => {
  const folder = scratch();
  const into = join(folder, 'into');
  mkdirSync(into);
  const offering = (path: string): any => ({
    persist: (action) =>
      action({ call: async () => ({ answer: { files: [[path, 0o4755]] }, body: Buffer.from('x') }) }),
  });
  for (const path of ['../x', 'out/../../x', 'out/../x', join(folder, 'x'), 'other', 'outer', 'out//x']) {
    await assert.rejects(fetchFiles(offering(path), {}, ['out'], into), /not asked for|not a path inside/, path);
  }
  assert.deepEqual((await fetchFiles(offering('.git/hooks/pre-commit'), {}, [''], into)).files, []);
  assert.deepEqual([readdirSync(folder), readdirSync(into)], [['into'], []]);
  await fetchFiles(offering('out/x'), {}, ['out'], into);
  assert.deepEqual([readFileSync(join(into, 'out/x'), 'utf8'), statSync(join(into, 'out/x')).mode & 0o7000], ['x', 0]);
});
