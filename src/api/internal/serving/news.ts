// What a host is told of its own runs: the inbox, the wait for news, and the notifications made from both.
export { type Delivery, Inbox, type Told, toldBy, type Wording } from '../../../notify/inbox.js';
export { awaitNews, type NewsTarget, observationCursor, targetsOf } from '../../../notify/news.js';
export { endingNotification, lossNotification, observationNotification } from '../../../notify/notice.js';
export { envelopeOf } from '../../../output/text/envelope.js';
export { readAlerts } from '../../../store/streams/alerts.js';
export { readObservations, type StoredObservation } from '../../../store/streams/observations.js';
