import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Command, Option } from 'commander';
import { assertScript, type Script } from '../doubles/script.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { harness } from '../harness/harness.ts';
import { readJsonFile } from '../import/json-file.ts';
import type { RunError } from '../harness/outcome.ts';
import { redactData } from '../redact/redactor.ts';
import { toStored } from '../trace/stored.ts';
import { brokeRule } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { writeWhole } from '../util/write-whole.ts';
import { BROKEN, complain, COULD_NOT_CHECK } from './output.ts';
import { loadRules } from './rules-module.ts';

interface Flags {
  script?: string;
  recording?: string;
  rules?: string;
  out: string;
}

export function register(program: Command): void {
  program
    .command('run')
    .description('run an agent in any language, and write its trace')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .addOption(new Option('--script <file>', "the model's replies, as JSON or a module").conflicts('recording'))
    .option('--recording <folder>', 'record the model traffic there, or replay it')
    .option('--rules <module>', 'a module that exports a list of rules, as its default or as `rules`')
    .option('--out <file>', 'where to write the trace', 'trace.json')
    .addHelpText(
      'after',
      "\nExit code: 1 if a rule is broken, 2 if the run was stopped or could not be checked, else the command's own.",
    )
    .action(run);
}

async function run([program, ...args]: [string, ...string[]], flags: Flags): Promise<void> {
  process.exitCode = COULD_NOT_CHECK;
  const { rules, options } = flags.rules === undefined ? {} : await loadRules(flags.rules);
  const script = flags.script === undefined ? undefined : await loadScript(flags.script);
  const command = [basename(program), ...args];
  const recording = flags.recording === undefined ? undefined : { folder: flags.recording, name: command.join(' ') };

  let child: ChildProcess | undefined;
  const agent = async (): Promise<void> => {
    child = spawn(program, args, { stdio: 'inherit' });
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    if (code !== 0) throw new CommandError(program, code ?? 128 + constants.signals[signal]);
  };
  // The command decides what a signal means, and its trace is still written.
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child?.kill(signal));
  const { trace, error } = await harness(agent, { ...options, rules, script, recording })
    .run(args)
    .then(
      (passed) => ({ trace: passed, error: undefined }),
      (failure: RunError) => ({ trace: failure.trace, error: failure }),
    );
  if (!trace) throw error!;

  writeWhole(flags.out, `${JSON.stringify(redactData(toStored(trace)))}\n`);
  if (error) complain(error.message);
  for (const reason of new Set(trace.gaps.map((gap) => gap.reason))) complain(`The trace is incomplete: ${reason}`);
  const calls = `${count(trace.modelCalls.length, 'model call')} and ${count(trace.toolCalls.length, 'tool call')}`;
  complain(`Wrote ${calls} to ${flags.out}.`);
  if (brokeRule(trace)) process.exitCode = BROKEN;
  else if (!error || error instanceof CommandError) process.exitCode = error?.exitCode ?? 0;
}

class CommandError extends Error {
  override name = 'CommandError';
  readonly exitCode: number;

  constructor(program: string, exitCode: number) {
    super(`${program} exited with code ${exitCode}.`);
    this.exitCode = exitCode;
  }
}

async function loadScript(path: string): Promise<Script> {
  if (!existsSync(path)) throw new UsageError(`${path}: there is no such file.`);
  const saved = path.endsWith('.json') ? readJsonFile(path) : undefined;
  try {
    const script: unknown = saved ?? ((await import(pathToFileURL(path).href)) as { default?: unknown }).default;
    assertScript(script);
    return script;
  } catch (error) {
    throw new UsageError(`${path}: ${toTraceError(error).message}`);
  }
}
