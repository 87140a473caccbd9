// Where processes and workers start. Outside a run each hook only passes the call on.
import type * as ChildProcesses from 'node:child_process';
import type * as Module from 'node:module';
import type * as Workers from 'node:worker_threads';
import { possibleOwners, reportStray } from '../../runtime/open-runs.ts';
import { currentScope, type Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { type Around, patch, replaceProperty, restoreProperty } from '../../util/patches.ts';
import { mapValues } from '../../util/values.ts';
import { Child, codingAgentIn } from './child.ts';
import { type Environment, fromPairs, redirected, toPairs } from './environment.ts';
import type { Launch } from './programs.ts';
import { replaceRelayAddresses } from './server.ts';

/** What Node makes of the parameters of `spawn`, `exec`, `fork` and the others. */
interface SpawnOptions {
  file: string;
  args?: string[];
  envPairs?: string[];
  cwd?: string;
}

type ChildProcess = ChildProcesses.ChildProcess;

export const childProcesses = lazyLibrary<typeof ChildProcesses>('node:child_process');
const workers = lazyLibrary<typeof Workers>('node:worker_threads');
const modules = lazyLibrary<typeof Module>('node:module');

const IN_PRODUCTION =
  '`instrument` does not redirect other processes. Wrap a Claude query in `traceClaudeAgent`, or instrument the process itself.';
const BLOCKS =
  'it was started synchronously, which blocks the process that would answer it. Use `execFile` or `spawn` instead.';
const OWN_ENVIRONMENT =
  'it has `SHARE_ENV`, or its class was required before the first run. Write `new workerThreads.Worker(…)`.';

/** No client can send to it, and the error of most names it. */
const NO_ADDRESS = 'tracespec://start-this-process-asynchronously';

let isMakingWorker = false;

/** For `instrument`, which patches no prototype. Node tells of a process before it spawns it. */
export function noticeProcess({ process }: { process: ChildProcess }): void {
  if (currentScope()) patch(process, 'spawn', tapSpawn);
}

/** Node tells of a worker only once it has its environment. */
export function noticeWorker(): void {
  const scope = isMakingWorker ? undefined : currentScope();
  const obstacle = scope?.run.role === 'production' ? IN_PRODUCTION : OWN_ENVIRONMENT;
  if (scope) Child.of(scope, { args: ['worker'], env: {}, cwd: '' })?.goesUnseen(obstacle);
}

/** Returns a function that undoes it. */
export function tapWorkers(): () => void {
  replaceProperty(workers(), 'Worker', new Proxy(workers().Worker, { construct: constructWorker }));
  modules().syncBuiltinESMExports();
  return () => {
    restoreProperty(workers(), 'Worker');
    modules().syncBuiltinESMExports();
  };
}

/** All three synchronous functions end here, however early a module took its reference to them. */
export function syncSpawnBinding(): object | undefined {
  try {
    return (process as unknown as { binding(name: string): object }).binding('spawn_sync');
  } catch {
    return undefined;
  }
}

/** Bun has the environment under this key, in place of `envPairs`. */
const bunsKey = (options: SpawnOptions): symbol | undefined =>
  Object.getOwnPropertySymbols(options).find(({ description }) => description === 'bunEnv');

function launchOf(options: SpawnOptions): Launch {
  const { file, args = [], envPairs, cwd } = options;
  const key = bunsKey(options);
  const env = envPairs ? fromPairs(envPairs) : key ? (Reflect.get(options, key) as Environment) : process.env;
  return { args: [file, ...args.slice(1)], env, cwd: cwd || process.cwd() };
}

function apply(options: SpawnOptions, { args, env }: Launch): void {
  options.args = [options.args?.[0] ?? options.file, ...args.slice(1)];
  const key = bunsKey(options);
  Object.assign(options, key ? { [key]: env } : { envPairs: toPairs(env) });
}

/** A coding agent is sure to call a model, so one that starts outside the runs that are open is a stray call. */
function scopeOfSpawn(options: SpawnOptions): Scope | undefined {
  const scope = currentScope();
  const mayBeStray = (!scope || scope.run.role === 'production') && possibleOwners().length > 0;
  const refusal = mayBeStray && codingAgentIn(launchOf(options)) && reportStray(undefined);
  if (refusal) throw refusal;
  return scope;
}

export const tapSpawn: Around<ChildProcess, [SpawnOptions]> = (proceed, [options], process) => {
  const scope = scopeOfSpawn(options);
  if (!scope) return proceed();
  const launch = launchOf(options);
  const child = Child.of(scope, launch);
  if (scope.run.role === 'production') child?.goesUnseen(IN_PRODUCTION);
  else if (child) apply(options, child.throughRelay(launch));
  try {
    return proceed();
  } finally {
    child?.started(process);
  }
};

export const tapSpawnSync: Around<unknown, [SpawnOptions]> = (proceed, [options]) => {
  const scope = scopeOfSpawn(options);
  if (!scope) return proceed();
  const { run } = scope;
  const launch = launchOf(options);
  const child = Child.of(scope, launch);
  child?.goesUnseen(BLOCKS);

  // The relay's own addresses, from the context's `env`, would leave it waiting for ever.
  const mustNotSend = child !== undefined && (run.modelDouble !== undefined || run.stopped !== undefined);
  const redirect = mustNotSend ? () => NO_ADDRESS : String;
  const direct = (text: unknown): unknown => typeof text === 'string' && replaceRelayAddresses(text, redirect);
  const env = mustNotSend ? redirected(launch.env, redirect) : (mapValues(launch.env, direct) as Environment);
  apply(options, { ...launch, args: launch.args.map(direct) as string[], env });

  const result = proceed() as { pid: number; status: number | null };
  if (!result.pid) child?.started(undefined);
  else if (mustNotSend && result.status !== 0) child.failedWithoutModel();
  return result;
};

function constructWorker(
  Worker: typeof Workers.Worker,
  [file, options = {}]: ConstructorParameters<typeof Workers.Worker>,
  newTarget: Function,
): Workers.Worker {
  const scope = currentScope();
  const construct = (given: Workers.WorkerOptions): Workers.Worker =>
    Reflect.construct(Worker, [file, given], newTarget) as Workers.Worker;
  if (!scope || scope.run.role === 'production' || typeof options.env === 'symbol') return construct(options);

  const launch = { args: [options.eval ? 'worker' : String(file)], env: options.env ?? process.env, cwd: '' };
  const env = Child.of(scope, launch)?.throughRelay(launch).env;
  isMakingWorker = true;
  try {
    return construct(env ? { ...options, env } : options);
  } finally {
    isMakingWorker = false;
  }
}
