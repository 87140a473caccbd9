import { readFileSync, truncateSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { loadTraces, streamTraces, toTrace } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { CUT_MARK } from '../../src/import/json-lines.ts';
import { CRASH, mutants } from '../formats/mutate.ts';
import { jsonl, scratch, span, toolSpan } from './runs.ts';
import { writers } from './writers.ts';

const { save, shorten } = scratch();
const sampleUrl = new URL('../fixtures/stored/trace-v1.json', import.meta.url);
const stored = JSON.parse(readFileSync(sampleUrl, 'utf8'));
const line = JSON.stringify(stored);
const hi = '{"role":"user","content":"Hi"}';

const errorOf = (name, content) =>
  loadTraces(save(name, content)).then(
    () => 'loaded',
    (error) => shorten(error.message),
  );

describe('the stored form', () => {
  test('version 1 opens, with the values that JSON lacks, and saves unchanged', async () => {
    const [trace] = await loadTraces(sampleUrl);
    expect(trace).toHaveCalledTool('issue_refund', {
      cents: 4200n,
      due: new Date('2027-01-05'),
      tags: new Set(['damaged']),
    });
    expect(trace).toHaveCalledToolsInOrder(['verify_identity', 'issue_refund']);
    expect(JSON.parse(JSON.stringify(trace))).toEqual(stored);
    expect(toTrace(trace)).toBe(trace);
  });

  test('a damaged trace is refused, or loses no call', async () => {
    for (const { value } of await mutants([stored], 300)) {
      let trace;
      try {
        trace = toTrace(value);
      } catch (error) {
        expect(error.name).toBe('ImportError');
        expect(error.message).not.toMatch(CRASH);
        continue;
      }
      expect(trace.toolCalls).toHaveLength(value.toolCalls.length);
      expect(() => JSON.stringify(trace)).not.toThrow();
    }
  });
});

describe('a file as people save it', () => {
  const indented = JSON.stringify(stored, null, 2);
  test.each([
    ['two.jsonl', `\uFEFF${line}\r\n\r\n  \r\n${line}`],
    ['two.log', `\n\n${line}\n\uFEFF${line}\n\n`],
    ['two.json', `\uFEFF\r\n${JSON.stringify([stored, stored], null, '\t').replaceAll('\n', '\r\n')}\r\n`],
    ['compact.json', `[${line},\n${line}]`],
    ['jq.jsonl', `${indented}\n${indented}\n`],
  ])('%s', async (name, content) => {
    expect(await loadTraces(pathToFileURL(save(name, content)))).toEqual([toTrace(stored), toTrace(stored)]);
  });

  test('a minified file gives the same run, under the same name', async () => {
    const load = (indent) => loadTraces(save('chat.json', JSON.stringify(writers.Anthropic([]), null, indent)));
    expect(await load(0)).toEqual(await load(2));
  });

  test('JSONL holds a message a line, or a conversation a line', async () => {
    const messages = writers['OpenAI chat']([]);
    const idsIn = async (values) => (await loadTraces(save('chat.jsonl', jsonl(values)))).map(({ id }) => id);
    expect(await idsIn(messages)).toEqual(['chat.jsonl']);
    expect(await idsIn([messages, { messages }])).toEqual(['chat.jsonl:1', 'chat.jsonl:2']);
  });
});

describe('a log whose writer was killed', () => {
  test('loads its whole lines and reports the cut one, wherever the cut falls', async () => {
    const whole = Buffer.from(line);
    const inCharacter = whole.indexOf('é') + 1;
    for (const end of [inCharacter, ...Array.from({ length: 150 }, (_, at) => 1 + ((at * 37) % (whole.length - 1)))]) {
      const onCutLine = vi.fn();
      const path = save('log.jsonl', Buffer.concat([whole, Buffer.from('\n'), whole.subarray(0, end)]));
      expect(await loadTraces(path, { onCutLine })).toHaveLength(1);
      expect(onCutLine.mock.calls).toEqual([[expect.objectContaining({ message: expect.stringContaining('line 2') })]]);
    }
  });

  test('warns by default', async () => {
    using warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
    await loadTraces(save('log.jsonl', `${line}\n{"vers`));
    expect(shorten(warn.mock.calls[0][0])).toMatchInlineSnapshot(
      `"log.jsonl, line 2, column 7: the JSON stops before its end. That line was left out."`,
    );
  });

  test('can be added to, where the next writer marks the cut', async () => {
    const onCutLine = vi.fn();
    const path = save('log', `${line.slice(0, 40)}\n${CUT_MARK}\n${line}\n${CUT_MARK}\n{"ver\n${CUT_MARK}\n${line}\n`);
    expect(await loadTraces(path, { onCutLine })).toHaveLength(2);
    expect(onCutLine).toHaveBeenCalledTimes(2);
  });
});

describe('streamTraces', () => {
  test('gives a run before it has read the next', async () => {
    const traces = streamTraces(save('log.jsonl', `${line}\nbroken\n`));
    expect((await traces.next()).value.id).toBe(stored.id);
    await expect(traces.next()).rejects.toThrow('line 2');
  });

  test('gives each run of interleaved spans whole, as soon as its last span has come', async () => {
    const padding = { padding: 'x'.repeat(300_000) };
    const spans = ['a', 'b', 'b', 'c', 'a'].map((traceId, at) =>
      span(`s${at}`, 'r', [at, at + 1], toolSpan('f', padding), { traceId }),
    );
    const runs = [];
    for await (const { id, toolCalls } of streamTraces(save('spans.jsonl', jsonl(spans))))
      runs.push(`${id}: ${toolCalls.length}`);
    expect(runs).toEqual(['b: 2', 'c: 1', 'a: 2']);
  });
});

test('bad files are refused with the place and the cause', async () => {
  const nested = `${'['.repeat(5000)}${']'.repeat(5000)}`;
  const assistant = (fields) => `[${hi},{"role":"assistant",${fields}}]`;
  const files = {
    'empty.json': ' \n',
    'list.json': '[]',
    'object.json': '{}',
    'number.json': '[7]',
    'other.json': '{"history":[],"info":{}}',
    'comma.json': `[\n  ${hi},\n]`,
    'token.json': `[\n  ${hi},\n  {"role": user, "content": "sk-abcdefghijklmnop1234"}\n]`,
    'binary.json': Buffer.from([0x1f, 0x8b, 0xff, 0]),
    'middle.jsonl': `${line}\n${line.slice(0, 30)}\n${line}\n`,
    'garbage.jsonl': `${line}\n{"a":1}}`,
    'cut-transcript.jsonl': `${hi}\n{"role":"assis`,
    'stray.jsonl': `${hi}\n{"level":30}\n`,
    'newer.json': JSON.stringify({ ...stored, version: 2 }),
    'damaged.json': line.replace('"status":"ok"', '"status":"fine"'),
    'rules.json': JSON.stringify({
      ...stored,
      rules: [{ rule: 'r', triggered: 1, violations: [{ index: 99, reason: '' }] }],
    }),
    'results.json': '{"format":"tracespec-results","version":1}',
    'role.json': `[${hi},{"role":"robot","content":"Hi"}]`,
    'nameless.json': assistant('"tool_calls":[{"id":"a","function":{}}]'),
    'camel.json': assistant('"content":"","toolCalls":[{"name":"refund"}]'),
    'block.json': assistant('"content":[{"toolCall":{"name":"refund"}}]'),
    'pydantic.json': '[{"parts":[{"tool_name":"refund","tool_call_id":"a"}]}]',
    'mixed.json': `[{"role":"tool","tool_call_id":"a"},{"role":"assistant","content":[{"type":"tool_use"}]}]`,
    'apart.json': `{"messages":[${hi}],"tool_calls":[{"name":"refund"}]}`,
    'deep.json': assistant(`"content":[{"type":"tool_use","name":"f","input":${nested}}]`),
    'circle.json': JSON.stringify([span('a', 'b', [0, 1], toolSpan('f')), span('b', 'a', [0, 1], {})]),
  };
  const errors = [];
  for (const [name, content] of Object.entries(files)) errors.push(await errorOf(name, content));
  expect(errors.join('\n')).toMatchInlineSnapshot(`
    "empty.json: the file is empty.
    list.json: the list is empty.
    object.json: an empty object is in no format that tracespec reads. If it holds messages or spans, pass that list to toTrace.
    number.json, item 1: 7 is not a run, a message or a span.
    other.json: an object with the keys ["history", "info"] is in no format that tracespec reads. If it holds messages or spans, pass that list to toTrace.
    comma.json, line 3, column 1: not valid JSON (Unexpected token ']').
    token.json, line 3, column 12: not valid JSON (Unexpected token 'u').
    binary.json, line 1: this is not UTF-8 text.
    middle.jsonl, line 2, column 31: the JSON stops before its end.
    garbage.jsonl, line 2, column 8: not valid JSON (Unexpected non-whitespace character after JSON).
    cut-transcript.jsonl, line 2, column 15: the JSON stops before its end.
    stray.jsonl, line 2: { level: 30 } is not a message, as those before it are.
    newer.json: the trace is stored in version 2, and this tracespec reads up to version 1. Upgrade tracespec.
    damaged.json: the trace's \`toolCalls[0].status\` should be one of ok, error, invalid, denied, unfinished, but is "fine".
    rules.json: the trace's \`rules\` refer to a call that it does not have.
    results.json: this is a reporter's results file. Open it with \`tracespec report\`.
    role.json: message 2: \`role\` should be system, developer, user, assistant or tool, but is "robot".
    nameless.json: message 2: a tool call's \`name\` should be text, but is missing.
    camel.json: message 2: \`toolCalls\` is not part of any supported format.
    block.json: message 2: a "toolCall" block is not part of any supported format.
    pydantic.json: message 1: a part with \`tool_call_id\` is not part of any supported format.
    mixed.json: message 2: it is in Anthropic form, and others in OpenAI chat form.
    apart.json: \`tool_calls\` holds tool calls beside the messages. Pass one whole list of messages to toTrace.
    deep.json: a value is nested over the limit of 1,000 levels.
    circle.json, run "t": the parent links of its spans form a circle."
  `);
});

test('a missing file, a folder and a document past the limit', async () => {
  const large = save('large.json', '[\n');
  truncateSync(large, 600 * 1024 ** 2);
  await expect(loadTraces(large)).rejects.toThrow('large.json: this is over the limit of 500 MB');
  await expect(loadTraces('gone.json')).rejects.toThrow('gone.json: there is no such file.');
  await expect(loadTraces('.')).rejects.toThrow('.: this is a folder, not a file.');
});

test('misuse', async () => {
  await expect(loadTraces([])).rejects.toThrow('For data in memory, use toTrace');
  await expect(loadTraces('a.json', { price: {} })).rejects.toThrow('Did you mean "prices"?');
  expect(() => toTrace('runs.json')).toThrow('For a file, use loadTraces');
  expect(() => toTrace(Promise.resolve([]))).toThrow('Await it first');
  expect(() => toTrace(undefined)).toThrow('undefined is not a run, a message or a span');
  expect(() => toTrace([stored, stored])).toThrow('received 2 runs. Use toTraces');
});
