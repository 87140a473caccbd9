// When a new SDK adds a name, read it in the format, or list it as harmless once its documentation shows that it is.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as anthropic from '../../src/formats/anthropic/read.ts';
import { USAGE as anthropicUsage } from '../../src/formats/anthropic/usage.ts';
import * as gemini from '../../src/formats/gemini/reply.ts';
import * as chat from '../../src/formats/openai-chat/read.ts';
import { ITEMS } from '../../src/formats/openai-responses/items.ts';
import * as responses from '../../src/formats/openai-responses/read.ts';
import { USAGE as openaiUsage } from '../../src/formats/openai.ts';

/** The declarations of one file of an installed SDK. */
function typesIn(file) {
  const source = readFileSync(new URL(`../../node_modules/${file}`, import.meta.url), 'utf8');
  const text = source.replace(/\/\*\*[^]*?\*\//g, '');
  const alias = (name) => new RegExp(`type ${name} = ([^;]*);`).exec(text)?.[1];
  function body(name) {
    const [outer, inner = outer] = name.split('.').slice(-2);
    const from = outer === inner ? 0 : text.indexOf(`namespace ${outer} {`);
    const declared = new RegExp(`^( *)(?:export )?(?:declare )?(?:interface|class|enum) ${inner}[ <][^]*?^\\1}`, 'm');
    return declared.exec(text.slice(from))?.[0];
  }
  const literals = (type) => [...type.matchAll(/['"]([\w.]+)['"]/g)].map(([, literal]) => literal);
  const fields = (name) => [...body(name)!.matchAll(/^ +(\w+)\??: ([^;]*);/gm)].map(([, key, type]) => [key, type]);
  // A field of an inline object is indented further than the declaration's own.
  const valuesOf = (name, field) => {
    const declared = body(name)!;
    const indent = /^ */.exec(declared)![0];
    const own = new RegExp(`^${indent} {4}${field}\\??: ([^;]*);`, 'm').exec(declared);
    return own ? literals(own[1]) : valuesOf(/ extends (\w+)/.exec(declared)![1], field);
  };
  const pathsOf = (name) =>
    fields(name).flatMap(([key, type]) => {
      const inner = /^[A-Z][\w.]+(?=( \| null)?$)/.exec(type)?.[0];
      const isObject = inner && body(inner) && !body(inner)!.includes('enum ');
      return isObject ? pathsOf(inner).map((path) => `${key}.${path}`) : [key];
    });
  return {
    values: (name) => literals(alias(name) ?? body(name)),
    valuesOf,
    keys: (name) => fields(name).map(([key]) => key),
    kinds: (union) =>
      alias(union)!
        .split(' | ')
        .flatMap((member) => valuesOf(member, 'type')),
    pathsOf,
  };
}

const completions = typesIn('openai/resources/chat/completions/completions.d.ts');
const stable = typesIn('openai/resources/responses/responses.d.ts');
const beta = typesIn('openai/resources/beta/responses/responses.d.ts');
const messages = typesIn('@anthropic-ai/sdk/resources/beta/messages/messages.d.ts');
const genai = typesIn('@google/genai/dist/genai.d.ts');

const orParent = (known) => ({ has: (path) => known.has(path) || known.has(path.split('.')[0]) });
/** It has no published price, so a count above zero makes the cost a lower bound. */
const UNPRICED = ['input_tokens_details.cache_write_tokens_details.ttl_12h_tokens'];

test.each([
  [
    'chat message fields',
    chat.MESSAGE_FIELDS,
    [...completions.keys('ChatCompletionMessage'), ...completions.keys('Delta')],
  ],
  ['chat finish reasons', chat.FINISH_REASONS, completions.valuesOf('ChatCompletion.Choice', 'finish_reason')],
  ['chat usage', openaiUsage, typesIn('openai/resources/completions.d.ts').pathsOf('CompletionUsage')],
  ['Responses items', ITEMS, [...stable.kinds('ResponseOutputItem'), ...beta.kinds('BetaResponseOutputItem')]],
  [
    'Responses endings',
    responses.FINISH_REASONS,
    [...stable.values('ResponseStatus'), ...stable.values('IncompleteDetails')],
  ],
  ['Responses usage', openaiUsage, stable.pathsOf('ResponseUsage')],
  ['Anthropic blocks', anthropic.BLOCKS, messages.kinds('BetaContentBlock')],
  ['Anthropic stop reasons', anthropic.FINISH_REASONS, messages.values('BetaStopReason')],
  ['Anthropic usage', orParent(anthropicUsage), messages.pathsOf('BetaUsage')],
  ['Gemini parts', gemini.PART_FIELDS, genai.keys('Part')],
  ['Gemini candidates', gemini.CANDIDATE_FIELDS, genai.keys('Candidate')],
  ['Gemini finish reasons', gemini.FINISH_REASONS, genai.values('FinishReason')],
  ['Gemini usage', gemini.USAGE, genai.pathsOf('GenerateContentResponseUsageMetadata')],
])('the installed SDK has no %s that the format does not know', (_, known, names) => {
  expect(names.length).toBeGreaterThan(3);
  expect(names.filter((name) => !known.has(name) && !UNPRICED.includes(name))).toEqual([]);
});
