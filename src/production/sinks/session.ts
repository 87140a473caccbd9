import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { kindOf } from '../../util/values.ts';
import { Appender } from './appender.ts';
import { type ContentOptions, ContentPolicy } from './content-policy.ts';
import { defineSink } from './define-sink.ts';
import type { Sink } from './sink.ts';
import { storedTrace } from './stored-trace.ts';

/** Appends each run to a JSONL file, which `loadTraces` and the `tracespec` command read. */
export function sessionSink(path: string | URL, options: ContentOptions = {}): Sink {
  const isUrl = typeof path === 'object' && path !== null && kindOf(path) === 'URL';
  if (!isUrl && (typeof path !== 'string' || path === '')) {
    throw new UsageError(`sessionSink takes the path of a file, but received ${preview(path)}.`);
  }
  const target = resolve(isUrl ? fileURLToPath(String(path)) : String(path));
  const policy = new ContentPolicy(options, 'sessionSink');
  const file = new Appender(target, (cause, records) => sink.drop(cause, records));
  const sink: Sink = defineSink({
    name: 'sessionSink',
    target,
    unredacted: true,
    onError: options.onError,
    onTrace: (trace) => file.add(JSON.stringify(storedTrace(trace, policy))),
  });
  return sink;
}
