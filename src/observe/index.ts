export { type Logger, logSink } from './log.ts';
export type { SinkOptions } from './losses.ts';
export type { ContentOptions, ContentPlace } from './privacy.ts';
export { sessionSink } from './session.ts';
export type { Sink } from './sink.ts';
