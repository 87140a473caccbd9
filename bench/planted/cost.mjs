import { once } from 'node:events';
import { createServer } from 'node:http';
import * as fc from 'fast-check';
import OpenAI from 'openai';
import { harness } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { compare } from '../measure.mjs';
import { connection, loop } from './loop.mjs';
import { modelBugs, shop } from './model-bugs.mjs';

const RUNS = 200;
const input = 'Help me with my order';
const [{ rules, settings }] = modelBugs;
const mended = (tools, openai) => loop(input, tools, { ...settings(false), openai });

function search(openai, check) {
  const agent = harness((_, context) => mended(context.tools, openai), { tools: shop, rules });
  return checkAgent(agent, { input, script: modelScripts(shop), runs: RUNS, seed: 1 }, check);
}

function replyWith(calls) {
  const asked = calls.map(({ id, name, args, rawArgs }) => ({
    id,
    type: 'function',
    function: { name, arguments: rawArgs ?? JSON.stringify(args) },
  }));
  return {
    choices: [{ message: { role: 'assistant', content: asked.length > 0 ? null : 'Done', tool_calls: asked } }],
  };
}

/** The bare property gets the very replies that the search plays, ready made, and checks nothing. */
export async function compareCost() {
  const nodeFetch = fetch;
  const played = [];
  await search(new OpenAI(connection), ({ modelCalls, toolCalls }) => {
    played.push(modelCalls.map(({ step }) => replyWith(toolCalls.filter((call) => call.step === step))));
    return true;
  });

  let replies;
  const bare = (openai) => () => {
    const scripts = played.values();
    const property = fc.asyncProperty(fc.nat(), async () => {
      replies = scripts.next().value.values();
      await mended(shop, openai).catch((error) => {
        if (error.message !== 'Too many steps') throw error;
      });
    });
    return fc.assert(property, { numRuns: RUNS });
  };
  const server = createServer((request, response) => {
    request.resume();
    response.setHeader('content-type', 'application/json').end(JSON.stringify(replies.next().value));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  // A client keeps the fetch that it was made with: Node's own before the first run, and tracespec's after it.
  const unedited = new OpenAI({
    ...connection,
    baseURL: `http://127.0.0.1:${server.address().port}/v1`,
    fetch: nodeFetch,
  });
  await compare({
    work: "One attempt of checkAgent, through Node's fetch",
    ours: () => search(unedited),
    peers: { 'bare property with a server on loopback': bare(unedited) },
    per: RUNS,
    goal: { within: 2 },
  });
  const tapped = new OpenAI(connection);
  const stubbed = new OpenAI({ ...connection, fetch: async () => Response.json(replies.next().value) });
  await compare({
    work: "One attempt of checkAgent, without Node's fetch",
    ours: () => search(tapped),
    peers: { 'bare property with a stubbed fetch': bare(stubbed) },
    per: RUNS,
    goal: { within: 2 },
  });
  server.closeAllConnections();
}
