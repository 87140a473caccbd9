import { snapshot } from '../trace/snapshot.ts';
import { canonical, isRecord, readJson } from '../util/values.ts';
import type { CallView } from './events.ts';

/**
 * The call that only carried the run's answer: the model's last, which nothing started or answered, and whose
 * arguments are what the agent returned, or a field of that.
 */
export function outputCall(calls: readonly CallView[], output: unknown): CallView | undefined {
  const call = calls.at(-1);
  if (call?.state !== 'requested' || !isRecord(call.args) || Object.keys(call.args).length === 0) return undefined;
  const value = typeof output === 'string' ? readJson(output) : snapshot(output);
  const fields = isRecord(value) ? [value.parsed, value.object, value.output, value.structuredResponse] : [];
  const args = canonical(call.args);
  return [value, ...fields].some((each) => isRecord(each) && canonical(each) === args) ? call : undefined;
}
