import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openaiChat } from '../../src/formats/index.ts';
import { BodyParser } from '../../src/transport/body-parser.ts';
import { readJson } from '../../src/util/values.ts';

/** Makes a body long enough to be parsed in parts. */
const system = 'Be brief. '.repeat(2000);

const awkwardText = fc.string({ unit: fc.constantFrom(...'"\\{}[],: \n1aé'.split(''), '😀', '\ud800'), maxLength: 6 });
const value = fc.oneof(fc.jsonValue({ maxDepth: 2, stringUnit: awkwardText }), fc.constantFrom(1, 12, 123, '', [], {}));
const edit = fc.record({
  at: fc.nat(8),
  removed: fc.nat(2),
  added: fc.array(value, { maxLength: 3 }),
  fields: fc.dictionary(fc.constantFrom('model', 'tools', '__proto__', '1'), value),
  indent: fc.constantFrom('', '', ' ', '\t\r'),
  damage: fc.option(fc.tuple(fc.nat(), fc.nat(2), awkwardText), { freq: 2 }),
});

test('a body is read as JSON.parse reads it, however the history was edited or the text damaged', async () => {
  const property = fc.property(fc.array(edit, { maxLength: 40, size: 'max' }), (edits) => {
    const [parser, messages] = [new BodyParser(), [] as unknown[]];
    for (const { at, removed, added, fields, indent, damage } of edits) {
      messages.splice(at, removed, ...added);
      let text = JSON.stringify({ system, messages, ...fields }, null, indent);
      if (damage) {
        const place = text.length - (damage[0] % (text.length - system.length));
        text = text.slice(0, place) + damage[2] + text.slice(place + damage[1]);
      }
      expect(JSON.stringify(parser.parse(text))).toBe(JSON.stringify(readJson(text)));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([`["${system}"]`, `"${system}"`, `{"a":"${system}","a":[1]}`, `{"a":"${system}"}{}`, `{[]:"${system}"}`])(
  'an unusual body is read as JSON.parse reads it (%#)',
  (text) => expect(new BodyParser().parse(text)).toEqual(readJson(text)),
);

test('under a sliding window, with side requests between, only what is new is parsed', () => {
  const [parser, url] = [new BodyParser(), new URL('http://127.0.0.1/v1/chat/completions')];
  const turn = (at: number) => {
    const json = JSON.stringify({ at, text: 'x'.repeat(1000) });
    const asked = { id: `call_${at}`, function: { name: 'write', arguments: json } };
    return [
      { role: 'assistant', tool_calls: [asked] },
      { role: 'tool', tool_call_id: asked.id, content: json },
    ];
  };
  const read = (messages: object[]) => openaiChat.readRequest(parser.parse(JSON.stringify({ messages })), url);
  const window = (start: number) => Array.from({ length: 30 }, (_, at) => turn(start + at)).flat();
  read(window(0));
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  for (let start = 1; start < 40; start++) {
    read([{ role: 'system', content: system }]);
    parse.mockClear();
    expect(read(window(start)).conversation[1]).toMatchObject({ result: { at: start } });
    // The two new messages, and the JSON in each.
    expect(parse).toHaveBeenCalledTimes(4);
  }
});

test('large uploads are not kept, and a history of that size is', () => {
  const parser = new BodyParser();
  const upload = (...letters: string[]) =>
    parser.parse(JSON.stringify({ files: letters.map((letter) => ({ data: letter.repeat(5_000_000) })) })) as any;
  const first = upload('a').files[0];
  for (const letter of 'bc') upload(letter);
  const history = upload('a', 'b', 'c').files;
  expect(history[0] === first).toBe(false);
  expect(upload('a', 'b', 'c').files.map((file, at) => file === history[at])).toEqual([true, true, true]);
});
