import type { Command } from 'commander';
import { UsageError } from '../errors/errors.ts';
import { streamTraces } from '../import/index.ts';
import { preview } from '../redact/preview.ts';
import { printable } from '../render/text.ts';
import { renderTimeline } from '../render/timeline.ts';
import { reportable } from '../report/reportable.ts';
import type { Trace } from '../trace/trace.ts';
import { clip } from '../util/format.ts';
import { print, skipCutLine } from './output.ts';

interface Options {
  json?: true;
  run?: string;
  time?: true;
}

export function register(program: Command): void {
  program
    .command('show')
    .description('print the timeline of each run in a file')
    .argument('<file>', 'traces, messages, spans or benchmark results, as JSON or JSONL')
    .option('--json', "print a list of traces in tracespec's own format")
    .option('--run <id>', 'only the run with this id')
    .option('--time', 'show how long each call took')
    .action(show);
}

async function show(file: string, options: Options): Promise<void> {
  let shown = 0;
  for await (const trace of streamTraces(file, { onCutLine: skipCutLine })) {
    if (options.run !== undefined && trace.id !== options.run) continue;
    const isFirst = shown++ === 0;
    if (options.json) await print(`${isFirst ? '[' : ','}${JSON.stringify(reportable(trace))}`);
    else await print(`${isFirst ? '' : '\n'}${timeline(trace, options)}`);
  }
  if (shown === 0) throw new UsageError(`${file} has no run with the id ${preview(options.run)}.`);
  if (options.json) await print(']');
}

function timeline(trace: Trace, { time }: Options): string {
  const gaps = trace.gaps.map(({ missing, reason }) => printable(`  missing ${missing}: ${clip(reason, 300)}`));
  return [renderTimeline({ trace, label: `Run ${trace.id}`, showTime: time === true }, Infinity), ...gaps].join('\n');
}
