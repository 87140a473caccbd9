import type { RunHook } from '../capture/run.ts';

export interface Sink {}

export function requireSinks(_sinks: unknown): void {}

export function sinkHook(_sinks: readonly Sink[]): RunHook {
  return () => {};
}
