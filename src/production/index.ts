export type { ContentOptions, ContentPlace } from './sinks/content-policy.ts';
export { defineSink } from './sinks/define-sink.ts';
export { type Logger, logSink } from './sinks/log.ts';
export { sessionSink } from './sinks/session.ts';
export type { RunInfo, Sink, SinkOptions, TraceSink } from './sinks/sink.ts';
