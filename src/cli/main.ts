#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, type CommanderError } from 'commander';
import { toTraceError } from '../errors/errors.ts';
import { register as check } from './check.ts';
import { register as diff } from './diff.ts';
import { complain, COULD_NOT_CHECK } from './output.ts';
import { register as recordings } from './recordings.ts';
import { register as report } from './report.ts';
import { register as run } from './run.ts';
import { register as show } from './show.ts';
import { register as spec } from './spec.ts';

const { version } = createRequire(import.meta.url)('tracespec/package.json') as { version: string };

function fail(error: unknown): void {
  // A reader such as `head` has seen enough.
  if ((error as NodeJS.ErrnoException | null)?.code === 'EPIPE') return;
  complain(toTraceError(error).message);
  process.exitCode = COULD_NOT_CHECK;
}

// Node's own code for a crash is 1, which here means that a rule was broken.
process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});

const program = new Command('tracespec')
  .description('Show and check the runs of AI agents.')
  .version(version)
  .showHelpAfterError('Run it with --help for its usage.')
  .exitOverride();
for (const register of [run, show, check, spec, report, diff, recordings]) register(program);

try {
  await program.parseAsync();
} catch (error) {
  const { code, exitCode } = (error ?? {}) as Partial<CommanderError>;
  if (String(code).startsWith('commander.')) process.exitCode = exitCode === 0 ? 0 : COULD_NOT_CHECK;
  else fail(error);
}
// A module of the user's may have left a timer or a connection open.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();
