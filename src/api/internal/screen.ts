export { withoutQueries } from '../../output/screen/queries.js';
export type { Screen } from '../../output/screen/types.js';
export { describeScreen } from '../../output/screen/wording.js';
export { readFullScreen, readScreen } from '../../recorded/client/screen.js';
