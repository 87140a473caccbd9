export { type Logger, logSink } from './sinks/log.ts';
export type { SinkOptions } from './sinks/losses.ts';
export type { ContentOptions, ContentPlace } from './sinks/privacy.ts';
export { sessionSink } from './sinks/session.ts';
export type { Sink } from './sinks/sink.ts';
