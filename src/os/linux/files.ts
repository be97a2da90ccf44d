import { existsSync, readFileSync, statfsSync } from 'node:fs';
import type { FilePlatform } from '../files/types.js';
import { cFunction } from '../libc.js';
import { unixFiles } from '../unix/files/files.js';
import { type LockAbi, openFileLocks } from '../unix/files/locks.js';
import { checkUnixRoot } from '../unix/files/root.js';
import { eagerWriter } from './busy-pipes.js';
import { parseMountinfo } from './proc/mountinfo.js';

export const LINUX_LOCKS: LockAbi = {
  constants: { F_OFD_GETLK: 36, F_OFD_SETLK: 37, F_WRLCK: 1, F_UNLCK: 2 },
  flock: { size: 32, fields: { l_type: [0, 2], l_start: [8, 8], l_len: [16, 8] } },
};

const UID_MAP = '/proc/self/uid_map';

const getxattr = cFunction('long getxattr(const char *, const char *, void *, size_t)');

const REMOTE_MAGIC = new Map([
  [0x6969, 'NFS'],
  [0x517b, 'SMB'],
  [0xff534d42, 'CIFS'],
  [0xfe534d42, 'SMB'],
  [0x5346414f, 'AFS'],
  [0x6b414653, 'AFS'],
  [0x00c36400, 'Ceph'],
  [0x73757245, 'Coda'],
  [0x0bd00bd0, 'Lustre'],
  [0x47504653, 'GPFS'],
  [0x01161970, 'GFS2'],
  [0x7461636f, 'OCFS2'],
]);

/** FUSE and 9p serve local disks too, so only the mount's own description tells. */
const AMBIGUOUS_MAGIC = new Set([0x65735546, 0x01021997]);
const REMOTE_MOUNT =
  /^(?:fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs|ceph-fuse|juicefs|gvfsd-fuse)|(9p) .*trans=(?:tcp|rdma))/;

function mountDescription(path: string): string {
  let nearest = { length: -1, description: '' };
  for (const { folder, description } of parseMountinfo(readFileSync('/proc/self/mountinfo', 'utf8'))) {
    const holdsPath = folder === '/' || `${path}/`.startsWith(`${folder}/`);
    if (holdsPath && folder.length >= nearest.length) nearest = { length: folder.length, description };
  }
  return nearest.description;
}

function remoteFileSystem(path: string): string | undefined {
  const magic = statfsSync(path).type >>> 0;
  if (!AMBIGUOUS_MAGIC.has(magic)) return REMOTE_MAGIC.get(magic);
  const match = REMOTE_MOUNT.exec(mountDescription(path));
  return match?.[1] ?? match?.[2];
}

const hasAccessList = (path: string): boolean => getxattr(path, 'system.posix_acl_access', null, 0) > 0;

/** In a user namespace, a file whose owner has no id there shows the overflow uid, which is in no range of the map. */
function isUnmapped(uid: number): boolean {
  // A kernel without user namespaces has no map.
  if (!existsSync(UID_MAP)) return false;
  const ranges = [...readFileSync(UID_MAP, 'latin1').matchAll(/(\d+) +\d+ +(\d+)/g)];
  return !ranges.some(([, first, count]) => uid >= Number(first) && uid < Number(first) + Number(count));
}

export const linuxFiles: FilePlatform = {
  ...unixFiles,
  eagerWriter,
  lockFile: openFileLocks(LINUX_LOCKS),
  checkRoot: (path) => checkUnixRoot(path, { remoteFileSystem, hasAccessList, isUnmapped }),
};
