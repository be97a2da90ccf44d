// The steps of `up`, for the CLI and the MCP server, which show a result that is not ready and do not throw it.
export { askService, type StackResult, upDetached, updateStack, whenUp } from '../../stack/up/client.js';
export { prepareStack } from '../../stack/up/request.js';
export { findStack } from '../../store/index/stacks.js';
export { readServices, type ServiceReport } from '../../store/run/services.js';
