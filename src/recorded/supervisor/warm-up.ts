import { startThreadPool } from '../../os/files/async.js';
import { stayOpen } from '../../os/host/idle.js';
import { SHELL } from '../../os/unix/launch/scripts.js';
import { Owner } from '../../run/owner.js';

/**
 * For a supervisor that waits for its run. An empty command starts the guardian and binds the native calls, which
 * together take longer than the rest of a short run. It touches no root and makes no cgroup.
 */
export async function warmUp(): Promise<void> {
  stayOpen();
  startThreadPool();
  await new Owner(SHELL, ['-c', ':'], { inheritEnv: false, timeout: 5000 }).done;
}
