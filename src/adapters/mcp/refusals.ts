// Tells a call that the server refused from one whose tool ran and failed.
import { validatorFor } from '../../check/valid-calls.ts';
import { isRecord } from '../../util/values.ts';
import type { OfferedTool } from '../ai-sdk/protocol.ts';
import type { ToolCallHandle } from '../api/index.ts';

/** The tools that a client has listed, by name. */
export type Listing = Map<string, OfferedTool>;

/** The protocol's code for an unknown tool or bad arguments. */
const INVALID_PARAMS = -32_602;

/** Sends a request for a call, and ends the call as invalid if the answer shows it to be. */
export async function sendChecked(
  call: ToolCallHandle,
  listing: Listing | undefined,
  send: () => unknown,
): Promise<unknown> {
  try {
    const answer = await send();
    if (isRecord(answer) && answer.isError && listing) noteRefusal(call, listing, answer);
    return answer;
  } catch (error) {
    const hasCode = isRecord(error) && error.code === INVALID_PARAMS;
    if (hasCode && (!listing?.has(call.name) || breaksSchema(listing, call.name, call.args))) call.invalid({ error });
    throw error;
  }
}

/** An error result is an invalid call only where the server's own list shows that it is one. */
function noteRefusal(call: ToolCallHandle, listing: Listing, result: Record<string, unknown>): void {
  const text = String((result.content as { text?: unknown }[] | undefined)?.[0]?.text);
  // A v1 server sends its protocol errors as results, with the code in their text.
  const hasCode = text.startsWith(`MCP error ${INVALID_PARAMS}:`);
  if (!(listing.has(call.name) ? breaksSchema(listing, call.name, call.args) : hasCode)) return;
  // A lenient server may have run the tool all the same, unless it says that it did not, as a v2 server does.
  const wasRefused = hasCode || text.startsWith('Input validation error:');
  call.invalid({ error: text, result, executed: wasRefused ? false : null });
}

/** The server's code alone is not enough: it also stands for a bad result, after the tool has run. */
function breaksSchema(listing: Listing, name: string, args: unknown): boolean {
  const schema = listing.get(name)?.inputSchema;
  try {
    return schema !== undefined && validatorFor(schema, name)(args) !== undefined;
  } catch {
    // A schema that cannot be used shows nothing, so the call stays an error.
    return false;
  }
}
