import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { type Command, Option } from 'commander';
import { UsageError } from '../errors/errors.ts';
import { fieldsOf } from '../formats/fields.ts';
import { streamTraces } from '../import/index.ts';
import { readJsonFile } from '../import/json-file.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { print, skipCutLine } from './output.ts';
import { type Export, type SpecOptions, writeSpec } from './spec-writer.ts';

interface Options extends Pick<SpecOptions, 'runner'> {
  agent: string;
  tools?: string;
  run?: string;
  out?: string;
}

export function register(program: Command): void {
  program
    .command('spec')
    .description('turn a logged run into a spec, with its script and stubs')
    .argument('<file>', "a session log written with content: 'full', or any file of runs")
    .option('--agent <file#export>', 'the agent to test', './agent.ts#agent')
    .option('--tools <file#export>', "the agent's tools, unless they belong to a framework")
    .option('--run <id>', 'the run, where the file has several')
    .addOption(new Option('--runner <name>', 'the test runner').choices(['vitest', 'jest']).default('vitest'))
    .option('--out <file>', 'write it to this new file instead of printing it')
    .action(spec);
}

async function spec(file: string, options: Options): Promise<void> {
  const { run, runner, out } = options;
  const agent = exportAt(options.agent, '--agent', options);
  const tools = options.tools === undefined ? undefined : exportAt(options.tools, '--tools', options);
  const isCommonJs = runner === 'jest' && isCommonJsFile(out ?? '');
  const text = writeSpec(await findRun(file, run), { agent, tools, runner, isCommonJs });
  if (out === undefined) return print(text);
  try {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, `${text}\n`, { flag: 'wx' });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EEXIST' ? new UsageError(`${out} exists already.`) : error;
  }
}

function exportAt(given: string, flag: string, { runner, out }: Options): Export {
  const [, path, name = 'default'] = /^([^#]+)(?:#([\p{L}_$][\p{L}\d_$]*))?$/u.exec(given) ?? [];
  if (!path) throw new UsageError(`${flag} must look like src/agent.ts#name, but is ${preview(given)}.`);
  // ts-jest refuses an import that ends in `.ts`, and Jest finds the file without it.
  const imported = runner === 'jest' ? path.replace(/\.tsx?$/, '') : path;
  const from = relative(dirname(resolve(out ?? 'spec')), resolve(imported)).replaceAll(sep, '/');
  return { from: from.startsWith('../') ? from : `./${from}`, name };
}

/** Without a transform, Jest cannot run an `import` in such a file. */
function isCommonJsFile(file: string): boolean {
  if (!file.endsWith('.js')) return file.endsWith('.cjs');
  return !existsSync('package.json') || fieldsOf(readJsonFile('package.json')).type !== 'module';
}

async function findRun(file: string, id: string | undefined): Promise<Trace> {
  let last;
  let runs = 0;
  for await (last of streamTraces(file, { onCutLine: skipCutLine })) {
    if (last.id === id) return last;
    runs++;
  }
  if (id !== undefined) throw new UsageError(`${file} has no run with the id ${preview(id)}.`);
  if (last && runs === 1) return last;
  throw new UsageError(`${file} has ${count(runs, 'run')}. Choose one with --run; \`tracespec show\` lists their ids.`);
}
