import { readFileSync } from 'node:fs';
import { builtInFormats } from '../../src/formats/index.ts';
import { formatFor } from '../support/formats.ts';
import { corpusPath, expectations, readCorpusJson } from '../support/corpus.ts';

export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

/** Every model reply in the corpus, with what is expected of it. */
export function corpusBodies() {
  return expectations(/^(http|provider-bodies)\//).flatMap(([file, { runs }]) => {
    const bodies = file.includes('http/') ? exchanges(file, runs[0].calls) : bareBodies(file, runs[0].calls);
    return bodies.map((body, index) => ({ ...body, title: `${file} #${index + 1}` }));
  });
}

function exchanges(file, calls) {
  const { interactions } = readCorpusJson(file);
  return calls
    .filter((call) => call.api)
    .map((call) => {
      const { request, response } = interactions[call.interaction];
      const url = new URL(request.url);
      const text = response.text ?? JSON.stringify(response.json);
      return { call, url, request, text, format: formatFor(request.method, url.pathname), type: response.contentType };
    });
}

function bareBodies(file, calls) {
  const format = builtInFormats.find(({ name }) => name === calls[0].api);
  const text = readFileSync(corpusPath(file), 'utf8');
  const type = file.endsWith('.json') ? 'application/json' : 'text/event-stream';
  if (!file.endsWith('.chunks.txt')) return [{ call: calls[0], format, text, type }];

  const streams = [];
  for (const event of text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))) {
    if (streams.length === 0 || ['message_start', 'response.created'].includes(event.type)) streams.push([]);
    streams.at(-1).push(event);
  }
  return calls.map((call, index) => ({ call, format, text: sse(streams[index]), type }));
}
