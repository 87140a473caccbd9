import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readBody } from '../support/formats.ts';
import { isUnknown } from '../../src/util/values.ts';
import { describeCorpus } from '../support/corpus.ts';
import { corpusBodies } from './bodies.ts';

// The corpus lists the tools that a provider ran, and not those that wait for approval.
const names = (reply, isProviders) =>
  reply.toolCalls
    .filter((call) => (call.executedBy === 'provider') === isProviders && !call.id?.startsWith('mcpr_'))
    .map((call) => call.name);

const CITED = /^(web_search|google_search|url_context|file_search)$/;

describeCorpus('recorded provider replies', () => {
  const bodies = corpusBodies();
  const streams = bodies.filter(({ type }) => type.includes('event-stream'));

  test.each(bodies.map((body) => [body.title, body]))('%s', (_, { call, format, text, type, request, url }) => {
    const reply = readBody(format, text, type);
    const usage = call.usageOfAllIterations ?? call.usage;

    expect(format.name).toBe(call.api);
    expect(reply.state).toBe('whole');
    expect(reply.model).toBe(call.model);
    expect(names(reply, false)).toEqual(call.tools);
    // Nor does it list those that only citations or grounding metadata show.
    const listed = names(reply, true).filter((name) => call.serverTools.includes(name) || !CITED.test(name));
    expect(listed).toEqual(call.serverTools);
    expect(reply.toolCalls.filter((each) => typeof each.args !== 'object' || isUnknown(each.args))).toEqual([]);
    expect(reply.results.filter((result) => result.isError)).toHaveLength(call.failedServerTools ?? 0);
    expect(reply.error !== null).toBe(Boolean(call.error));
    // With the caller's own key, the corpus has only OpenRouter's fee.
    if (/"is_byok": ?true/.test(text)) expect(reply.costUsd).toBeGreaterThan(call.costUsd);
    else expect(reply.costUsd ?? 0).toBeCloseTo(call.costUsd ?? 0, 12);
    const hasMalformedCall = reply.error?.startsWith('Tool call validation failed');
    expect([...reply.unread, ...reply.gaps]).toMatchObject(hasMalformedCall ? [{ missing: 'calls' }] : []);
    expect(reply.usage).toEqual(
      usage &&
        expect.objectContaining({
          inputTokens: usage.input,
          outputTokens: usage.output,
          cacheReadTokens: usage.cacheRead,
          cacheWriteTokens: usage.cacheWrite,
          reasoningTokens: call.usage.reasoning,
        }),
    );
    if (request?.method !== 'POST') return;
    const { tools, streamed } = format.readRequest(request.json, url);
    expect(streamed).toBe(call.streamed);
    expect(tools.map((tool) => tool.name)).toEqual(expect.arrayContaining(call.tools));
  });

  test('a stream cut anywhere gives a part of the reply, and its final usage or none', async () => {
    const cuts = fc.tuple(fc.constantFrom(...streams), fc.nat(), fc.boolean());
    for (const [{ format, text, type, title }, at, nearEnd] of await fc.sample(cuts, { seed: 1, numRuns: 800 })) {
      const whole = readBody(format, text, type);
      const part = readBody(format, text.slice(0, nearEnd ? -1 - (at % 900) : at % text.length), type);

      expect([null, whole.usage], title).toContainEqual(part.usage);
      expect(whole.text.startsWith(part.text), title).toBe(true);
      if (part.state === 'whole') expect(part.toolCalls, title).toEqual(whole.toolCalls);
      for (const [index, call] of part.toolCalls.entries()) {
        expect(call.name, title).toBe(whole.toolCalls[index].name);
        if (!isUnknown(call.args)) expect(call.args, title).toEqual(whole.toolCalls[index].args);
      }
    }
  });

  test('line endings and a byte-order mark change nothing', () => {
    for (const { format, text, type } of streams) {
      expect(readBody(format, `\uFEFF${text.replace(/\r?\n/g, '\r\n')}`, type)).toEqual(readBody(format, text, type));
    }
  });
});
