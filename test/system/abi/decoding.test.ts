// Runs the macOS and FreeBSD code through koffi, against structures that a compiler laid out from those systems' headers.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fixture, REPO, scratch } from '../../support/paths.js';
import { compile, layOut, TARGETS } from './compiler.js';

const host = `${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-linux-gnu`;
const kernel = compile(host, readFileSync(fixture('recorded-kernel.c'), 'utf8'), 'c', ['-shared', '-fPIC']);

const ints = (...values: number[]) => Buffer.from(Int32Array.from(values).buffer);

/** Evaluates an expression in a process whose kernel gives these answers. `it` is the module. */
function ask(answers: Record<string, Buffer | string>, module: string, expression: string) {
  const folder = scratch();
  for (const [name, bytes] of Object.entries(answers)) writeFileSync(join(folder, name), bytes);
  const code = `const it = require(process.argv[1]);
    (async () => ${expression})().catch((error) => error.message).then((result) => console.log(JSON.stringify(result ?? null)))`;
  const env = { ...process.env, LD_PRELOAD: kernel, ANSWERS: folder };
  const { stdout, stderr } = spawnSync(process.execPath, ['-e', code, join(REPO, 'build/src/os', module)], { env });
  assert.equal(String(stderr), '');
  return JSON.parse(String(stdout));
}

for (const target of TARGETS.darwin) {
  describe(target, () => {
    const struct = (name, initializer) => layOut('darwin', target, `struct ${name}`, `{ ${initializer} }`);
    const info = (pid, state) =>
      struct(
        'kinfo_proc',
        `.kp_proc = { .p_starttime = { 1800000000, 999999 }, .p_stat = ${state}, .p_pid = ${pid}, .p_comm = "sixteen-letters!" },
         .kp_eproc = { .e_ppid = 7, .e_pgid = 99998 }`,
      );
    const processes = {
      'kern.argmax': ints(1 << 20),
      'kern.bootsessionuuid': '0A1B-2C\0',
      'pids 1 0 0': ints(43, 42, 0),
      'sysctl 1 14 1 42': info(42, 'SSTOP'),
      'sysctl 1 14 1 43': info(43, 'SZOMB'),
      'sysctl 1 14 1 44': '',
    };
    const table = (answers, expression) =>
      ask({ ...processes, ...answers }, 'darwin/table.js', `((table) => ${expression})(it.darwinTable)`);

    test('a process is read, and a zombie has only an identity', () => {
      const startTime = 1_800_000_000_999_999;
      assert.deepEqual(table({}, '[42, 43, 44].flatMap((pid) => [table.inspect(pid), table.identify(pid)])'), [
        { pid: 42, startTime, name: 'sixteen-letters!', parentPid: 7, groupId: 99_998, sessionId: 1042 },
        { pid: 42, startTime },
        null,
        { pid: 43, startTime },
        null,
        null,
      ]);
      assert.equal(table({}, 'table.pidScope()'), '0A1B-2C');
    });

    test("a process's usage is read in the machine's own ticks", () => {
      const answers = {
        ...processes,
        timebase: struct('mach_timebase_info', '.numer = 125, .denom = 3'),
        'rusage 42 1 0': struct(
          'rusage_info_v1',
          '.ri_user_time = 24000000, .ri_system_time = 12000000, .ri_child_user_time = 2400000, .ri_phys_footprint = 5000000000',
        ),
        'rusage 43 1 0': struct('rusage_info_v1', '.ri_proc_exit_abstime = 1'),
      };
      const expression = '[42, 43, 44].map((pid) => it.darwinMeter.usageOf({ pid, startTime: 1 }))';
      const [live, zombie, gone] = ask(answers, 'darwin/meter.js', expression);
      assert.deepEqual(
        [Math.round(live.cpuMs), Math.round(live.childrenCpuMs), live.residentBytes, live.hasEnded],
        [1500, 100, 5e9, false],
      );
      assert.deepEqual([zombie.hasEnded, gone], [true, null]);
    });

    test('a sandbox that denies the named settings hides only the boot', () => {
      const answers = { 'sysctl 1 49 42': Buffer.concat([ints(1), Buffer.from('/bin/a\0a\0')]) };
      const expression = '[it.darwinTable.pidScope(), it.darwinTable.commandLine(42)]';
      assert.deepEqual(ask(answers, 'darwin/table.js', expression), ['unknown', ['a']]);
    });

    test('a sweep reads the whole table in one call', () => {
      const answers = { 'sysctl 1 14 0': Buffer.concat([info(50, 'SRUN'), info(51, 'SZOMB')]) };
      const sweep =
        '((seen) => [table.sweep((pid, record) => !seen.push([pid, record && record.sessionId])), seen])([])';
      assert.deepEqual(table(answers, sweep), [
        true,
        [
          [50, 1050],
          [51, null],
        ],
      ]);
    });

    test('the pids since a birth go round the end of the counter, and reach further as time passes', () => {
      const answers = { 'pids 1 0 0': ints(105, 99_990, 99_980, 99_979, 70_000) };
      const expression = `(it.listPids(), [0, 1000].map((age) =>
        it.pidsSince({ pid: 99_980, time: Number(process.hrtime.bigint()) / 1e6 - age })))`;
      const [young, old] = ask(answers, 'darwin/pids.js', expression);
      // A stalled test process only widens the reach.
      assert.deepEqual(
        [young.slice(0, 3), old],
        [
          [105, 99_990, 99_980],
          [105, 99_990, 99_980, 99_979, 70_000],
        ],
      );
    });

    test('a sandbox is an obstacle only if it hides every list of processes', () => {
      const own = `require('fs').copyFileSync(process.env.ANSWERS + '/sysctl 1 14 1 42', process.env.ANSWERS + '/sysctl 1 14 1 ' + process.pid)`;
      assert.equal(table({}, `(${own}, table.obstacle())`), null);
      assert.match(table({ 'pids 1 0 0': '' }, `(${own}, table.obstacle())`), /sandbox hides the process table/);
    });

    test("the holders of a run's marker file and of its output are found", () => {
      const file = (status, modified) =>
        struct(
          'vnode_fdinfo',
          `.pfi.fi_status = ${status}, .pvi.vi_stat = { .vst_atime = 0x7fffffff, .vst_mtime = ${modified} }`,
        );
      const pipe = (status, own, peer = 0) =>
        struct(
          'pipe_fdinfo',
          `.pfi.fi_status = ${status}, .pipeinfo = { .pipe_handle = ${own}, .pipe_peerhandle = ${peer} }`,
        );
      const descriptor = (fd, type) => struct('proc_fdinfo', `${fd}, PROX_FDTYPE_${type}`);
      const answers = {
        'info 42 1 0': Buffer.concat([descriptor(20, 'VNODE'), ...[1, 2, 5].map((fd) => descriptor(fd, 'PIPE'))]),
        'fd 42 20 1': file('PROC_FP_SHARED', 8),
        'fd 43 20 1': file('PROC_FP_CLEXEC', 8),
        'fd 44 20 1': file(0, 9),
        'fd 42 1 6': pipe(0, 77),
        'fd 42 2 6': pipe(0, 78),
        'fd 42 5 6': pipe('PROC_FP_CLEXEC', 77),
      };
      const expression = `[[42], [42, 20], [42, 21], [43, 20], [44, 20]]
        .map(([pid, fd]) => table.descriptors().holdsMarkerFile(pid, 'ffffffff0000001000000000', fd))
        .concat(table.descriptors().copiesOf(42, ['77']))`;
      assert.deepEqual(table(answers, expression), [true, true, false, false, false, 1]);
    });

    test('an app that `open` started is told from a daemon, with its children and its detached helpers', () => {
      const expression = `((rows, table = {
          inspect: (pid) => ({ pid, startTime: pid, parentPid: rows[pid][0], sessionId: rows[pid][1] }),
          environment: (pid) => Buffer.from(rows[pid][2] ? '__CFBundleIdentifier=' + rows[pid][2] + '\\0' : ''),
        }) => (process.env.__CFBundleIdentifier = 'terminal', [11, 12, 13, 14, 15, 16].map((pid) =>
          it.darwinHolders(table).wasOpened(table.inspect(pid), { pid: 10, startTime: 10 }))))({
        1: [0, 1], 9: [1, 1, 'editor'], 11: [1, 1, 'terminal'], 12: [11, 12], 13: [1, 13, 'browser'],
        14: [1, 14, 'terminal'], 15: [1, 15], 16: [9, 16] })`;
      assert.deepEqual(ask({}, 'darwin/holders.js', expression), [true, true, true, false, false, false]);
    });

    test('forks and exits are asked for, and heard from the event loop', () => {
      const event = (pid, flags, notes) => struct('kevent', `${pid}, EVFILT_PROC, ${flags}, ${notes}`);
      const answers = {
        events: Buffer.concat([event(42, 0, 'NOTE_FORK'), event(42, 'EV_EOF', 'NOTE_FORK | NOTE_EXIT')]),
        'pids 6 42 0': ints(50, 51),
      };
      const expression = `new Promise((resolve) => {
        const [heard, stayAlive] = [[], setTimeout(() => {}, 30000)];
        const unwatch = table.forks().watch(42, (event) => {
          if (heard.push(event) < 2) return;
          unwatch();
          clearTimeout(stayAlive);
          resolve([heard, table.forks().childrenOf(42), require('fs').readFileSync(process.env.ANSWERS + '/changes', 'hex')]);
        });
      })`;
      const changes = ['EV_ADD | EV_CLEAR', 'EV_DELETE'].map((flags) => event(42, flags, 'NOTE_FORK | NOTE_EXIT'));
      assert.deepEqual(table(answers, expression), [
        ['fork', 'exit'],
        [50, 51],
        Buffer.concat(changes).toString('hex'),
      ]);
    });

    test('where the table is denied, a sweep sees each pid once, however many there are', () => {
      const pids = Array.from({ length: 5000 }, (_, index) => index + 1);
      const sweep = '((seen) => [table.sweep((pid) => seen.push(pid) === 1), seen])([])';
      assert.deepEqual(table({ 'pids 1 0 0': ints(0, ...pids) }, sweep), [true, pids]);
    });

    test('arguments are told from the environment, which the kernel may withhold', () => {
      const area = (argc, text) => Buffer.concat([ints(argc), Buffer.from(text)]);
      const answers = {
        'sysctl 1 49 42': area(3, '/bin/é\0\0\0\0é\0\0RUNHOLD_TREES=argument\0A=1\0B=2\0'),
        'sysctl 1 49 43': area(2, '/bin/sleep\0sleep\x0050\0'),
      };
      assert.deepEqual(
        table(answers, '[42, 43, 44].map((pid) => [table.commandLine(pid), String(table.environment(pid))])'),
        [
          [['é', '', 'RUNHOLD_TREES=argument'], 'A=1\0B=2\0'],
          [['sleep', '50'], ''],
          [[], 'blank'],
        ],
      );
    });

    test('listeners are found with their addresses and holders', () => {
      const socket = (key, state, flags, address, kind = 'SOCKINFO_TCP') =>
        struct(
          'socket_fdinfo',
          `.psi = { .soi_kind = ${kind}, .soi_proto.pri_tcp = { .tcpsi_state = ${state},
             .tcpsi_ini = { .insi_lport = htons(51730), .insi_gencnt = ${key}, .insi_vflag = ${flags}, .insi_laddr = { ${address} } } } }`,
        );
      const loopback = '.ina_46.i46a_addr4.s_addr = htonl(INADDR_LOOPBACK)';
      const descriptor = (fd, type = 'SOCKET') => struct('proc_fdinfo', `${fd}, PROX_FDTYPE_${type}`);
      const answers = {
        ...processes,
        'info 42 1 0': Buffer.concat([descriptor(0, 'VNODE'), ...[3, 4, 5, 6, 7, 8].map((fd) => descriptor(fd))]),
        'fd 42 3 3': socket(2 ** 40, 'TSI_S_LISTEN', 'INI_IPV4', loopback),
        'fd 42 4 3': socket(2, 'TSI_S_LISTEN', 'INI_IPV6', '.ina_6 = IN6ADDR_LOOPBACK_INIT'),
        'fd 42 5 3': socket(3, 'TSI_S_LISTEN', 'INI_IPV4 | INI_IPV6', '0'),
        'fd 42 6 3': socket(4, 'TSI_S_ESTABLISHED', 'INI_IPV4', loopback),
        'fd 42 7 3': socket(5, 'TSI_S_LISTEN', 'INI_IPV4', loopback, 'SOCKINFO_IN'),
      };
      const expression = `((table, all = table.list()) =>
        [all, table.heldBy(all, [42]).length, table.heldBy(all, [43]).length, table.holder(all[0])])(it.darwinListeners)`;
      assert.deepEqual(ask(answers, 'darwin/listeners.js', expression), [
        [
          { key: String(2 ** 40), address: '127.0.0.1', port: 51_730 },
          { key: '2', address: '::1', port: 51_730 },
          { key: '3', address: '::', port: 51_730 },
        ],
        3,
        0,
        { pid: 42, name: 'sixteen-letters!' },
      ]);
    });

    test("a pipe's two ends are matched, with what is unread, and a process's work is seen", () => {
      const pipe = (flags, own, peer, unread) =>
        struct(
          'pipe_fdinfo',
          `.pfi.fi_openflags = ${flags},
           .pipeinfo = { .pipe_stat.vst_size = ${unread}, .pipe_handle = ${own}, .pipe_peerhandle = ${peer} }`,
        );
      const descriptor = (fd, type) => struct('proc_fdinfo', `${fd}, PROX_FDTYPE_${type}`);
      const answers = {
        'info 42 1 0': Buffer.concat([descriptor(0, 'PIPE'), descriptor(1, 'PIPE'), descriptor(3, 'SOCKET')]),
        'fd 42 0 6': pipe('FREAD', 7, 0, 5),
        'fd 42 1 6': pipe('FWRITE', 8, '~0ULL', 0),
        'fd 42 3 3': struct('socket_fdinfo', '.psi = { .soi_kind = SOCKINFO_TCP }'),
        'info 42 4 0': struct('proc_taskinfo', '.pti_numrunning = 1'),
        'info 43 1 0': Buffer.concat([descriptor(0, 'PIPE'), descriptor(3, 'SOCKET')]),
        'fd 43 0 6': pipe('FREAD', '~0ULL', 8, 0),
        'fd 43 3 3': struct('socket_fdinfo', '.psi = { .soi_kind = SOCKINFO_UN, .soi_options = SO_ACCEPTCONN }'),
      };
      const expression = `[42, 43].map((pid, _, __, table = it.darwinActivity, ends = table.pipesOf(pid)) =>
        [ends.map(({ pipe, writes }) => [pipe, writes]).flat(), table.stateOf(pid, ends[0]), table.socketUseOf([pid]), table.isBusy(pid)])`;
      const shared = String(2n ** 64n - 1n);
      assert.deepEqual(ask(answers, 'darwin/activity.js', expression), [
        [['7', false, shared, true], { unreadBytes: 5, hasWriter: false }, { listens: false, isClient: true }, true],
        [[shared, false], { unreadBytes: 0, hasWriter: true }, { listens: true, isClient: false }, false],
      ]);
    });

    test('a root is refused on a network volume, and below an access list that allows changes', () => {
      const local = struct('statfs', '.f_flags = MNT_LOCAL | MNT_JOURNALED, .f_fstypename = "apfs"');
      const remote = struct('statfs', '.f_flags = MNT_NOSUID, .f_fstypename = "smbfs"');
      function check(statfs, entries) {
        const home = join(scratch(), 'home');
        mkdirSync(home, 0o700);
        if (entries)
          writeFileSync(join(home, 'acl'), layOut('darwin', target, '__typeof__(uint64_t[4])', `{ ${entries} }`));
        return ask({ statfs }, 'darwin/files.js', `it.darwinFiles.checkRoot(${JSON.stringify(join(home, 'runs'))})`);
      }
      assert.equal(check(local, null), null);
      assert.match(check(remote, null), /network file system \(smbfs\)/);
      assert.equal(check(local, 'ACL_EXTENDED_DENY, ACL_DELETE, ACL_EXTENDED_ALLOW, ACL_SEARCH'), null);
      assert.match(
        check(local, 'ACL_EXTENDED_DENY, ACL_DELETE, ACL_EXTENDED_ALLOW, ACL_DELETE_CHILD'),
        /home", which has an access list/,
      );
    });
  });
}

for (const target of TARGETS.freebsd) {
  test(`${target}: a process is read, with a start time that setting the clock does not move`, () => {
    const info = (pid, state, second) =>
      layOut(
        'freebsd',
        target,
        'struct kinfo_proc',
        `{ .ki_pid = ${pid}, .ki_ppid = 7, .ki_pgid = 8, .ki_sid = 9, .ki_start = { ${second}, 5 }, .ki_stat = ${state}, .ki_comm = "sleep" }`,
      );
    for (const boot of [1_800_000_000, 1_700_000_000]) {
      const [live, zombie] = [info(42, 'SSLEEP', boot + 3), info(43, 'SZOMB', boot + 3)];
      const answers = {
        'kern.argmax': ints(1 << 19),
        'kern.boot_id': Buffer.alloc(16, 0xab),
        'kern.boottime': layOut('freebsd', target, 'struct timeval', `{ ${boot}, 10 }`),
        'sysctl 1 14 8': Buffer.concat([live, zombie]),
        'sysctl 1 14 1 42': live,
        'sysctl 1 14 1 43': zombie,
        'sysctl 1 14 7 42': 'sleep\x0050\0',
        'sysctl 1 14 35 42': 'A=1\0',
      };
      const expression = `((table, seen = []) => [table.sweep((pid) => !seen.push(table.inspect(pid))), seen,
        table.commandLine(42), String(table.environment(42)), table.environment(43), table.pidScope()])(it.freebsdTable)`;
      assert.deepEqual(ask(answers, 'freebsd/table.js', expression), [
        true,
        [{ pid: 42, startTime: 2_999_995, name: 'sleep', parentPid: 7, groupId: 8, sessionId: 9 }, null],
        ['sleep', '50'],
        'A=1\0',
        'blank',
        'ab'.repeat(16),
      ]);
    }
  });
}
