// Which programs a command line starts.
import { programName } from '../../formats/endpoint-options.ts';
import type { Environment } from './environment.ts';

/** A process that is about to start. `args` begins with the program. */
export interface Launch {
  args: string[];
  env: Environment;
  cwd: string;
}

/** These call no model, and start nothing that would. */
const HARMLESS = new Set(
  (
    'cat cd chmod cp date diff echo esbuild false getconf git grep head hostname ldd ls mkdir mv ps pwd rg rm ' +
    'sleep sort sw_vers tail tar touch true uname wc which whoami'
  ).split(' '),
);

const SHELL = /^((ba|da|z)?sh|cmd)$/;
/** These run the program or script that their first argument names. */
const LAUNCHER = /^(node|npx|bunx?|python[\d.]*|ruby|(ba|da|z)?sh|env)$/;

export const isShellCommand = ([program = '', flag = '']: readonly string[]): boolean =>
  SHELL.test(programName(program)) && /^(-\w*c|\/[cd])$/.test(flag);

/**
 * For each command of the line, its program and the script that this runs, as they were written. A shell's quoting is
 * not followed, which can only show more commands than there are.
 */
export function commandsOf(args: readonly string[]): string[][] {
  if (!isShellCommand(args)) return [programsIn(args)];
  const line = args[1]!.startsWith('/') ? args.at(-1)! : (args[2] ?? '');
  return line
    .split(/[;|\n`()]|(?<![<>])&/)
    .map((command) => command.replace(/["']/g, '').split(/\s+/).filter(Boolean))
    .map(programsIn)
    .filter((programs) => programs.length > 0);
}

function programsIn(words: readonly string[]): string[] {
  const [program, ...rest] = words.filter((word) => !/^(\w+=|exec$)/.test(word));
  if (program === undefined) return [];
  const script = LAUNCHER.test(programName(program)) ? rest.find((word) => !word.startsWith('-')) : undefined;
  return script === undefined || /\s|[(;]/.test(script) ? [program] : [program, script];
}

export const isHarmless = ([program = '']: readonly string[]): boolean => HARMLESS.has(programName(program));
