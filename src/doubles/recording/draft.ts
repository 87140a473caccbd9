import { basename } from 'node:path';
import { toTraceError } from '../../errors/errors.ts';
import { now } from '../../util/clock.ts';
import { RecordingWriter } from './file/writer.ts';
import { pathFor, shown } from './folder.ts';
import { isHttp, type Recorded, type RecordedRequest, RECORDING_VERSION } from './recording.ts';
import type { Slot } from './slot.ts';
import type { Credentials } from './variables/credentials.ts';
import { Templater, type TemplaterOptions } from './variables/templater.ts';
import type { Author } from './variables/visit.ts';

/** What is known of a request, besides what is saved. */
export interface Origins {
  /** Who answers it, unless it is a model or a recorded tool. */
  authors: WeakMap<RecordedRequest, Author>;
  /** The input of its turn, in stored form. */
  inputs: WeakMap<RecordedRequest, unknown>;
}

/** A recording in the making. Each turn of a conversation extends it. */
export class Draft {
  readonly #slot: Slot;
  readonly #credentials: Credentials;
  readonly #origins: Origins;
  readonly #templater: Templater;
  readonly #writer: RecordingWriter;
  readonly #added: Recorded[] = [];
  #placeholdersTold = 0;

  constructor(slot: Slot, exchanges: readonly Recorded[], options: TemplaterOptions, origins: Origins) {
    this.#slot = slot;
    this.#credentials = options.credentials;
    this.#origins = origins;
    this.#templater = new Templater(options);
    this.#templater.learnInput(slot.input);
    this.#templater.learn(slot.input);
    this.#learn(exchanges);
    this.#writer = new RecordingWriter({
      tracespecRecording: RECORDING_VERSION,
      recordedAt: new Date(now()).toISOString(),
      spec: slot.spec,
      test: this.#credentials.redact(slot.test),
      input: this.#templater.request(slot.input),
    });
    this.#add(exchanges);
  }

  /** Where it was last saved. */
  get path(): string | undefined {
    return this.#writer.path;
  }

  /** Takes all the exchanges so far. Gives false if what has been saved no longer holds, and a new draft is needed. */
  extend(exchanges: readonly Recorded[]): boolean {
    const isSaved = ({ response }: Recorded, at: number): boolean => exchanges[at]?.response === response;
    if (!this.#writer.isIntact || !this.#added.every(isSaved)) return false;
    const more = exchanges.slice(this.#added.length);
    this.#templater.refresh();
    this.#learn(more);
    if (this.#credentials.reachesBeforeMark()) return false;
    this.#add(more);
    return true;
  }

  /** Gives the file's path. */
  save(durationsMs: readonly number[]): string {
    const { recorded, placeholders } = this.#templater;
    const path = pathFor(this.#slot.folder, this.#slug(), { ...this.#slot, content: this.#writer.digest.slice(0, 6) });
    try {
      this.#writer.save(path, { durationsMs, variables: Object.keys(recorded).length > 0 ? recorded : undefined });
    } catch (error) {
      throw new Error(`The recording ${shown(path)} cannot be written: ${toTraceError(error).message}`, {
        cause: error,
      });
    }
    this.#credentials.mark();
    const fields = this.#credentials.redact([...placeholders].slice(this.#placeholdersTold));
    this.#placeholdersTold = placeholders.size;
    if (fields.length > 0) console.warn(placeholderWarning(path, fields));
    return path;
  }

  #authorOf(exchange: Recorded): Author {
    return isHttp(exchange) ? (this.#origins.authors.get(exchange.request) ?? 'model') : 'tool';
  }

  #learn(exchanges: readonly Recorded[]): void {
    let learned: unknown;
    for (const one of exchanges) {
      const input = this.#origins.inputs.get(one.request);
      if (input !== learned) this.#templater.learnInput(input);
      learned = input;
      this.#templater.learn(one.request, one.response, this.#authorOf(one));
    }
  }

  #add(exchanges: readonly Recorded[]): void {
    for (const exchange of exchanges) {
      const request = this.#templater.request(exchange.request);
      const response = this.#templater.response(exchange.response, this.#authorOf(exchange));
      const earlierTry = isHttp(exchange) ? this.#credentials.redact(exchange.earlierTry) : undefined;
      this.#writer.add({ ...exchange, request, earlierTry, response } as Recorded);
      this.#added.push(exchange);
    }
  }

  /** Nothing of the input, which may be personal. A test's title may quote its input, so that is left out too. */
  #slug(): string {
    const { name, spec, trial } = this.#slot;
    const subject = name === undefined ? basename(spec ?? '').split('.')[0]! : this.#credentials.redact(name);
    const words = subject.toLowerCase().match(/[a-z\d]+/g) ?? ['run'];
    return words.join('-').slice(0, 40).replace(/-$/, '') + (trial > 1 ? `.trial-${trial}` : '');
  }
}

function placeholderWarning(path: string, keys: readonly string[]): string {
  const fields = keys.slice(0, 5).map((key) => JSON.stringify(key));
  return (
    `tracespec left a credential out of ${shown(path)}, in the field ${fields.join(', ')} of a reply or a recorded ` +
    'result. No request before it holds that value, so a replay gives the agent "[redacted]" in its place. If it is no ' +
    'credential, add it or its field to `recording.keep`, and record again.'
  );
}
