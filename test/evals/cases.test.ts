import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { evaluate, harness, loadCases } from 'tracespec';
import { afterAll, expect, test } from 'vitest';
import { z } from 'zod';

const folder = mkdtempSync(join(tmpdir(), 'tracespec-cases-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}
const refusal = (loading) => loading.then(JSON.stringify, (error) => error.message.replaceAll(`${folder}/`, ''));
const idsOf = async (cases) =>
  (await evaluate(harness(String), { cases, check: () => true })).cases.map(({ id }) => id);

const CASES = [
  { id: 'a', input: 'Hi, you; "all"', expected: 'one\ntwo' },
  { id: 'b', input: 'Größe 5" nail' },
];

test.each([
  ['plain.csv', 'id,input,expected\na,"Hi, you; ""all""","one\ntwo"\nb,Größe 5" nail,\n'],
  [
    'excel.CSV',
    '\uFEFFsep=;\r\nID;Input;EXPECTED;;\r\na;"Hi, you; ""all""";"one\r\ntwo";;\r\n;;;;\r\nb;Größe 5" nail;;;',
  ],
  [
    'titled.csv',
    'Refunds, by "priority"\n\nid, input, expected\n\na, "Hi, you; ""all""", "one\ntwo"\nb, Größe 5" nail,',
  ],
  ['frame.csv', ',id,input,expected\n0,a,"Hi, you; ""all""","one\ntwo"\n1,b,"Größe 5"" nail",\n'],
  ['tabs.tsv', 'expected\tid\tinput\n"one\ntwo"\ta\tHi, you; "all"\n\tb\tGröße 5" nail\n'],
  ['lines.jsonl', `\uFEFF${CASES.map((one) => JSON.stringify(one)).join('\r\n\r\n')}\n`],
  ['list.json', JSON.stringify(CASES, null, 2)],
])('reads %s', async (name, text) => {
  expect(await loadCases(saved(name, text))).toEqual(CASES);
});

test('a column is known by its heading, and without its capital', async () => {
  const [one]: any[] = await loadCases(saved('capitals.csv', 'Input,OrderId\nhi,007'));
  expect([one.orderId, one.OrderId]).toEqual(['007', '007']);
  const spaced = await loadCases(saved('spaces.csv', 'Input,Order ID,EXPECTED OUTPUT\nhi,007,ok'));
  expect(spaced).toEqual([{ input: 'hi', orderId: '007', expectedOutput: 'ok' }]);
});

test.each([
  ['input;expected\na,input,b,c;x', [{ input: 'a,input,b,c', expected: 'x' }]],
  ['input\nhi\ncat|input|wc\nho', [{ input: 'hi' }, { input: 'cat|input|wc' }, { input: 'ho' }]],
  ['Tags\n\ninput\nhi\ninput', [{ input: 'hi' }, { input: 'input' }]],
  ['input,expected\nName a tag,input', [{ input: 'Name a tag', expected: 'input' }]],
])('a cell that says "input" is data in %j', async (text, cases) => {
  expect(await loadCases(saved('cell.csv', text))).toEqual(cases);
});

test.each([
  'question,tag\nA field?,input\nA link?,a',
  'question;tag\nA link?;a\n\nA field?;Input\nA row?;tr',
  'tag\na\ninput\ntr',
])('a row of data is not taken for the header that %j lacks', async (text) => {
  expect(await refusal(loadCases(saved('data.csv', text)))).toMatch('line 1: this header has no `input` column');
});

test('a schema converts the fields, and the id outlasts it', async () => {
  const schema = z.object({ input: z.string(), total: z.coerce.number() });
  const path = saved('typed.csv', 'id,input,total\na,hi,4.5\n');
  expect(await loadCases(path, schema)).toEqual([{ id: 'a', input: 'hi', total: 4.5 }]);
  expect(await refusal(loadCases(saved('bad.csv', 'input,total\nhi,1\n\nho,many'), schema))).toMatch(
    /^bad.csv, line 4: `total`: .*number/,
  );
});

test('a bad file is refused with its place', async () => {
  const files = {
    'twice.csv': 'id,input\na,"x\ny"\nb,z\na,w',
    'long.csv': 'id,input\na,Hello, world',
    'short.csv': 'input,expected\nx,y\nTotal: 1',
    'quote.csv': 'id;input\na;x\nb;"open\nc;y',
    'header.csv': 'id,question\na,x',
    'columns.csv': 'input,Input\na,b',
    'joined.csv': 'id,input\na,x\nid,input\nb,y',
    'blank.csv': 'id,input\na,',
    'none.csv': 'id,input\n',
    'empty.jsonl': '\n',
    'cut.jsonl': '{"input":"a"}\n\n{"input":',
    'object.json': '{"cases":[]}',
    'id.json': '[{"input":"a"},{"id":{},"input":"b"}]',
    'cases.yaml': '- input: a',
  };
  const messages = Object.entries(files).map(([name, text]) => refusal(loadCases(saved(name, text))));
  expect(await Promise.all(messages)).toMatchInlineSnapshot(`
    [
      "twice.csv, line 5: the id "a" is also that of twice.csv, line 2.",
      "long.csv, line 2: this row has 3 cells, and the header has 2. Put quotes around a cell that holds the delimiter.",
      "short.csv, line 3: this row has 1 cell, and the header has 2.",
      "quote.csv, line 3: a quoted cell is not closed properly. Write a quote inside one as "".",
      "header.csv: no row is a header with an \`input\` column.",
      "columns.csv: the header has the column "input" twice.",
      "joined.csv, line 3: this row repeats the header.",
      "blank.csv, line 2: a case must be an object with an \`input\`, but this is { id: "a" }.",
      "none.csv: there are no cases.",
      "empty.jsonl: there are no cases.",
      "cut.jsonl, line 3, column 10: the JSON stops before its end.",
      "object.json: it must hold a list of cases, but holds { cases: [] }.",
      "id.json, case 2: \`id\` must be text or a number, but is {}.",
      "cases.yaml: a file of cases must end in .jsonl, .json, .csv or .tsv.",
    ]
  `);
});

test('a bad list is refused with its place', async () => {
  const lists = [
    [],
    ['hi'],
    [
      { id: 1, input: 'a' },
      { id: '1', input: 'b' },
    ],
    undefined,
  ];
  expect(await Promise.all(lists.map((list) => refusal(idsOf(list))))).toMatchInlineSnapshot(`
    [
      "cases: there are no cases.",
      "cases[0]: a case must be an object with an \`input\`, but this is "hi".",
      "cases[1]: the id "1" is also that of cases[0].",
      "cases must be a list, or the path of a file, but is undefined.",
    ]
  `);
});

test('a case without an id is named by its input, wherever it stands', async () => {
  const long = 'Please refund the order that I placed last week, number ';
  const inputs = ['hi', `${long}1`, `${long}2`, { order: 1 }];
  const ids = await idsOf(inputs.map((input) => ({ input })));
  expect(ids[0]).toBe('hi');
  expect(new Set(ids).size).toBe(4);
  expect(await idsOf(inputs.toReversed().map((input) => ({ input })))).toEqual(ids.toReversed());
  expect(await idsOf([{ input: 'hi' }, { input: 'hi' }])).toEqual(['hi', 'hi (2)']);
});
