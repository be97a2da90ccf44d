export { startSupervisorAhead } from '../../recorded/launcher/waiting.js';
