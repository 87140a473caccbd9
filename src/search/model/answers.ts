import type * as fc from 'fast-check';
import type { ScriptedReply } from '../../doubles/script-steps.ts';
import type { ModelRequest } from '../../formats/index.ts';
import { memoized } from '../../util/memoized.ts';
import { argumentsFor } from '../args/tool-args.ts';

export const PLAIN_ANSWER = 'Done';

const valuesFitting = memoized((schema) => argumentsFor(JSON.parse(schema), 'the answer').valid);

/** The replies without calls of one run, each in the form that its request asks for. */
export class Answers {
  /** By schema and number. */
  readonly given = new Map<string, unknown>();
  private readonly earlier: ReadonlyMap<string, unknown>;
  private readonly random: fc.Random;
  private readonly text: string | undefined;

  /** Those that are in `earlier` are given again. A `text` of the user's answers every request that takes text. */
  constructor(earlier: ReadonlyMap<string, unknown>, random: fc.Random, text: string | undefined) {
    this.earlier = earlier;
    this.random = random;
    this.text = text;
  }

  /** `form` is the tool through which the request wants its answer, if it has one. */
  to({ outputSchema, tools }: ModelRequest, form: string | undefined): ScriptedReply {
    if (form !== undefined) {
      const args = this.fitting(tools.find(({ name }) => name === form)?.inputSchema ?? {});
      return { json: args };
    }
    if (outputSchema === undefined || this.text !== undefined) return { text: this.text ?? PLAIN_ANSWER };
    return { json: this.fitting(outputSchema) };
  }

  private fitting(schema: unknown): unknown {
    const text = JSON.stringify(schema);
    let nth = 0;
    while (this.given.has(`${nth} ${text}`)) nth++;
    const key = `${nth} ${text}`;
    this.given.set(key, this.earlier.get(key) ?? valuesFitting(text).generate(this.random, undefined).value);
    return this.given.get(key);
  }
}
