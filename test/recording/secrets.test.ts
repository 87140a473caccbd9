import { harness } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { redactData, redactorFor } from '../../src/redact/redactor.ts';
import { preview } from '../../src/redact/preview.ts';
import { reportable } from '../../src/report/reportable.ts';
import { readJson } from '../../src/util/values.ts';
import { ask, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { exchangeTwice, scratchFolder, setMode, stable } from './scratch.ts';

const pem = (body) => ['BEGIN', 'END'].map((edge) => `-----${edge} RSA PRIVATE KEY-----`).join(`\n${body}\n`);

test('no credential is saved, wherever it appears, and a replay needs none of them', async () => {
  const { folder, paths, texts } = scratchFolder();
  const real = {
    header: 'from-the-header',
    query: 'from-the-query',
    variable: 'from-the-environment',
    named: 'from a named field',
    shaped: 'sk-proj-Abcdefghij0123456789',
  };
  vi.stubEnv('SHOP_TOKEN', real.variable);
  await using provider = await startProvider([{ text: `I saw ${Object.values(real).join(' and ')}.` }]);

  const agentWith = ({ header, query, variable, named, shaped }) =>
    harness(
      async (_, { tools }) => {
        const messages = [
          user(`Use ${shaped} now.`),
          user(JSON.stringify(tools.sign_in({}))),
          user(`{"password": "${named}"} is set`),
        ];
        const body = JSON.stringify({ model: 'gpt-4o', messages, odd: header, odder: [query, variable] });
        const headers = { authorization: `Bearer ${header}` };
        return (
          await fetch(`${provider.url}/v1/chat/completions?key=${query}`, { method: 'POST', headers, body })
        ).text();
      },
      {
        tools: { sign_in: () => ({ session: { access_token: named } }) },
        recording: { folder, tools: ['sign_in'], name: 'secrets' },
      },
    );

  await agentWith(real).run(`${real.shaped} ${real.header}`);
  for (const secret of Object.values(real))
    expect([...paths(), ...texts()].join().toLowerCase()).not.toContain(secret.toLowerCase());

  setMode('replay');
  const run = await agentWith({ header: 'x', query: 'y', variable: '', named: 'a b', shaped: 'z' }).run('Hi');
  expect(run.messages.at(-1)!.text).toBe('I saw x and y and  and a b and z.');
});

test.each([
  { mcp_servers: [{ authorization_token: 'open-sesame-1' }] },
  { authentication: { type: 'api_key', key: 'open-sesame-2' }, echoed: 'It is open-sesame-2' },
  { credentials: { user: 'ann', pass: 'open-sesame-3' } },
  { headers: [['X-Functions-Key', 'open-sesame-4']] },
  { content: JSON.stringify([{ name: 'Authorization', value: 'open-sesame-5' }]) },
  { content: 'export DB_PASSWORD=open-sesame-6\napi_key: open-sesame-7' },
  { content: "{'password': 'open-sesame-8'}" },
  { password: 918273645 },
  { pin: 918273645 },
  { content: '{"user":"ann","cvv":918273645}' },
  { content: '{"password":"open\\u002dsesame"}' },
  { content: '{"file":"DB_PASS=open\\u002dsesame1"}' },
  { user: 'ann', pass: 'sesame' },
  { pwd: 'open-sesame-9' },
  { env: { SHOP_KEY: 'open-sesame-13' } },
  'Authorization: open-sesame-14',
  'ENV SECRET_KEY open-sesame-15',
  { signingKey: 'open-sesame-10' },
  { apiKeys: ['open-sesame-11'] },
  { secrets: { shop: 'open-sesame-12-3456' } },
  'REDIS_URL=redis://:sesame@cache:6379',
  'https://ann:open@sesame@example.test/',
  'git clone https://0pensesame0pensesame0pen@example.test/a.git',
  'MAIL_API_KEY=SG.open.sesame',
  'DB_PASS=pa$$;sesame\nPORT=1',
  'Server=db;User Id=ann;Password=sesame12;',
  '  password    = "open sesame"',
  "config['secret_key'] => 'sesame'",
  '<password>sesame</password>',
  '//registry.example.test/:_authToken=sesame',
  'deploy --token sesame-123 --verbose',
  'psql --password=sesame',
  'mysql -u root -psesame shop',
  'curl -s -u admin:sesame https://example.test',
  'machine example.test login ann password sesame1',
  'Cookie: theme=dark; sessionid=sesame',
  'X-Api-Key: sesame-123',
  'authorization: token opensesame',
  'https://example.test/a?X-Amz-Signature=opensesame&b=1',
  "CREATE USER 'ann'@'%' IDENTIFIED BY 'sesame', bob IDENTIFIED BY 'open sesame';",
  'alter user ann identified by sesame;',
  "create role ann with login password 'sesame'",
  "CREATE LOGIN ann WITH PASSWORD = N'sesame'",
  "SET PASSWORD = PASSWORD('sesame')",
  "define( 'DB_PASSWORD', 'sesame' );",
  'source.setPassword("sesame1");',
  'The password for the admin is sesame1, thanks.',
  'My password is "open sesame".',
  'Your API key is: 0pen5esame9sesame',
  'The PIN is 918273645.',
  '**Password:** open-sesame',
  '| password | sesame1 |',
  'const apiKey: string = "sesame";',
  'password = """sesame"""',
  'password: |\r\n  open-sesame\r\n',
  '- name: DB_PASSWORD\n  value: open-sesame',
  '<add key="ApiKey" value="sesame" />',
  '<wsse:Password Type="text"><![CDATA[sesame]]></wsse:Password>',
  'Connect-Db -Password sesame1',
  String.raw`https:\/\/ann:sesame@example.test`,
  { password_confirmation: 'sesame', SecretString: 'sesame', 'API Key': 'sesame' },
  { Name: 'password', Value: 'sesame' },
  { ParameterKey: 'DBPassword', ParameterValue: 'sesame' },
  { field: 'password', value: 'sesame' },
  { 'user[password]': 'sesame' },
  { shopToken: '0pen5esame9sesame', consumer_key: '1pen5esame9sesame', jwt: '2pen5esame9sesame' },
  'X-Shop-Token: 0pen5esame9sesame',
  'STORAGE_KEY=0pen5esame9sesame',
  'DB_PW=0pen5esame9sesame',
  'user=ann&password=sesame&next=1',
  'port=1\nspring.datasource.password=sesame',
  'password: p@sesame',
  "process.env.JWT_SECRET ?? 'sesame'",
  { args: ['deploy', '--password', 'sesame'] },
  pem('Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\nopensesameopensesame'),
  pem('opensesameopensesame\nsesame').replaceAll('\n', '\n     7→'),
  JSON.stringify({ file: pem('opensesameopensesame') }),
])('credential %# reaches no recording and no report, and the agent gets it back', async (content) => {
  const { got, file, warn } = await exchangeTwice({ recorded: [content], replies: [content] });
  const report = redactorFor({ toolCalls: [{ args: readJson(content['content']), result: content }] }).data(content);
  expect(file + JSON.stringify(report)).not.toMatch(/sesame|918273645/);
  // An escape that JSON does not need is not kept.
  const unescaped = (data) => JSON.stringify(data).replace(String.raw`\\u002d`, '-');
  expect(unescaped(got)).toBe(unescaped([content]));
  expect(warn).not.toHaveBeenCalled();
});

test('a value is followed elsewhere from 8 characters up, unless it is a word', async () => {
  const recorded = ['seven77', 'eight888', 'postgres'].map((password) => ({ password, echo: `It is ${password}.` }));
  const { file } = await exchangeTwice({ recorded });
  expect(file.match(/It is .*\./g)).toEqual(['It is seven77.', 'It is {{secret:2}}.', 'It is postgres.']);
});

test('what only looks like a credential is kept', async () => {
  const data = {
    token: 'ETH',
    required: ['password', 'username'],
    content: 'password: required; token = next2(a); API_KEY=$API_KEY',
    pwd: '/home/ann',
    pass: 1200,
    pin: 'top',
    token0: '0xA0b86991c6218b36c1d19D4a',
    baseToken: '0xA0b86991c6218b36c1d19D4a',
    nextPageToken: 'cGFnZT0yJmxpbWl0',
    itemKey: '3f2b8c1e5d4a-4b6f',
    imageKey: 'a/3f2b8c1e5d4a4b6f.png',
    hasPassword: 'yes',
    code: [
      'const password = request.body.password2;\nconnect(\n  password=given,\n)',
      '{ Authorization: `Bearer ${key}` } as Promise<Event<KEY>>; REFRESH_TOKEN = "refresh_token"; BAD_TOKEN: 498',
      'SORT_KEY=created_at_desc MAX_TOKEN=4096 npm_package_devDependencies_vite sk-fading-circle-large-2',
    ],
    args: ['--no-password', 'shop', '--password', '--verbose'],
    prose: [
      'The password is required. The password is base64-encoded. A password is 8 characters long.',
      'The secret "db-1" was not found. The access token is 3600s old. Click the password "Forgot" link.',
      "Rows are identified by 'id'. The user was identified by email. | password | string |",
      `print('ENTER PASSWORD ' + name + '!'); omit('password', 'email'); getSecret('prod/a1b2c3d4')`,
      "requireEnv('API_KEY', 'DB_PASSWORD'); t('password', 'Your password')",
    ],
  };
  expect(redactData(data)).toEqual(data);
  expect((await exchangeTwice({ recorded: [data] })).file).not.toContain('{{');
});

test("the model's own text replays as it was, whatever the environment and the names in it", async () => {
  vi.stubEnv('POSTGRES_PASSWORD', 'postgres');
  vi.stubEnv('SORT_KEY', 'created_at');
  const replies = ['query_postgres on postgres, by created_at', '{"password":"made-up-1"}', 'DB_PASS=made-up-2'];
  const { got, warn } = await exchangeTwice({ recorded: [{ password: 'Password' }, ...replies.slice(0, 2)], replies });
  expect([got, warn.mock.calls]).toEqual([replies, []]);
});

test("a hosted tool's result is not the model's own text", async () => {
  const replies = [{ type: 'mcp_tool_result', content: [{ text: 'DB_PASS=open-sesame-1' }] }];
  expect((await exchangeTwice({ recorded: ['Hi'], replies })).file).not.toContain('sesame');
});

test.each([
  ['My number is [redacted] thanks', 'My number is 000-12-3456 thanks'],
  [{ password: '[redacted]' }, { password: 'other' }],
  [{ authorization: 'approved' }, { authorization: 'declined' }],
  [{ authorization: 'Denied by the manager.' }, { authorization: 'Granted by the manager.' }],
  ['{"password":"sesame-1"}', '{"password":"x","admin":"yes"}'],
])('%j is no wildcard for %j', async (recorded, replayed) => {
  expect((await exchangeTwice({ recorded: [recorded], replayed: [replayed] })).got).toMatch(/^No recording matches/);
});

test('`secrets` adds values and patterns, which a miss does not show either', async () => {
  const settings = { secrets: ['sunshine', 'x9', undefined, /card-\d+/] };
  const text = 'sunshine, x9, card-42';
  const { got, file } = await exchangeTwice({ recorded: [`${text}!`], replayed: [`${text}?`], settings });
  expect(file + got).not.toMatch(/sunshine|x9|card-42/);
  expect(got).toContain('now       "[redacted], [redacted], [redacted]?"');
});

test.each(['record', 'live'])('`secrets` and `keep` apply to reports and messages in %s mode', async (mode) => {
  const { folder } = scratchFolder();
  setMode(mode);
  const [page, next] = [`page-1-${mode}`, `page-2-${mode}`];
  const reported = async (result, settings = {}) => {
    const recording = { folder, ...settings };
    const run = await harness((_, { tools }) => tools.list({}), { tools: { list: () => result }, recording }).run('Hi');
    return [reportable(run).toolCalls[0]!.result, preview(result, 200)];
  };
  const shown = { token: page, link: `api_key=${next}`, note: '[redacted] [redacted]', code: '[redacted]' };
  const settings = { secrets: [/acct-\d+/, 'q7', '90210555'], keep: ['token', /^page-2/] };
  expect(await reported({ ...shown, note: 'acct-42 q7', code: 90_210_555 }, settings)).toEqual([
    shown,
    `{ token: "${page}", link: "api_key=${next}", note: "[redacted] [redacted]", code: [redacted] }`,
  ]);
  expect((await reported({ token: 'open-sesame-16' }))[0]).toEqual({ token: '[redacted]' });
  expect((await reported({ token: `sk-${'a1'.repeat(9)}` }, settings))[0]).toEqual({ token: '[redacted]' });
});

test('a placeholder is announced when recording and in a miss, and `keep` spares the value', async () => {
  const replayWith = async (keep) => {
    const { folder, warn } = scratchFolder();
    const agent = harness((_, { tools }) => tools.next({ size: tools.list({}).token.length }), {
      tools: { list: () => ({ token: 'cGFnZT0yJmxpbWl0', authorization: 'approved' }), next: () => 'Done.' },
      recording: { folder, tools: ['list', 'next'], keep },
    });
    warn.mockClear();
    await agent.run('Hi');
    setMode('replay');
    const run = await agent.tryRun('Hi');
    expect(run.toolCalls[0].result).toMatchObject({ authorization: 'approved' });
    return [...warn.mock.calls.flat(), run.error?.message ?? run.output].map((text) => stable(text)).join('\n');
  };
  expect(await replayWith(['token'])).toBe('Done.');
  expect(await replayWith([])).toMatchInlineSnapshot(`
    "tracespec left a credential out of folder/secrets.json, in the field "token" of a reply or a recorded result. No request before it holds that value, so a replay gives the agent "[redacted]" in its place. If it is no credential, add it or its field to \`recording.keep\`, and record again.
    No recording matches the call next({ size: 10 }).
    The closest is request 2 of folder/secrets.json:
      args.size
        recorded  16
        now       10
    The replay gave the agent "[redacted]" in place of a credential, which may be the cause. If that value is no credential, add it or its field to \`recording.keep\`, and record again.
    Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
  `);
});

test("a file's name holds nothing of the input", async () => {
  const { folder, paths } = scratchFolder();
  const recording = { folder, tools: ['echo'] };
  await harness((_, { tools }) => tools.echo(), { tools: { echo: () => 1 }, recording }).run('ann@example.test');
  expect(paths().map((path) => stable(path))).toEqual(['folder/secrets.json']);
});

test('a credential that a later turn shows to be one is taken out of the earlier turns', async () => {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider(() => ({ text: 'Yes.' }));
  const agent = harness((text: string) => ask(provider, [user(text)]), { recording: folder });
  const turns = ['It is open-sesame-1.', '{"password":"open-sesame-1"}'];
  await agent.conversation().play(turns);
  expect(texts()).toEqual([expect.not.stringContaining('sesame')]);
  expect((await agent.conversation().play(turns)).source).toBe('replayed');
});

test('a check on a replayed value that was redacted cannot tell', async () => {
  const { folder } = scratchFolder();
  const args = { user: 'ann', password: ['sk', 'abcdefghij0123456789'].join('-') };
  await using provider = await startProvider([{ toolCalls: [{ name: 'sign_in', args }] }]);
  const agent = harness(() => ask(provider), { recording: folder });
  await agent.run('Hi');
  const replayed = await agent.run('Hi');
  expect(replayed).toHaveCalledTool('sign_in', { user: 'ann' });
  expect(() => expect(replayed).not.toHaveCalledTool('sign_in', args)).toThrow(
    /Cannot tell.*redacted in the recording/s,
  );
});

test('a credential that a recorded stream splits is not saved', async () => {
  const { folder, texts } = scratchFolder();
  const body = ['Use sk-abcdefgh', 'ij0123456789 now']
    .map((content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`)
    .join('');
  await using provider = await startProvider([{ body: `${body}data: [DONE]\n\n`, contentType: 'text/event-stream' }]);
  await harness(() => ask(provider), { recording: folder }).run('Hi');
  expect(texts()).toEqual([expect.not.stringMatching(/abcdefgh|0123456789/)]);
});

test('what is saved depends on the run itself, and not on the runs before it', async () => {
  const words = 'of-a-header and of-a-call-7';
  await using provider = await startProvider([{ text: words }, { text: words }]);
  const recorded = async (key, accessToken) => {
    const { folder, texts } = scratchFolder();
    const agent = (_, { tools }) => {
      tools.sign_in({});
      const body = JSON.stringify({ model: 'gpt-4o', messages: [user(words)] });
      const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body };
      return fetch(`${provider.url}/v1/chat/completions`, request).then((reply) => reply.text());
    };
    const run = await harness(agent, { tools: { sign_in: () => ({ accessToken }) }, recording: folder }).run('Hi');
    // A failure message reads the run's calls for credentials.
    expect(() => expect(run).not.toHaveCalledTool('sign_in')).toThrow('sign_in');
    return texts().join();
  };
  expect(await recorded('of-a-header', 'of-a-call-7')).toContain('{{secret:1}} and {{secret:2}}');
  expect(await recorded('x', 'y')).toContain(words);
});
