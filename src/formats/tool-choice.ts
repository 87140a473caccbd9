import { textOf } from './fields.ts';
import type { ModelRequest, OfferedTool } from './format.ts';

/** A request's `requiredTools`, from whether it demands a call, and the names to which it limits the choice. */
export function requiredTools(
  tools: readonly OfferedTool[],
  demandsCall: boolean,
  ...choice: unknown[]
): string[] | undefined {
  const named = choice.flatMap((name) => textOf(name) ?? []);
  if (!demandsCall) return undefined;
  return named.length > 0 ? named : tools.map(({ name }) => name);
}

/** Whether the model is offered tools to work with. A lone tool that it must call is a form for structured output. */
export function offersTools({ tools, hasUnlistedTools, requiredTools: required }: ModelRequest): boolean {
  return hasUnlistedTools || tools.length > (required?.length ? 1 : 0);
}
