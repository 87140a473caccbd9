import { isCutShort } from '../collector/implied-gaps.ts';
import { CannotTellError, isCannotTell, UsageError } from '../errors/errors.ts';
import { excerpt, preview } from '../redact/preview.ts';
import { isStandardSchema } from '../trace/schema.ts';
import type { Trace } from '../trace/trace.ts';
import { isAsymmetric, isList, isRecord, isThenable, kindOf, readJson } from '../util/values.ts';
import { describeDifference } from './closest.ts';
import { compare, differences, isExact } from './compare.ts';
import { assertNoUndefined, isRegExp } from './pattern.ts';
import { validatorFor } from './valid-calls.ts';
import { assertNoGap, firstFew, type Verdict } from './verdict.ts';

/** How an answer compares with what was expected. */
interface Fit {
  pass: boolean;
  /** Ends "Expected the answer to". */
  wanted: string;
  details?: () => string[];
  /** Throws where the mismatch is one of form alone, which must not pass `.not`. */
  refuseNegation?: () => void;
}

/** Whether the run's final answer is some text, matches a RegExp or a JSON pattern, or fits a Standard Schema. */
export function checkAnswered(trace: Trace, expected: unknown): Verdict {
  const fitOf = fitterFor(expected);
  const text = answerOf(trace);
  const { pass, wanted, details, refuseNegation } = fitOf(text);
  return {
    pass,
    beforePassing: () => (pass ? undefined : refuseNegation?.()),
    explain: () => ({
      summary: `Expected the answer ${pass ? 'not ' : ''}to ${wanted}.`,
      details: [`The answer: ${preview(text, 400)}`, ...((!pass && details?.()) || [])],
      views: [{ trace }],
    }),
  };
}

function answerOf(trace: Trace): string {
  const cutShort = trace.gaps.find(isCutShort);
  if (cutShort) throw new CannotTellError(cutShort.reason);
  // Text that the agent returned is its answer. The last reply that was captured may not be the last that it got.
  if (typeof trace.output !== 'string') {
    assertNoGap(trace, 'calls');
    assertNoGap(trace, 'content');
  }
  if (trace.status !== 'completed') {
    throw new CannotTellError(`the run has no final answer, since it did not complete (${trace.status}).`);
  }
  if (trace.text !== null) return trace.text;
  throw new CannotTellError("no answer was captured. Return the answer's text from the agent, or check `run.output`.");
}

function fitterFor(expected: unknown): (text: string) => Fit {
  if (isStandardSchema(expected)) return (text) => fitSchema(expected, text);
  if (typeof expected === 'string') return (text) => fitText(expected, text);
  if (isRegExp(expected) || typeof expected === 'function') {
    return (text) => ({ pass: compare(expected, text) === true, wanted: `match ${preview(expected)}` });
  }
  if (isThenable(expected)) throw new UsageError('The expected answer is a promise. Did you forget `await`?');
  if (isRecord(expected) && isAsymmetric(expected) && !isExact(expected)) {
    // It does not say whether it is meant for the text or for the JSON, and a negated one would accept the other.
    throw new UsageError('An asymmetric matcher goes in a field of a JSON pattern. For text, use a RegExp.');
  }
  const hasFields = isList(expected) || (isRecord(expected) && kindOf(expected) === 'Object');
  if (!hasFields && typeof expected !== 'boolean' && !Number.isFinite(expected)) {
    throw new UsageError(
      `toHaveAnswered takes text, a RegExp, a JSON pattern or a Standard Schema, but received ${preview(expected)}.`,
    );
  }
  assertNoUndefined(expected, 'answer');
  return (text) => fitJson(expected, text);
}

function fitText(expected: string, text: string): Fit {
  const fit = { pass: text.trim() === expected.trim(), wanted: `be ${preview(expected, 200)}` };
  if (expected.trim() === '' || !text.includes(expected)) return fit;
  const advice = 'A string stands for the whole answer. To look for a part of it, use a RegExp.';
  return {
    ...fit,
    details: () => [advice],
    refuseNegation() {
      throw new UsageError(`The answer is not ${preview(expected)}, but contains it. ${advice}`);
    },
  };
}

function fitJson(expected: unknown, text: string): Fit {
  const wanted = `match ${preview(expected, 200)}`;
  const value = readJson(text);
  if (value === undefined) {
    return {
      pass: false,
      wanted,
      details: () => ['It is not JSON.'],
      refuseNegation() {
        throw new CannotTellError(`the answer is not JSON, so a JSON pattern says nothing of it: ${preview(text)}`);
      },
    };
  }
  const pass = compare(expected, value);
  if (typeof pass !== 'boolean') throw new CannotTellError(`a part of the answer was not kept (${pass.reason}).`);
  return {
    pass,
    wanted,
    details: () => firstFew(differences(expected, value, ['answer']), describeDifference),
    refuseNegation() {
      if (!mayBeJsonSchema(expected)) return;
      throw new UsageError('That looks like a JSON Schema, but is read as a pattern. Use a Standard Schema.');
    },
  };
}

const mayBeJsonSchema = (pattern: unknown): boolean =>
  isRecord(pattern) && ('$schema' in pattern || pattern.type === 'object' || pattern.type === 'array');

/** A schema may be one for JSON or one for text, and "42" is both. */
function fitSchema(schema: unknown, text: string): Fit {
  const validate = validatorFor(schema, 'the answer');
  const value = readJson(text);
  try {
    const problem = validate(value === undefined ? text : value);
    return {
      pass: problem === undefined || (value !== undefined && validate(text) === undefined),
      wanted: 'fit the schema',
      details: () => [`${value === undefined ? 'It is not JSON. As text' : 'As JSON'}: ${excerpt(problem!, 200)}`],
    };
  } catch (error) {
    throw isCannotTell(error) ? new UsageError('toHaveAnswered needs a schema that validates synchronously.') : error;
  }
}
