import { expect, test } from 'vitest';
import { endpointOf } from '../../src/transport/endpoints.ts';
import { readHeaders, rememberCredentials } from '../../src/transport/headers.ts';
import { redactText } from '../../src/redact/redactor.ts';

const at = (path) => new URL(path, 'http://gateway.test');

test("each of a request's cookies is redacted by itself", () => {
  rememberCredentials(at('/'), readHeaders({ Cookie: 'theme=high-contrast-dark; sid=a1b2c3d4e5f6a7b8c9' }));
  expect(redactText('a1b2c3d4e5f6a7b8c9')).not.toContain('a1b2');
  expect(redactText('high-contrast-dark')).toBe('high-contrast-dark');
});

test.each(['/v1/moderations', '/v1/conversations/conv_1/items', '/v1/vector_stores/vs_1/search'])(
  "%s is a provider's API behind any host",
  (path) => expect(endpointOf('POST', at(path))).toMatchObject({ api: "a provider's API" }),
);
