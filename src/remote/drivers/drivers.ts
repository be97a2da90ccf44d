import type { Engine } from '../../options/remote.js';
import type { Driver } from './driver.js';
import { kubernetes } from './kubernetes/driver.js';
import { ssh } from './ssh.js';

export const DRIVERS: Record<Engine, Driver> = { ssh, k8s: kubernetes };
