import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eventParser } from '../../src/formats/framing/event-parser.ts';
import { sse } from '../../src/formats/framing/sse.ts';
import { readStream } from '../../src/formats/openai-chat/stream.ts';

const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],: .*(|$\n1aé'.split(''), '😀'), maxLength: 4 });
const json = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: text }).map((value) => JSON.stringify(value)),
  fc.constantFrom('-0', '0', '1e999', 'null', '1.0', '01', 'nul', '"\\x"', '"\t"', '1,"b":2', '{"__proto__":1}'),
);

function outcomeOf(parse: (text: string) => unknown, given: string): unknown {
  try {
    return parse(given);
  } catch {
    return 'no JSON';
  }
}

test('each event is read as JSON.parse reads it, whatever came before', async () => {
  const values = fc.array(fc.tuple(fc.option(json, { freq: 2 }), json), { minLength: 2, maxLength: 20 });
  const property = fc.property(text, json, values, (key, usual, rest) => {
    const event = (a: string, b: string) => `{${JSON.stringify(key)}:${a},"list":[{"__proto__": ${b}  }]}`;
    const parse = eventParser();
    for (let count = 0; count < 200; count++) outcomeOf(parse, event(usual, `"${count}"`));
    const events = rest.map(([a, b]) => event(a ?? usual, b));
    expect(events.map((each) => outcomeOf(parse, each))).toEqual(events.map((each) => outcomeOf(JSON.parse, each)));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(['\n', '\r\n', '\r'])('a long stream whose lines end in %j is read with few events parsed whole', (end) => {
  const events = Array.from({ length: 3000 }, (_, at) =>
    at < 1500 ? { type: 'text', at, delta: { text: `é😀"${at}` } } : { type: 'call', parts: [{ json: `{${at}` }] },
  );
  const body = Buffer.from(`\uFEFF${String(sse.encode(events)).replaceAll('\n', end)}`);
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  const read = [...sse.iterate!(body)];
  expect(parse.mock.calls.filter(([given]) => given.startsWith('{')).length).toBeLessThan(500);
  expect(read).toEqual(events);
});

test('a chat chunk with only text in its delta is read like one that also names its role', async () => {
  const usage = fc.option(fc.record({ prompt_tokens: fc.nat(9), completion_tokens: fc.nat(9) }));
  const rarely = (value: fc.Arbitrary<unknown>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 8 }, value);
  const word = rarely(fc.constantFrom('a', 'b', '', null));
  const reason = rarely(fc.constantFrom('stop', 'error', null));
  const chunk = fc.tuple(
    fc.record({ id: word, model: word, error: word, usage: rarely(usage), x_groq: rarely(fc.record({ usage })) }),
    fc.record({ index: rarely(fc.nat(1)), finish_reason: reason, error: word, usage: rarely(usage) }),
    text,
  );
  const property = fc.property(fc.array(chunk), fc.constantFrom([], ['[DONE]']), (chunks, end) => {
    const read = (more: object) =>
      readStream([
        ...chunks.map(([fields, choice, content]) => ({
          ...fields,
          choices: [{ ...choice, delta: { content, ...more } }],
        })),
        ...(chunks.length > 0 ? end : []),
      ]);
    expect(read({})).toEqual(read({ role: 'assistant' }));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
