import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { errorResponse, headersOf } from '../../src/runtime/model-double.ts';
import { stepResponse } from '../../src/doubles/script.ts';
import { formatFor } from './formats.ts';

/**
 * A model provider on loopback that speaks every built-in format, streamed or not.
 *
 *   await using provider = await startProvider([{ toolCalls: [{ name: 'find', args: {} }] }, { text: 'Done' }]);
 *   new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test' }); // Anthropic and Gemini take provider.url
 *
 * `answers` is a list of script steps, or a function, which may be async, of `{ method, url, headers, body, format,
 * model, streamed, tools, conversation }` and the response. In place of a step, either may give a raw
 * `{ body, status?, contentType?, headers? }`; a function that gives nothing writes the response itself.
 * A step without `usage` reports 100 tokens in and 20 out.
 */
export async function startProvider(answers) {
  const requests: any[] = [];
  const next = typeof answers === 'function' ? answers : inOrder(answers);

  const server = createServer(async (incoming, response) => {
    // A request that is broken off before the end of its body runs no model.
    const request = await readRequest(incoming).catch(() => undefined);
    if (!request) return;
    const serial = requests.push(request);
    let answer;
    try {
      answer = await next(request, response);
      if (!answer) return;
      const step = { usage: { inputTokens: 100, outputTokens: 20 }, ...answer };
      if (!('body' in answer)) answer = stepResponse(step, serial, request.format, request);
    } catch (error) {
      answer = errorResponse(request.format, 400, String(error));
    }
    answer = { status: 200, contentType: 'application/json', ...answer };
    response.writeHead(answer.status, { ...headersOf(answer), ...answer.headers });
    if (answer.cut) response.write(answer.body, () => setImmediate(() => response.destroy()));
    else response.end(answer.body);
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');

  const close = async () => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    server,
    requests,
    get hits() {
      return requests.length;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function inOrder(steps) {
  let [index, used] = [0, 0];
  return () => {
    const step = steps[index];
    if (!step) throw new Error('the test provider has no answer left');
    if (++used >= (step.repeat ?? 1)) [index, used] = [index + 1, 0];
    return step;
  };
}

async function readRequest(incoming) {
  const { method, headers } = incoming;
  const url = new URL(incoming.url, `http://${headers.host}`);
  const format = formatFor(method, url.pathname);
  const request = { method, url, headers, format, body: (await buffer(incoming)).toString() };
  try {
    request.body = JSON.parse(request.body);
    return { ...request, ...format?.readRequest(request.body, url, headers) };
  } catch {
    return request;
  }
}
