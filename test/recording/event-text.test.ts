import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { restoreStream, storeStream } from '../../src/doubles/recording/streams.ts';
import { toBytes, toText } from '../../src/util/bytes.ts';
import { readJson } from '../../src/util/values.ts';

const fragment = fc.string({ unit: fc.constantFrom('a', ' ', '"', '\\', '\n', ',', ':', '.', '😀'), maxLength: 4 });
const oddValue = fc.constantFrom('null', 'true', '1e3', '01', '"\\x"', '"\\u0041"', '"a","b":"c"', '{}', '[1]');
const rarely = <Value>(usual: fc.Arbitrary<Value>, rare: fc.Arbitrary<Value>) =>
  fc.oneof({ arbitrary: usual, weight: 1000 }, { arbitrary: rare, weight: 1 });
const sent = fc.record({
  event: rarely(fc.constant('delta'), fc.constant('other')),
  id: rarely(fc.constant('"a.(b): c"'), fc.constant('"ax(b):c"')),
  index: rarely(fc.constant(0), fc.constant(1)),
  text: rarely(
    fragment.map((it) => JSON.stringify(it)),
    oddValue,
  ),
  count: rarely(fc.integer().map(String), oddValue),
});

test('a long stream comes back from its stored form with the same data in each event', async () => {
  const streams = fc.noBias(fc.array(sent, { minLength: 1000, maxLength: 1200 }));
  const property = fc.asyncProperty(streams, fc.constantFrom('', ' ', '  '), async (stream, space) => {
    const write = (change: (data: string) => string) =>
      stream
        .map(({ event, id, index, text, count }) => {
          const data = `{"id":${space}${id},${space}"parts":[{"index":${index},"text":${text}}],"count":${count}}`;
          return `event: ${event}\ndata: ${change(data)}\n\n`;
        })
        .join('');
    const body = { contentType: 'text/event-stream', isCut: false, isModel: true };
    const events = storeStream(toBytes(write(String)), body)!.events!;
    expect(events.length).toBeLessThan(stream.length / 4);
    expect(toText(restoreStream(events, undefined))).toBe(write((data) => JSON.stringify(readJson(data)) ?? data));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a stream that begins with a byte order mark keeps its first event', () => {
  const text = 'data: {"call":"refund"}\n\ndata: [DONE]\n\n';
  const body = { contentType: 'text/event-stream', isCut: false, isModel: true };
  expect(toText(restoreStream(storeStream(toBytes(`\uFEFF${text}`), body)!.events!, undefined))).toBe(text);
});
