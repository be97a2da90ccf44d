// Stands in for kubectl and a cluster. A Pod is a folder, and its container is its own command, run on this machine.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const [cluster, ...words] = process.argv.slice(2);
const at = (...names: string[]) => join(cluster, ...names);
const flag = (name: string) => words.find((word) => word.startsWith(`--${name}=`))?.slice(name.length + 3);
const [verb, target, ...names] = words.filter((word) => !word.startsWith('-'));
const read = (path: string) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
const RUNNING = { containerStatuses: [{ name: 'runhold', state: { running: {} } }] };

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function podNamed(name: string) {
  const manifest = read(at('pods', name, 'pod.json'));
  return manifest ? [{ ...JSON.parse(manifest), status: JSON.parse(read(at('status')) ?? 'null') ?? RUNNING }] : [];
}

function selected() {
  const terms = [...(flag('selector') ?? '').matchAll(/([\w.]+)(?:=([^,]+)| in \((.*)\))/g)];
  return (flag('selector') ? readdirSync(at('pods')) : names)
    .flatMap(podNamed)
    .filter((pod) => terms.every(([, key, one, many]) => (one ?? many).split(',').includes(pod.metadata.labels[key])));
}

function inPod(name: string, [file, ...args]: string[], options) {
  const { RUNHOLD_PORTABLE } = process.env;
  const [HOME, RUNHOLD_HOST_DIR] = [at('pods', name, 'home'), at('pods', name, 'host')];
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME, RUNHOLD_HOST_DIR, RUNHOLD_PORTABLE };
  return spawn(file, args, { env, ...options });
}

const VERBS = {
  config: () => process.stdout.write('current'),
  create() {
    const manifests = readFileSync(0, 'utf8');
    appendFileSync(at('created'), `${manifests}\n`);
    if (existsSync(at('refusal'))) fail(read(at('refusal')));
    for (const manifest of manifests.split('\n')) {
      const { metadata, spec } = JSON.parse(manifest);
      const folder = at('pods', metadata.name);
      mkdirSync(folder);
      if (!existsSync(at('status'))) {
        const first = inPod(metadata.name, spec.containers[0].command, { detached: true, stdio: 'ignore' });
        writeFileSync(join(folder, 'pid'), String(first.pid));
        first.unref();
      }
      writeFileSync(join(folder, 'draft'), manifest);
      renameSync(join(folder, 'draft'), join(folder, 'pod.json'));
      console.log(`pod/${metadata.name}`);
    }
  },
  get() {
    if (!words.includes('--watch')) return console.log(JSON.stringify({ items: selected() }));
    const seen = new Set<string>();
    setTimeout(process.exit, 60_000);
    setInterval(() => {
      for (const event of selected().map((object) => JSON.stringify({ type: 'MODIFIED', object }))) {
        if (!seen.has(event)) console.log(event);
        seen.add(event);
      }
    }, 50);
  },
  exec() {
    if (existsSync(at('status')) || podNamed(target).length === 0) fail('error: unable to upgrade connection');
    const agent = inPod(target, words.slice(words.indexOf('--') + 1), { stdio: 'inherit' });
    writeFileSync(at('pods', target, 'channel'), String(agent.pid));
  },
  delete() {
    for (const { metadata } of selected()) {
      const pid = read(at('pods', metadata.name, 'pid'));
      renameSync(at('pods', metadata.name, 'pod.json'), at('pods', metadata.name, 'deleted.json'));
      try {
        if (pid) process.kill(-pid, 'SIGKILL');
      } catch {
        // It has ended by itself.
      }
    }
  },
};

appendFileSync(at('calls'), `${JSON.stringify({ verb, words, kubeconfig: process.env.KUBECONFIG })}\n`);
if (existsSync(at('down'))) fail('Unable to connect to the server: i/o timeout');
VERBS[verb]();
