import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findVolatile } from '../../src/doubles/recording/variables/volatile.ts';
import { preview } from '../../src/redact/preview.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { exchangeTwice } from './scratch.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const RANDOM = 'Zq8xW3mK9vTr2LpB';

// `§` stands for the credential. A word is enough for it unless the row gives another value.
test.each<[unknown, string?]>([
  ['user,password,role\nann,§,admin\nbob,,guest'],
  ['\uFEFF"note";"API key"\r\n"a;\nb";"§"\r\n'],
  ['id\ttoken\n1\t§', RANDOM],
  ['     1→user,password\n     2→ann,§'],
  ['Users:\n\n| user | password |\n|---|---|\n| ann | `§` |\n\nThat is all.'],
  [' id | password\n----+---------\n  1 | §\n(1 row)'],
  [{ columns: ['user', 'password'], rows: [['ann', '§']] }],
  [{ fields: [{ name: 'secret' }, { name: 'id' }], values: [['§', 1]] }],
  [
    [
      ['id', 'user', 'password'],
      [1, 'ann', '§'],
    ],
  ],
  ['data:\n  db: § # main\nkind: Secret\nmetadata:\n  name: db\n---\nkind: ConfigMap\ndata:\n  db: shop'],
  ['items:\r\n- kind: Secret\r\n  stringData:\r\n    a: "§"\r\n    b: |\r\n      §\r\n- data:\r\n    a: shop'],
  [{ kind: 'Secret', metadata: { name: 'db' }, data: { db: '§' } }],
  [{ kind: 'SecretList', items: [{ metadata: { name: 'db' }, data: { db: '§' } }] }],
  ['env:\n- name: DB_PASSWORD\n  value: §\n- name: DB_HOST\n  value: db'],
  [{ env: [{ name: 'DB_PASSWORD', value: '§' }] }],
  ['<key>password</key>\n<string>§</string>'],
  ['variable "db_password" {\n  type = string\n  default = "§"\n}'],
  [{ selector: 'input[type="password"]', text: '§' }],
  [{ kty: 'RSA', e: 'AQAB', d: '§' }],
  [{ password: { current: '§', hint: 'A pet' } }, RANDOM],
  ['client-key-data: §', RANDOM],
  ['ann:§@tcp(db:3306)/shop'],
  ['dsn="ann:§@unix(/run/db.sock)/shop"', 'se/sa:m@e'],
  ['jdbc:oracle:thin:ann/§@db:1521:shop'],
  ['sqlplus -s ann/§@shop'],
  ['ann/§@db', RANDOM],
  ['next=https%3A%2F%2Fa%3Faccess_token%3D§%26b%3D1', RANDOM],
  ['{&quot;password&quot;:&quot;§&quot;}'],
  ['\x1b[32mpassword\x1b[0m: \x1b[1m§\x1b[0m', RANDOM],
])('only the credential leaves %j, also as JSON text, and a replay takes another', async (form, secret = 'sesame') => {
  const [real, hidden, dummy] = [secret, '[redacted]', 'dummy'].map((value) => {
    const content = JSON.parse(JSON.stringify(form).replaceAll('§', value));
    return [content, JSON.stringify({ content })];
  });
  expect(new Redactor().data(real)).toEqual(hidden);
  expect(preview(real![0], 300)).not.toContain(secret);
  const { got, file } = await exchangeTwice({ recorded: real, replies: real, replayed: dummy });
  expect(file).not.toContain(secret);
  expect(got).toEqual(dummy);
});

test('what only resembles those structures is kept', async () => {
  const data = [
    'name,token,max_tokens\nEther,ETH,4096\nCoin,USDC-2,16',
    'user,has_password,api_keys\nann,t,12',
    '| Token | Meaning |\n|---|---|\n| `%d` | Number |\n| ##ing | A suffix |',
    'connect(\n  user, password,\n  host, port,\n)',
    '| field | type |\n|---|---|\n| password | string |\n| email | string |',
    'Sign in, then reset your password\nWait, then try again',
    'user,password\nann,${PASSWORD}\n\nThanks, Ann',
    'kind: Secret\ndata:\n  db: {{ .Values.db }}\ntype: Opaque',
    'kind: Role\nsubject:\n  kind: Secret\ndata:\n  db: shop',
    'actions/checkout@v4 @types/node@24 node:22-alpine3@sha256:12ab mailto:ann@example.test git@example.test:a/b.git',
    'postgres://user:password@host https://a/?key=product_name&q=100%25%20wool',
    [
      ['type', 'password'],
      ['name', 'login'],
    ],
    { columns: ['user', 'role'], rows: [['ann', 'password']] },
    { kind: 'ConfigMap', data: { db: 'shop' } },
    { token: 'USDC-2', pin: 'GPIO17', pass: '3/10', credentials: 'MD, PhD' },
  ];
  const recorded = [data, JSON.stringify(data)];
  expect(new Redactor().data(recorded)).toEqual(recorded);
  expect((await exchangeTwice({ recorded })).file).not.toMatch(/\{\{=?(secret|phrase)/);
});

test('a known value is found in base64 and in a URL, whatever surrounds it', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab?>~ &/é€'.split('')) });
  const encoders = [
    base64,
    (value: string) => Buffer.from(value).toString('base64url'),
    (value: string) => encodeURIComponent(base64(value)),
  ];
  const property = fc.asyncProperty(text, text, text, async (before, middle, after) => {
    const secret = `1234${middle}567?`;
    const redactor = new Redactor();
    redactor.add(secret, 'user');
    for (const encode of encoders) {
      expect(redactor.text(`a ${encode(before + secret + after)} b`)).toBe('a [redacted] b');
      expect(redactor.text(encode(before + after))).toBe(encode(before + after));
    }
    const [lead, tail] = [before, after].map(encodeURIComponent);
    expect(redactor.text(lead + encodeURIComponent(secret) + tail)).toBe(`${lead}[redacted]${tail}`);
    expect(redactor.text(String(new URLSearchParams({ q: secret, page: '1' })))).toBe('q=[redacted]&page=1');
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('an encoded credential is not saved, and a replay repeats its own', async () => {
  const sent = (password) => [`Try ${base64(`ann:${password}`)} at /?q=${encodeURIComponent(password)}`, { password }];
  const [recorded, replayed] = [sent('open/sesame+1'), sent('a/dummy')];
  const { got, file } = await exchangeTwice({ recorded, replies: recorded, replayed });
  expect(file).toContain('Try {{secret:1}} at /?q={{secret:2}}');
  expect(file).not.toContain('sesame');
  expect(got).toEqual(replayed);
});

test('every id of 8 hex digits with a letter in it is a variable', async () => {
  // Whether each digit is a letter is all that counts, so these are all the cases.
  const ids = Array.from({ length: 256 }, (_, bits) => bits.toString(2).padStart(8, '0').replaceAll('1', 'e'));
  for (const spell of [(id) => id, (id) => `ord_${id}`, (id) => id.toUpperCase()]) {
    expect(ids.filter((id) => findVolatile(spell(id), 'id').length === 0)).toEqual(['00000000']);
  }
  const [recorded, replayed] = [[{ id: 'facade12' }], [{ id: '12345678' }]];
  expect((await exchangeTwice({ recorded, replies: recorded, replayed })).got).toEqual(replayed);
});
