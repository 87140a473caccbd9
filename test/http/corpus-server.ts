import { readCorpusJson } from '../support/corpus.ts';
import { startProvider } from '../support/provider.ts';

export const corpusFiles = (folder) =>
  Object.keys(readCorpusJson('expected.json')).filter((file) => file.startsWith(folder));

/** A provider that gives a file's recorded responses, and an agent that makes its recorded requests. */
export async function serveInteractions(file, send?) {
  const { interactions } = readCorpusJson(file);
  const provider = await startProvider(
    interactions.map(({ response }) => ({ ...response, body: response.text ?? JSON.stringify(response.json) })),
  );
  const agent = async () => {
    for (const { request } of interactions) {
      const { pathname, search } = new URL(request.url);
      const body = request.method === 'POST' ? JSON.stringify(request.json) : undefined;
      const headers = { 'content-type': 'application/json' };
      await (await (send ?? fetch)(provider.url + pathname + search, { method: request.method, headers, body })).text();
    }
  };
  return Object.assign(provider, { agent });
}
