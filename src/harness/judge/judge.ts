import { assertNoGap, type Explanation, firstFew, type Verdict } from '../../check/verdict.ts';
import { assertPrices, type Prices } from '../../collector/prices.ts';
import { assertRecording, type RecordingOption } from '../../doubles/recording/index.ts';
import { CannotTellError, isCannotTell, toTraceError, UsageError } from '../../errors/errors.ts';
import { assertFunction, assertOptions } from '../../errors/options.ts';
import { assertEndpointOptions, ENDPOINT_OPTIONS, type EndpointOptions } from '../../formats/endpoint-options.ts';
import { excerpt, preview } from '../../redact/preview.ts';
import type { Trace } from '../../trace/trace.ts';
import { sideRun } from '../side-run.ts';
import { questionFor, readAnswer } from './prompt.ts';

/** Asks a model of your choice, and gives the text of its answer. */
export type Judge = (prompt: string) => string | null | undefined | PromiseLike<string | null | undefined>;

/** Options of `toSatisfyJudge`. */
export interface JudgeOptions extends EndpointOptions {
  judge: Judge;
  /** Where the judge's model traffic is recorded and replayed from. */
  recording?: RecordingOption | undefined;
  /** For a judge's model that the bundled table lacks. */
  prices?: Prices | undefined;
}

/** Whether the judge finds that the run meets the rubric. */
export async function checkWithJudge(
  trace: Trace,
  rubric: unknown,
  options: JudgeOptions | undefined,
): Promise<Verdict> {
  assertRubric(rubric);
  assertJudgeOptions(options);
  assertNoGap(trace, 'calls');
  assertNoGap(trace, 'content');

  const { prompt, label } = questionFor(trace, rubric);
  const answer = await ask(prompt, trace, options);
  const { verdict, reasons } = readAnswer(answer, label);
  const quoted = firstFew(reasons, (line) => excerpt(line, 400), 12).map((line) => `  ${line}`);
  if (verdict !== 'PASS' && verdict !== 'FAIL') {
    const why = verdict ? 'is unsure' : `did not end with one clear line, "${label}: PASS" or "${label}: FAIL"`;
    throw new CannotTellError(
      [`the judge ${why}. It said${quoted.length > 0 ? ':' : ' nothing more.'}`, ...quoted].join('\n'),
    );
  }

  const pass = verdict === 'PASS';
  const explain = (): Explanation => ({
    summary: `Expected the run ${pass ? 'not ' : ''}to satisfy the judge, but it ${pass ? 'does' : 'does not'}.`,
    details: [`Rubric: ${preview(rubric, 400)}`, ...(quoted.length > 0 ? ['The judge said:', ...quoted] : [])],
    views: [{ trace }],
  });
  return { pass, explain };
}

export function assertRubric(rubric: unknown): asserts rubric is string {
  if (typeof rubric === 'string' && rubric.trim()) return;
  throw new UsageError(`The rubric must be text that says what a good run is like, but is ${preview(rubric)}.`);
}

export function assertJudgeOptions(
  options: JudgeOptions | undefined,
  owner = 'toSatisfyJudge',
): asserts options is JudgeOptions {
  assertOptions(options, ['judge', ...MODEL_OPTIONS], owner);
  assertFunction(options?.judge, 'judge');
  assertModelOptions(options);
}

/** The options of a model that is not the agent's. */
export const MODEL_OPTIONS = ['recording', 'prices', ...ENDPOINT_OPTIONS];

export function assertModelOptions(options: Omit<JudgeOptions, 'judge'> | undefined): void {
  if (options?.recording !== undefined) assertRecording(options.recording);
  assertEndpointOptions(options ?? {});
  if (options?.prices !== undefined) assertPrices(options.prices);
}

async function ask(prompt: string, judged: Trace, { judge, recording, ...options }: JudgeOptions): Promise<string> {
  // Two trials that did the same are still judged apart, as they would be live.
  const { trial } = judged.metadata;
  const settings = {
    input: { judge: prompt },
    recording,
    ...options,
    trial: typeof trial === 'number' && trial > 1 ? trial : 1,
  };
  const { output } = await sideRun(() => judge(prompt), settings).catch((error: unknown) => {
    // Thrown as it is, the judge's failure would count against the agent inside a trial.
    throw new CannotTellError(`the judge failed: ${isCannotTell(error) ? error.reason : toTraceError(error).message}`);
  });
  if (output == null || typeof output === 'string') return output ?? '';
  throw new UsageError(`judge must give the text of the model's answer, but gave ${preview(output)}.`);
}
