// The sentences that the library, the CLI and the MCP server share, so that all three tell a run the same way.
export { briefDuration, displayWidth } from '../../base/wording.js';
export { describeProcesses, describeWaiter, liveLines, treeLines } from '../../run/describe.js';
export { describePorts } from '../../stack/wording.js';
export { commandLine, describeRun, elapsed, sparedClause } from '../../store/run/describe.js';
export { isLost } from '../../store/run/service-status.js';
export { counted } from '../../suite/reports/wording.js';
