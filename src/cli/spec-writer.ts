// Writes a logged run as the source of a spec. All text from the run goes through `literal`, so none becomes code.
import { TOKEN_KINDS } from '../collector/usage.ts';
import { scriptedCallOf } from '../doubles/script-steps.ts';
import { CannotTellError, UsageError } from '../errors/errors.ts';
import { readable, wasRedacted } from '../production/sinks/content-policy.ts';
import { redactedTrace } from '../production/sinks/redacting.ts';
import { redactText } from '../redact/redactor.ts';
import { isBroken, type ModelCall, type ToolCall, type Trace } from '../trace/trace.ts';
import { addTo, isList, isUnknown, kindOf } from '../util/values.ts';

/** An export of a module, by the path that the spec imports it from. */
export interface Export {
  from: string;
  name: string;
}

export interface SpecOptions {
  agent: Export;
  tools: Export | undefined;
  runner: 'vitest' | 'jest';
  isCommonJs: boolean;
}

export function writeSpec(logged: Trace, { agent, tools, runner, isCommonJs }: SpecOptions): string {
  const trace = redactedTrace(logged);
  const gap = trace.gaps.find(({ missing }) => missing === 'calls');
  if (gap && trace.modelCalls.length === 0) throw new CannotTellError(`the run cannot be replayed: ${gap.reason}`);

  // What happened inside a tool is left out, since its stub answers for it. A script cannot run a provider's tools.
  const calls = trace.toolCalls.filter(({ parentId, executedBy }) => parentId === null && executedBy === 'client');
  const repliesTo = groupBy(calls, (call) => call.requestedTick);
  const said = new Map(trace.messages.filter(({ role }) => role === 'assistant').map(({ tick, text }) => [tick, text]));
  const script = trace.modelCalls
    .filter(({ parentId }) => parentId === null)
    .map((reply) => stepOf(reply, reply.text ?? said.get(reply.tick), repliesTo.get(reply.tick)));
  const ran = calls.filter(({ executed, status, stubbed }) => stubbed ?? executed ?? !/invalid|denied/.test(status));
  const stubs = [...groupBy(ran, (call) => call.name)];
  const imports = stubs.length > 0 ? 'harness, outcomes' : 'harness';
  const input = trace.input ?? trace.messages.find(({ role }) => role === 'user')?.text;
  const broken = trace.rules.filter(isBroken);
  const load = (names: string, source: string): string =>
    isCommonJs
      ? `const { ${names.replace(' as ', ': ')} } = require(${source});`
      : `import { ${names} } from ${source};`;

  return [
    load('expect, test', runner === 'jest' ? "'@jest/globals'" : "'vitest'"),
    load(imports, "'tracespec'"),
    load(`${agent.name} as agentUnderTest`, literal(agent.from)),
    ...(tools ? [load(tools.name === 'tools' ? 'tools' : `${tools.name} as tools`, literal(tools.from))] : []),
    '',
    `test(${literal(`replays run ${trace.id}`)}, async () => {`,
    '  const agent = harness(agentUnderTest, {',
    ...(tools ? ['    tools,'] : []),
    '    script: [',
    ...script.map((step) => `      ${literal(step)},`),
    '    ],',
    '    stubs: {',
    ...stubs.map(([tool, ofTool]) => `      ${keyOf(tool)}: outcomes(${ofTool.map(outcomeOf).join(', ')}),`),
    '    },',
    '    onlyStubs: true,',
    '  });',
    `  const run = await agent.tryRun(${literal(input)});`,
    '',
    '  // This is what the run did. Change it to what the run should have done.',
    ...broken.map(({ rule }) => `  // It broke the rule ${literal(rule)}.`),
    ...(gap ? [`  // The log lacks some of its calls: ${literal(gap.reason)}`] : []),
    `  expect(run.error${trace.error ? '?.name' : ''}).toBe(${literal(trace.error?.name ?? null)});`,
    '  expect(run).toMatchToolSequence([',
    ...calls.map(({ name: tool, args, status }) => `    ${literal({ name: tool, args, status })},`),
    '  ]);',
    '});',
  ].join('\n');
}

function groupBy<Key>(calls: readonly ToolCall[], by: (call: ToolCall) => Key): Map<Key, ToolCall[]> {
  const groups = new Map<Key, ToolCall[]>();
  for (const call of calls) addTo(groups, by(call), call);
  return groups;
}

function stepOf({ usage, model }: ModelCall, text: string | undefined, calls: ToolCall[] | undefined): object {
  const isMeasured = usage?.inputTokens != null && usage.outputTokens !== null;
  return {
    text: text ?? (calls ? undefined : ''),
    toolCalls: calls?.map(scriptedCallOf),
    model: model ?? undefined,
    usage: isMeasured
      ? Object.fromEntries(TOKEN_KINDS.map((kind, place) => [kind, place < 2 ? usage[kind] : usage[kind] || undefined]))
      : undefined,
  };
}

function outcomeOf({ result, error, status }: ToolCall): string {
  if (status === 'unfinished') return "new Error('In the logged run, this call never finished.')";
  if (!error || result !== undefined) return literal(result);
  const made = `new Error(${literal(error.message)})`;
  return error.name === 'Error' ? made : `Object.assign(${made}, ${literal({ name: error.name })})`;
}

/** A plain `__proto__` key would set the prototype. */
const keyOf = (key: string): string =>
  key === '__proto__' ? '["__proto__"]' : /^[a-z_$][\w$]*$/i.test(key) ? key : literal(key);

/** A snapshot as JavaScript on one line. */
function literal(value: unknown): string {
  if (typeof value === 'string') {
    const quoted = JSON.stringify(redactText(value));
    // These two end a line comment.
    return quoted.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
  }
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (isList(value)) return `[${value.map(literal).join(', ')}]`;
  if (isUnknown(value)) {
    if (wasRedacted(value)) return literal(readable(value));
    const lacking = value.reason.replace(/:[^]*/, '');
    throw new UsageError(
      `The run lacks a value that its spec needs (${lacking}). Give sessionSink \`content: 'full'\`.`,
    );
  }

  const kind = kindOf(value);
  if (kind === 'Date') return `new Date(${literal((value as Date).toJSON() ?? NaN)})`;
  if (kind === 'RegExp') return `new RegExp(${literal((value as RegExp).source)}, ${literal((value as RegExp).flags)})`;
  if (/^(Set|Map|Uint8Array)$/.test(kind)) return `new ${kind}(${literal([...(value as Set<unknown>)])})`;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  if (fields.length === 0) return '{}';
  return `{ ${fields.map(([key, field]) => `${keyOf(key)}: ${literal(field)}`).join(', ')} }`;
}
