// A search that found nothing passes only if it gave the agent the chance to fail.
import type { Rule } from '../check/rules/rule.ts';
import { isRecord } from '../util/values.ts';
import { matchesName } from './calls/patterns.ts';
import type { CaseRun } from './case-runner.ts';
import type { Coverage } from './coverage.ts';
import { isBan } from './executed-calls.ts';
import type { CheckOptions } from './options.ts';
import { isArbitrary, type Target } from './source.ts';

const NO_REQUEST = 'the agent sent no request that a script could answer';

const isTriggeredBy = (rule: Rule, tool: string): boolean => matchesName(rule['~rule'].trigger, tool);

/** Why a search that found nothing must not pass. */
export function whyInconclusive(seen: Coverage, options: CheckOptions, target: Target): string | undefined {
  const idle = whyNothingWasTested(seen, options, target);
  if (idle) return `the search exercised nothing: ${idle}.`;
  const { rule, unreadKey } = seen.rules.find((coverage) => coverage.unreadKey) ?? {};
  return rule && unreadKey && `no call had the ${unreadKey.label} that the rule "${rule.description}" goes by.`;
}

/**
 * Why a search must stop at once: it has captured nothing, so its agent may be at work where no script or stub holds.
 * An agent may turn a drawn input down, so with those the attempt must show some sign of work.
 */
export function whyUnseen(
  { trace, hasSentRequest }: CaseRun,
  seen: Coverage,
  { input, script }: CheckOptions,
): string | undefined {
  if (seen.attempts === 0 || seen.modelRequests > 0 || [...seen.tools.values()].some((calls) => calls > 0))
    return undefined;
  // An agent may report its totals and nothing else.
  if (trace.metrics.costUsd || trace.metrics.inputTokens) return undefined;
  if (isArbitrary(input) && !hasSentRequest && trace.gaps.length === 0) return undefined;
  const what = isArbitrary(script) ? NO_REQUEST : 'no tool was called';
  return `the search exercised nothing: ${what}. It was stopped at once, since the agent may be working in another process.`;
}

function whyNothingWasTested(
  seen: Coverage,
  { script, faults, stubs }: CheckOptions,
  { rules, check }: Target,
): string | undefined {
  const called = [...seen.tools].filter(([, calls]) => calls > 0).map(([name]) => name);
  const isScripted = isArbitrary(script);
  if (isScripted && seen.modelRequests === 0) return NO_REQUEST;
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
