export { dismissWaitingSupervisor, startSupervisorAhead } from '../../recorded/launcher/waiting.js';
