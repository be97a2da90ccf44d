#!/usr/bin/env bash
# Has this build record one run of every kind, and keeps the root as test/store/stored/VERSION/. Needs Linux and root.
# Namespaces give it the project /srv/shop, a host name and a boot id, so nothing of the machine is in the files.
set -euo pipefail
cd "$(dirname "$0")/.."
repo=$PWD

if [ "$$" != 1 ]; then
  node scripts/build.mjs
  exec unshare --mount --uts --pid --fork --kill-child --mount-proc bash scripts/freeze-root.sh
fi

stored=$repo/test/store/stored/$(node -p "require('./package.json').version")
[ ! -e "$stored" ] || { echo "$stored exists, and a released root is never written again" >&2 && exit 1; }

mount -t tmpfs -o mode=755 tmpfs /srv
mkdir /srv/{shop,bin,builder}
hostname builder
echo 00000000-0000-4000-8000-000000000000 >/srv/boot-id
mount --bind /srv/boot-id /proc/sys/kernel/random/boot_id
ln -s "$(node -p process.execPath)" /srv/bin/node
ln -s "$repo/dist/cli.js" /srv/bin/runhold
# Its last argument is the command for the host, which is this machine.
printf '#!/bin/sh\nfor last; do :; done\ncd /srv/builder && HOME=/srv/builder exec sh -c "$last"\n' >/srv/bin/ssh
chmod +x /srv/bin/ssh
for name in $(compgen -e); do export -n "${name?}"; done
export PATH=/srv/bin:/usr/bin:/bin HOME=/srv RUNHOLD_ARTIFACTS_DIR=/srv/runs

cd /srv/shop
git init -q
cat >runhold.yaml <<'FILE'
services:
  api: { command: echo listening; exec sleep 30, ready: { output: listening } }
scenarios:
  - { name: browse, steps: [{ run: echo browsed }] }
  - { name: pay, steps: [{ run: echo declined; exit 1 }] }
FILE

exits() {
  local status=0
  runhold "${@:2}" >/srv/said 2>&1 || status=$?
  [ "$status" = "$1" ] || { echo "runhold ${*:2} exited with $status" && cat /srv/said && exit 1; } >&2
}
field() { node -p "JSON.parse(fs.readFileSync(0)).$1"; }

exits 3 run --run-id stored-command --name build --label team=a --max-memory 1GiB -- sh -c 'echo one; echo two; exit 3'
acknowledged=$(runhold notifications --consumer early --json | field token)
exits 0 notifications --consumer early --ack "$acknowledged"
exits 0 run --run-id stored-terminal --detach --pty -- printf 'first\033[3;5Hthird\r\n'
exits 0 wait stored-terminal
exits 0 monitor --run-id stored-monitor --match error -- printf 'fine\nerror: one\n'
exits 0 suite runhold.yaml --run-id stored-shard-1 --shard 1/2 --capture-logs always
exits 1 suite runhold.yaml --run-id stored-shard-2 --shard 2/2
printf 'good\nbad\n' | exits 1 each --run-id stored-batch --keep-order -- sh -c 'echo "$1"; [ "$1" = good ] || [ -e mended ]' sh
exits 0 up -d
exits 0 down
exits 0 run --run-id stored-remote --on ssh://builder -- echo far
exits 1 suite runhold.yaml --run-id stored-spread --on ssh://builder --shards 2
exits 0 run --run-id stored-crashed --detach --ready-output begun -- sh -c 'echo begun; exec sleep 30'
kill -KILL "$(field supervisor.pid </srv/runs/stored-crashed/run.json)"
exits 4 wait stored-crashed
# Its guardian removes the cgroup.
sleep 2

cat >"$stored.json" <<GIVEN
{
  "logCursor": "$(runhold logs stored-command --head 1 --json | field nextCursor)",
  "eventCursor": "$(runhold events stored-command --json | field nextCursor)",
  "token": "$(runhold notifications --consumer early --json | field token)"
}
GIVEN
# Git keeps neither pipes nor empty folders.
find /srv/runs -depth \( -type p -o -type d -empty \) -delete
cp -r /srv/runs "$stored"
