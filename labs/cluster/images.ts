// The cluster's images, built with no registry. Neither holds runhold, nor an entry for the user that a Pod runs as.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, must } from '../support/fetch.js';
import { copyNode } from '../support/stage.js';

export const NODE_IMAGE = 'localhost/node:lab';
/** It serves as the sandbox's image too. */
export const BUSYBOX_IMAGE = 'localhost/busybox:lab';

const BUSYBOX = `mkdir -p bin usr/bin; mkdir -m 1777 tmp; cp /bin/busybox bin; ln -s /bin/env usr/bin/env
  for program in $(busybox --list); do [ -e bin/$program ] || ln -s busybox bin/$program; done`;
const SYSTEM_LIBRARIES = `cp -L --parents $(ldd "$0" | grep -vF /bin/../lib/ | grep -o '/[^ ]*') .`;

/** An archive in the format of `docker save`, with both images. */
export function imageArchive(): string {
  const built = cached(`pod-images-${process.version}`, (folder) => {
    copyNode(join(folder, 'node/usr'));
    const digests = Object.entries({ busybox: BUSYBOX, node: SYSTEM_LIBRARIES }).map(([name, fill]) => {
      const script = `mkdir -p ${name}; (cd ${name}; ${fill}); tar -C ${name} -cf ${name}.tar .; rm -r ${name}`;
      must('sh', ['-ec', script, process.execPath], { cwd: folder });
      return `sha256:${createHash('sha256')
        .update(readFileSync(join(folder, `${name}.tar`)))
        .digest('hex')}`;
    });
    const config = { Env: ['PATH=/usr/bin:/bin'], Cmd: ['sh', '-c', 'trap exit TERM; sleep 3600 & wait'] };
    const manifest = [BUSYBOX_IMAGE, NODE_IMAGE].map((tag, last) => {
      const rootfs = { type: 'layers', diff_ids: digests.slice(0, last + 1) };
      writeFileSync(
        join(folder, `${last}.json`),
        JSON.stringify({ architecture: 'amd64', os: 'linux', config, rootfs }),
      );
      return { Config: `${last}.json`, RepoTags: [tag], Layers: ['busybox.tar', 'node.tar'].slice(0, last + 1) };
    });
    writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
    const parts = ['manifest.json', '0.json', '1.json', 'busybox.tar', 'node.tar'];
    must('tar', ['-cf', 'images.tar', ...parts], { cwd: folder });
    for (const part of parts) rmSync(join(folder, part));
  });
  return join(built, 'images.tar');
}
