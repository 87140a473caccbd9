import { expect, test } from 'vitest';
import { formatFor } from '../support/formats.ts';

const schema = { type: 'object', properties: { stars: { type: 'integer' } } };
const messages = [{ role: 'user', content: 'Hi' }];
const contents = [{ parts: [{ text: 'Hi' }] }];
const asJson = { responseMimeType: 'application/json' };

test.each([
  [
    '/v1/chat/completions',
    { messages, response_format: { type: 'json_schema', json_schema: { name: 'a', schema } } },
    schema,
  ],
  ['/v1/chat/completions', { messages, response_format: { type: 'json_object' } }, {}],
  ['/v1/chat/completions', { messages, response_format: { type: 'text' } }, undefined],
  ['/v1/responses', { input: 'Hi', text: { format: { type: 'json_schema', name: 'a', schema } } }, schema],
  ['/v1/responses', { input: 'Hi' }, undefined],
  ['/v1/messages', { messages, output_config: { format: { type: 'json_schema', schema } } }, schema],
  [
    '/v1beta/models/m:generateContent',
    { contents, generationConfig: { ...asJson, responseJsonSchema: schema } },
    schema,
  ],
  [
    '/v1beta/models/m:generateContent',
    {
      contents,
      generationConfig: { ...asJson, responseSchema: { type: 'OBJECT', properties: { stars: { type: 'INTEGER' } } } },
    },
    schema,
  ],
  [
    '/v1beta/interactions',
    { input: 'Hi', response_format: { type: 'text', mime_type: 'application/json', schema } },
    schema,
  ],
  ['/v2/chat', { messages, response_format: { type: 'json_object', json_schema: schema } }, schema],
  ['/api/chat', { messages, format: schema }, schema],
  [
    '/model/m/converse',
    { messages: [], outputConfig: { textFormat: { structure: { jsonSchema: { schema: JSON.stringify(schema) } } } } },
    schema,
  ],
])('%s gives the schema that the answer must fit: %#', (path, body, expected) => {
  const url = new URL(path, 'https://example.test');
  expect(formatFor('POST', path).readRequest({ model: 'm', ...body }, url).outputSchema).toEqual(expected);
});
