// A search that found nothing passes only if it gave the agent the chance to fail.
import type { Rule } from '../check/rules/rule.ts';
import { isRecord } from '../util/values.ts';
import { matchesName } from './calls/patterns.ts';
import type { Coverage } from './coverage.ts';
import { isBan } from './executed-calls.ts';
import type { CheckOptions } from './options.ts';
import { isArbitrary, type Target } from './source.ts';

const isTriggeredBy = (rule: Rule, tool: string): boolean => matchesName(rule['~rule'].trigger, tool);

/** Why a search that found nothing must not pass. */
export function whyInconclusive(seen: Coverage, options: CheckOptions, target: Target): string | undefined {
  const idle = whyNothingWasTested(seen, options, target);
  if (idle) return `the search exercised nothing: ${idle}.`;
  const { rule, unreadKey } = seen.rules.find((coverage) => coverage.unreadKey) ?? {};
  return rule && unreadKey && `no call had the ${unreadKey.label} that the rule "${rule.description}" goes by.`;
}

function whyNothingWasTested(
  seen: Coverage,
  { script, faults, stubs }: CheckOptions,
  { rules, check }: Target,
): string | undefined {
  const called = [...seen.tools].filter(([, calls]) => calls > 0).map(([name]) => name);
  const isScripted = isArbitrary(script);
  if (isScripted && seen.modelRequests === 0) return 'the agent sent no request that a script could answer';
  if (called.length === 0 && (isScripted || seen.tools.size > 0 || seen.modelRequests === 0))
    return 'no tool was called';
  // A model may be given a forbidden tool alone, to see it refused.
  const areAllBanned = called.length === 1 || called.every((tool) => rules.some((rule) => isTriggeredBy(rule, tool)));
  if (isScripted && !seen.mayHaveRunTool && !areAllBanned) {
    return 'no wrapped tool ever ran. Have the agent call those in its context, or give `values` that get past its guards';
  }
  if ((isArbitrary(faults) || faults?.length) && seen.faults.size === 0) {
    return 'no fault fired, since the agent made none of the calls that they were for';
  }
  const areStubsDrawn = isArbitrary(stubs) || (isRecord(stubs) && Object.values(stubs).some(isArbitrary));
  if (areStubsDrawn && seen.stubbedCalls === 0) return 'no call reached a stub';

  // A check may be what the search is for. A ban holds by itself unless a model is there to defy it.
  const isForRules = !check && rules.some((rule) => isScripted || !isBan(rule));
  const isReached = rules.some((rule) => called.some((tool) => isTriggeredBy(rule, tool)));
  return isForRules && !isReached ? 'no tool that a rule is about was called' : undefined;
}
