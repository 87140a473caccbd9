import type * as fc from 'fast-check';
import { assertText, FAILURE_KINDS, type Fault, FAULT_KINDS, type FaultKind } from '../../doubles/faults.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { isList } from '../../util/values.ts';
import { readTools, type Tools } from '../calls/read-tools.ts';
import { withGuidance } from '../source.ts';
import { burstsIn, type Effect, planOf } from './bursts.ts';

/** Which faults a plan may hold. */
export interface FaultPlanOptions {
  /** Defaults to `inject` where there are `texts`, and else to all the others. */
  kinds?: readonly FaultKind[];
  /** What `inject` may add to a result. */
  texts?: readonly string[];
  /** In one plan. Defaults to 4. */
  maxFaults?: number;
  /** The last call of a tool that may be hit. With it, no fault hits `every` call. */
  maxCall?: number;
}

/** Lists of faults for the `faults` option: any kind, at any call of these tools. */
export function faultPlans(tools: Tools, options: FaultPlanOptions = {}): fc.Arbitrary<readonly Fault[]> {
  assertOptions(options, ['kinds', 'texts', 'maxFaults', 'maxCall'], 'faultPlans');
  const { texts, kinds = texts ? (['inject'] as const) : FAILURE_KINDS, maxFaults = 4, maxCall } = options;
  if (!isList(kinds) || kinds.length === 0) {
    throw new UsageError(`kinds must be a list of at least one fault kind, but is ${preview(kinds)}.`);
  }
  for (const kind of kinds) assertOneOf(kind, FAULT_KINDS, "A fault's kind");
  if (kinds.includes('inject') ? !isList(texts) || texts.length === 0 : texts !== undefined) {
    throw new UsageError(`The kind "inject" and a list of texts go together, but texts is ${preview(texts)}.`);
  }
  for (const text of texts ?? []) assertText(text, 'Each of texts');
  assertInteger(maxFaults, 'maxFaults', 1);
  if (maxCall !== undefined) assertInteger(maxCall, 'maxCall', 1);

  const effects = kinds.flatMap((kind): Effect[] =>
    kind === 'inject' ? texts!.map((text) => ({ kind, text })) : [{ kind }],
  );
  const scope = { tools: [...readTools(tools, 'faultPlans').keys()], effects, maxFaults, maxCall };
  const plans = burstsIn(scope).map((bursts): readonly Fault[] =>
    planOf(bursts, scope).map((fault) => ({ ...fault, optional: true })),
  );
  return withGuidance(plans, { faults: scope });
}
