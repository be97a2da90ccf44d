import { inEach } from './support.js';

inEach('a report has the output, the ending and the boundary', ({ passes, isPortable }) =>
  passes(`
    const report = await run('sh', ['-c', 'cat; echo "$A" "$PWD" >&2; exit 3'], { input: 'é', env: { A: 'a' }, cwd: '/' });
    assert.deepEqual([report.stdout.text, report.stderr.text, report.exitCode], ['é', 'a /\\n', 3]);
    assert.equal(report.tree.boundary, '${isPortable ? 'session' : 'lineage'}');
    assert.deepEqual((await run('sh', ['-c', 'kill -PIPE $$'])).termination, { kind: 'signaled', signal: 'SIGPIPE' });
    assert.equal((await run('/no/such/program')).termination.errno, 'ENOENT');
    assert.equal((await run('sleep', ['30'], { timeout: 50 })).cause, 'deadline_exceeded');
    assert.equal((await run('printf', ['caf\\udce9'])).stdout.bytes.toString('latin1'), 'café');
    assert.doesNotMatch((await run('env')).stdout.text, /BUN_BE_BUN/);`),
);

inEach('much input and output arrive whole, and a slow reader holds the command back', ({ passes }) =>
  passes(`
    const input = Buffer.from(Array.from({ length: 500_000 }, (_, n) => n).join('\\n'));
    assert.ok((await run('cat', [], { input })).stdout.bytes.equals(input));
    let seen = 0;
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const job = start('head', ['-c', '8000000', '/dev/zero'], { onOutput: (chunk) => ((seen += chunk.length), held) });
    await sleep(200);
    assert.ok(job.phase === 'running' && seen < 4e6, 'it read on: ' + seen);
    release();
    assert.deepEqual([(await job.done).outcome, seen], ['succeeded', 8e6]);`),
);

inEach('a terminal is the controlling one, and takes keys', ({ passes }) =>
  passes(`
    const job = start('sh', ['-c', 'stty size </dev/tty; read name; echo "hello $name"; read more'], { pty: true });
    await job.ready({ output: /\\d+ \\d+/ });
    await job.send('you\\n');
    await job.ready({ output: /hello you/ });
    await job.send('\\x03');
    assert.equal((await job.done).termination.signal, 'SIGINT');`),
);

inEach("many runs at once leak no descriptor, and the runtime's own children keep their endings", ({ passes }) =>
  passes(`
    const { execFile } = await import('node:child_process');
    const own = () => new Promise((resolve) => execFile('sh', ['-c', 'exit 7'], (error) => resolve(error.code)));
    const batch = () => Promise.all(Array.from({ length: 50 }, (_, n) => run('echo', [String(n)])));
    const open = () => fs.readdirSync('/dev/fd').length;
    const [reports, code] = await Promise.all([batch(), own()]);
    assert.deepEqual([code, reports.map(({ stdout }) => Number(stdout.text))], [7, [...reports.keys()]]);
    const before = open();
    await batch();
    for (let turns = 0; open() > before && turns < 200; turns++) await sleep(25);
    assert.ok(open() <= before);
    // By now the guardian and the poller have been closed, and the next run opens them again.
    await sleep(400);
    assert.equal((await run('true')).outcome, 'succeeded');`),
);

inEach('a port that the tree listens on is ready, and a limit stops it', ({ passes }) =>
  passes(`
    const { createServer } = await import('node:net');
    const probe = createServer().listen(0, '127.0.0.1');
    await new Promise((resolve) => probe.on('listening', resolve));
    const { port } = probe.address();
    await new Promise((resolve) => probe.close(resolve));
    const serve = 'http.createServer((_, reply) => reply.end()).listen(' + port + ', "127.0.0.1")';
    const job = start(${JSON.stringify(process.execPath)}, ['-e', serve], { timeout: '40s' });
    await job.ready({ port });
    await job.ready({ url: 'http://127.0.0.1:' + port });
    job.cancel();
    assert.equal((await job.done).outcome, 'cancelled');
    const crowd = await run('sh', ['-c', 'sleep 30 & sleep 30 & sleep 30 & wait'], { maxProcesses: 2 });
    assert.equal(crowd.stopReason, 'process-limit');`),
);

inEach('a terminal is resized, and its screen is read', ({ passes }) =>
  passes(`
    const job = start('sh', ['-c', 'read go; stty size; echo drawn; read end'], { pty: true, timeout: '50s' });
    await job.resize(100, 30);
    await job.send('\\r');
    await job.ready({ output: 'drawn' });
    const { cols, text } = await job.screen();
    assert.deepEqual([cols, text.trim()], [100, '30 100\\ndrawn']);
    job.cancel();
    await job.done;`),
);

inEach('lines, templates, pipelines, wiring and signals', ({ passes }) =>
  passes(`
    const { $, pipeline } = runhold;
    assert.equal(await $\`echo \${'a b'}\`.text(), 'a b');
    let count = 0;
    for await (const line of start('seq', [50_000]).lines()) assert.equal(line, String(++count));
    assert.equal(count, 50_000);
    const endless = start('yes');
    for await (const line of endless.lines()) break;
    assert.equal((await endless.done).outcome, 'cancelled');
    assert.equal((await pipeline([['yes'], ['head', '-n', '2']], { check: true })).stdout.text, 'y\\ny\\n');
    await run('sh', ['-c', 'echo 1; echo 2 >&2; echo 3'], { stdout: { file: 'out' }, stderr: 'stdout', check: true });
    assert.equal((await run('cat', [], { stdin: { file: 'out' } })).stdout.text, '1\\n2\\n3\\n');
    if (process.getuid() === 0) assert.equal((await run('id', ['-u'], { uid: 65534, gid: 65534, cwd: '/' })).stdout.text, '65534\\n');
    const job = start('sleep', [30]);
    await job.signal('SIGUSR1');
    assert.equal((await job.done).termination.signal, 'SIGUSR1');`),
);
