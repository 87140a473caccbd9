// What the relay needs to know of a coding agent's command-line program.
import type * as Fs from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import type { Fields } from '../../formats/fields.ts';
import type { Run } from '../../runtime/run.ts';
import type { Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import type { Launch } from './programs.ts';

export interface CodingAgent {
  name: string;
  matches(launch: Launch): boolean;
  /**
   * Points the program at the relay where the base-URL variables do not, and tells the run what varies in its requests.
   * Gives the reason, with its remedy, if its address cannot be taken over.
   */
  prepare(launch: Launch, run: Run, redirect: (base: string) => string): string | undefined;
  /** `scope` gives the run that the process works for now. */
  follow(scope: () => Scope): AgentOutput;
}

/** Reads the JSON lines that one process prints. They tell how its tools fared, which the wire shows only in part. */
export interface AgentOutput {
  read(line: Fields): void;
  /** Whether it has work under way. */
  readonly isBusy: boolean;
  /** Whether it has printed a model's reply. */
  readonly hasReplied: boolean;
  readonly sessionId?: string | undefined;
  /** The place of a request, if that is a sub-agent's. */
  scopeOf?(headers: IncomingHttpHeaders): Promise<Scope | undefined>;
}

const fs = lazyLibrary<typeof Fs>('node:fs');

/** Empty where the file cannot be read, as it then is for the program too. */
export function readSettings(path: string): string {
  try {
    return fs().readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The values of a flag that is written as `--flag value` or `--flag=value`. */
export function flagValues(args: readonly string[], ...flags: string[]): string[] {
  return args.flatMap((arg, at) => {
    if (flags.includes(arg)) return args[at + 1] ?? [];
    return flags.some((flag) => arg.startsWith(`${flag}=`)) ? arg.slice(arg.indexOf('=') + 1) : [];
  });
}
