export { withoutQueries } from '../../output/screen/queries.js';
export type { Screen } from '../../output/screen/types.js';
export { describeScreen } from '../../output/screen/wording.js';
export { cursorOfAnswer, readScreen } from '../../recorded/client/screen.js';
export { type ScreenNews, screenSince } from '../../recorded/client/screen-news.js';
