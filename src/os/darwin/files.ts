import { closeSync, openSync } from 'node:fs';
import type { FilePlatform } from '../files/types.js';
import { binding, callNative, cFunction, checked, koffi } from '../libc.js';
import { unixFiles } from '../unix/files/files.js';
import { openFileLocks } from '../unix/files/locks.js';
import { checkUnixRoot } from '../unix/files/root.js';
import { readField, textOf } from '../unix/layout.js';
import { C, DARWIN_LOCKS, STRUCTS } from './abi.js';

/** On x64 the plain name belongs to an older structure. */
export const statfsSymbol = (arch: string): string => (arch === 'x64' ? 'statfs$INODE64' : 'statfs');

const statfs = binding(() => koffi().load(null).func(statfsSymbol(process.arch), 'int', ['const char *', 'void *']));
/** Node's own `fsync` is F_FULLFSYNC here. */
const fsync = cFunction('int fsync(int)');
const aclGetFile = cFunction('uintptr_t acl_get_file(const char *, int)');
const aclGetEntry = cFunction('int acl_get_entry(uintptr_t, int, void *)');
const aclGetTag = cFunction('int acl_get_tag_type(uintptr_t, void *)');
const aclGetMask = cFunction('int acl_get_permset_mask_np(uintptr_t, void *)');
const aclFree = cFunction('int acl_free(uintptr_t)');

const CHANGES =
  C.ACL_ADD_FILE |
  C.ACL_ADD_SUBDIRECTORY |
  C.ACL_DELETE |
  C.ACL_DELETE_CHILD |
  C.ACL_WRITE_SECURITY |
  C.ACL_CHANGE_OWNER;

function remoteFileSystem(path: string): string | undefined {
  const { size, fields } = STRUCTS.statfs;
  const mount = Buffer.alloc(size);
  checked('statfs', callNative(statfs(), [path, mount]));
  return readField(mount, fields.f_flags) & C.MNT_LOCAL ? undefined : textOf(mount, fields.f_fstypename);
}

/** A home folder has a list too, but that one only denies. */
function listAllowsChanges(path: string): boolean {
  // A file with no list gives none.
  const list = aclGetFile(path, C.ACL_TYPE_EXTENDED);
  if (!list) return false;
  const [entry, tag, mask] = [new BigUint64Array(1), new Int32Array(1), new BigUint64Array(1)];
  try {
    // Unlike other systems', this call returns 0 when it has found an entry.
    for (let which: number = C.ACL_FIRST_ENTRY; aclGetEntry(list, which, entry) === 0; which = C.ACL_NEXT_ENTRY) {
      checked('acl_get_tag_type', aclGetTag(entry[0] as bigint, tag));
      checked('acl_get_permset_mask_np', aclGetMask(entry[0] as bigint, mask));
      if (tag[0] === C.ACL_EXTENDED_ALLOW && Number(mask[0]) & CHANGES) return true;
    }
    return false;
  } finally {
    aclFree(list);
  }
}

export const darwinFiles: FilePlatform = {
  ...unixFiles,
  lockFile: openFileLocks(DARWIN_LOCKS),
  handToDrive(path) {
    const fd = openSync(path, 'r');
    try {
      checked('fsync', fsync(fd));
    } finally {
      closeSync(fd);
    }
  },
  // Here a list never changes what the group's bits mean.
  checkRoot: (path) => checkUnixRoot(path, { remoteFileSystem, hasAccessList: () => false, listAllowsChanges }),
};
