import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { kindOf } from '../../util/values.ts';
import { Appender } from './append.ts';
import { Losses } from './losses.ts';
import { type ContentOptions, Privacy } from './privacy.ts';
import { sessionRecord } from './session-record.ts';
import { type Sink, toSink } from './sink.ts';

/** Appends each run to a JSONL file, which `loadTraces` and the `tracespec` command read. */
export function sessionSink(path: string | URL, options: ContentOptions = {}): Sink {
  const isUrl = typeof path === 'object' && path !== null && kindOf(path) === 'URL';
  if (!isUrl && (typeof path !== 'string' || path === '')) {
    throw new UsageError(`sessionSink takes the path of a file, but received ${preview(path)}.`);
  }
  const target = resolve(isUrl ? fileURLToPath(String(path)) : String(path));
  const privacy = new Privacy(options, 'sessionSink');
  const losses = new Losses('sessionSink', options);
  const file = new Appender(target, losses);
  return toSink(
    { target, losses, start: (run) => (trace) => file.add(JSON.stringify(sessionRecord(trace, privacy, run.masker))) },
    file.flush,
  );
}
