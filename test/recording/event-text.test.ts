import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addEvent, eachEvent } from '../../src/doubles/recording/event-runs.ts';
import { EventReader, readPayload } from '../../src/doubles/recording/event-text.ts';
import type { StoredEvent } from '../../src/doubles/recording/recording.ts';
import { restoreStream } from '../../src/doubles/recording/streams.ts';
import { toText } from '../../src/util/bytes.ts';

const fragment = fc.string({ unit: fc.constantFrom('a', ' ', '"', '\\', '\n', ',', ':', '.', '😀'), maxLength: 4 });
const oddValue = fc.constantFrom('null', 'true', '1e3', '01', '"\\x"', '"\\u0041"', '"a","b":"c"', '{}', '[1]');
const rarely = <Value>(usual: fc.Arbitrary<Value>, rare: fc.Arbitrary<Value>) =>
  fc.oneof({ arbitrary: usual, weight: 200 }, { arbitrary: rare, weight: 1 });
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

test('a long stream is stored as if each event had been parsed, and is written back event by event', async () => {
  const streams = fc.noBias(fc.array(sent, { minLength: 200, maxLength: 300 }));
  const property = fc.asyncProperty(streams, fc.constantFrom('', ' ', '  '), async (stream, space) => {
    const [reader, parsed] = [new EventReader(), [] as StoredEvent[]];
    for (const { event, id, index, text, count } of stream) {
      const data = `{"id":${space}${id},${space}"parts":[{"index":${index},"text":${text}}],"count":${count}}`;
      reader.add(data, event);
      addEvent(parsed, { event, ...readPayload(data) });
    }
    expect(JSON.stringify(reader.events)).toBe(JSON.stringify(parsed));
    const written = [...eachEvent(parsed)].map(
      ({ event, data, text }) => `event: ${event}\ndata: ${text ?? JSON.stringify(data)}\n\n`,
    );
    expect(toText(restoreStream(reader.events, undefined))).toBe(written.join(''));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
