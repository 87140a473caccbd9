import { preview, previewField } from '../redact/preview.ts';
import { isSecretName } from '../redact/credentials.ts';
import { redactText } from '../redact/redactor.ts';
import { callsOf, type ToolCall, type Trace } from '../trace/trace.ts';
import { isAsymmetric, isList } from '../util/values.ts';
import { compare, type Difference, differences } from './compare.ts';
import { compareExecution, compareStatus, fieldsOf, hasApproval, hasResult, ofTool, type Pattern } from './pattern.ts';
import { firstFew } from './verdict.ts';

const MOST_NESTED = 6;

export interface Closest {
  index: number;
  /** How it differs, a line each. */
  lines: string[];
}

/** Of the calls of the pattern's tool, the one with the fewest differences. */
export function closestCall(
  pattern: Pattern,
  trace: Trace,
  isCandidate = (_index: number) => true,
): Closest | undefined {
  const isOfTool = ofTool(pattern);
  let best: { index: number; found: Difference[]; distance: number } | undefined;
  callsOf(trace).forEach((call, index) => {
    if (!isOfTool(call) || !isCandidate(index)) return;
    const found = callDifferences(pattern, call);
    const distance = found.reduce((sum, difference) => sum + weightOf(difference), 0);
    if (!best || distance < best.distance) best = { index, found, distance };
  });
  return best && { index: best.index, lines: firstFew(best.found, describeDifference) };
}

/** Lines that say how a call differs from a pattern for its tool. */
export function howItDiffers(pattern: Pattern, call: ToolCall): string[] {
  return firstFew(callDifferences(pattern, call), describeDifference);
}

/** "call 2", or "call 3 (planner > clerk > purge)" for one made inside other tools. */
export function nameCall(trace: Trace, index: number): string {
  const calls = trace.toolCalls;
  const path = [calls[index]!.name];
  let { parentId } = calls[index]!;
  for (let place = index - 1; place >= 0 && parentId !== null; place--) {
    if (calls[place]!.id !== parentId) continue;
    path.push(calls[place]!.name);
    parentId = calls[place]!.parentId;
  }
  if (path.length > MOST_NESTED) path.splice(MOST_NESTED - 2, path.length - MOST_NESTED + 1, '…');
  return path.length > 1 ? `call ${index + 1} (${path.reverse().join(' > ')})` : `call ${index + 1}`;
}

function callDifferences(pattern: Pattern, call: ToolCall): Difference[] {
  const { args, result, status, executed, approval, agent } = fieldsOf(pattern);
  const found = args === undefined || call.args === undefined ? [] : differences(args, call.args);
  if (args !== undefined && call.args === undefined) {
    found.push({ path: [], expected: args, received: `not valid JSON: ${call.rawArgs}` });
  }
  const add = (field: 'status' | 'executed' | 'approval' | 'agent', expected: unknown): number =>
    found.push({ path: [field], expected, received: call[field] });
  if (status !== undefined && !compareStatus(status, call)) add('status', status);
  if (executed !== undefined && !compareExecution(executed, call)) add('executed', executed);
  if (approval !== undefined && !hasApproval(approval, call)) add('approval', approval);
  if (agent !== undefined && !compare(agent, call.agent)) add('agent', agent);
  if (result === undefined) return found;
  const noResult = { path: ['result'], expected: result, received: undefined };
  return found.concat(hasResult(call) ? differences(result, call.result, ['result']) : noResult);
}

/** A whole object that is missing is further off than one wrong field. */
function weightOf({ expected, received }: Difference): number {
  if (received != null || typeof expected !== 'object' || expected === null || isAsymmetric(expected)) return 1;
  return 1 + Object.keys(expected).length;
}

export function describeDifference({ path, expected, received }: Difference): string {
  const where = path.map((key, depth) => (typeof key === 'number' ? `[${key}]` : depth > 0 ? `.${key}` : key)).join('');
  const field = String(path.findLast((key) => typeof key === 'string') ?? '');
  let [wanted, got] = [expected, received].map((value) =>
    value === undefined ? 'nothing' : previewField(field, value),
  );
  if (typeof expected === 'string' && typeof received === 'string' && wanted === got && !isSecretName(field)) {
    [wanted, got] = fromFirstDifference(redactText(expected), redactText(received));
  } else if (isList(expected) && isList(received)) {
    [wanted, got] = [`${wanted} (length ${expected.length})`, `${got} (length ${received.length})`];
  }
  return `${where || 'arguments'}: expected ${wanted}, received ${got}`;
}

/** Two long texts that begin alike would otherwise look the same. */
function fromFirstDifference(a: string, b: string): string[] {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  return [a, b].map((text) => `…${preview(text.slice(Math.max(0, same - 20)), 60)}`);
}
