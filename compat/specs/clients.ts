// One request on each real SDK, which resolves with all that the SDK gave back.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';

const apiKey = 'unused';
const messages = [{ role: 'user' as const, content: 'Hello' }];

async function collect(stream: AsyncIterable<unknown>) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

const SDKS: Record<string, (url: string, streamed: boolean) => () => Promise<unknown>> = {
  openai(url, streamed) {
    const { completions } = new OpenAI({ apiKey, baseURL: `${url}/v1` }).chat;
    const request = { model: 'gpt-4o', messages };
    return async () =>
      streamed
        ? collect(await completions.create({ ...request, stream: true, stream_options: { include_usage: true } }))
        : completions.create(request);
  },
  anthropic(url, streamed) {
    const client = new Anthropic({ apiKey, baseURL: url });
    const request = { model: 'claude-haiku-4-5', max_tokens: 100, messages };
    return () => (streamed ? client.messages.stream(request).finalMessage() : client.messages.create(request));
  },
  gemini(url, streamed) {
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url } });
    const request = { model: 'gemini-2.5-flash', contents: 'Hello' };
    return async () =>
      streamed ? collect(await models.generateContentStream(request)) : models.generateContent(request);
  },
};

export const shapes = Object.entries(SDKS).flatMap(([sdk, connect]) =>
  ['plain', 'gzip'].flatMap((coding) =>
    [false, true].map((streamed) => {
      const build = () => connect(`${process.env.COMPAT_PROVIDER}/${coding}`, streamed);
      return { name: `${sdk}, ${coding}, ${streamed ? 'streamed' : 'whole'}`, build, builtEarly: build() };
    }),
  ),
);
