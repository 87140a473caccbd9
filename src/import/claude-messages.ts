import { contentText } from '../formats/content.ts';
import { assertFields, type Fields, fieldsOf, listOf, numberOf, sumOf, textOf } from '../formats/fields.ts';
import { anthropic, type ModelReply, replyEvents, resultEvent } from '../formats/index.ts';
import type { PartialUsage, RequestedCall, ToolEndEvent, TraceEvent } from '../trace/events.ts';
import { isList } from '../util/values.ts';
import { timeOf } from './time.ts';

/** A model's reply, whose blocks come in messages of their own. */
interface Draft {
  reply: ModelReply;
  callIds: Set<unknown>;
  parentId: string | null;
  at: number | undefined;
}

const SUBAGENT_TOOLS = new Set(['Agent', 'Task']);
/** What Claude Code writes in the user's name. */
const NOT_THE_USER = /^(<(command-|local-command-|bash-|ide_|system-reminder|task-notification)|\[Request interrupted)/;
const REJECTED = "The user doesn't want to proceed with this tool use";
const INVALID = /^<tool_use_error>(InputValidationError|Error: No such tool available)/;

export const UNDERCOUNTED =
  'Claude Code logged replies before their output tokens were counted, and no `result` message gives the totals.';

/**
 * Turns Claude Agent SDK messages, or the lines of a Claude Code session, into events. A tool can finish before the
 * reply that asked for it has, so events are held back until that reply is known to be whole. Call `end` last.
 */
export class ClaudeMessages {
  private readonly emit: (event: TraceEvent) => void;
  private held: (TraceEvent | Draft)[] = [];
  /** The reply under way, by the call whose sub-agent gives it. */
  private readonly drafts = new Map<string | null, Draft>();
  private readonly subagents = new Map<string, { name: string | null; isSeen: boolean; isOpen: boolean }>();
  /** Ids of `subagents`, latest last. Those that have ended are dropped when they come to the top. */
  private readonly begun: string[] = [];
  private readonly unseen = new Set<string>();
  private readonly seen = new Set<string>();
  private hasTotals = false;
  /** Whether a reply since the latest totals was logged before its end. */
  private isUndercounted = false;
  private durationMs = 0;

  constructor(emit: (event: TraceEvent) => void) {
    this.emit = emit;
  }

  /** `now` is the time of a message that states none. Kinds of message that hold no calls or spend are ignored. */
  read(given: unknown, now?: number): void {
    const line = assertFields(given, 'the message');
    const at = timeOf(line.timestamp) ?? now;
    const progress = fieldsOf(line.data);
    if (line.type === 'progress' && progress.type === 'agent_progress') {
      return this.read({ ...fieldsOf(progress.message), parent_tool_use_id: line.parentToolUseID }, at);
    }
    // A resumed session repeats earlier lines.
    const uuid = textOf(line.uuid);
    if (uuid && this.seen.has(uuid)) return;
    if (uuid) this.seen.add(uuid);

    if (line.type === 'assistant') this.readAssistant(line, at);
    else if (line.type === 'user') this.readUser(line, at);
    else if (line.type === 'attachment') this.readAttachment(line, at);
    else if (line.type === 'result') this.readResult(line, at);
    else if (line.subtype === 'init') this.offer(listOf(line.tools).flatMap((name) => textOf(name) ?? []));
    this.release();
  }

  end(): void {
    for (const parentId of this.drafts.keys()) this.close(parentId);
    this.release();
    if (this.isUndercounted) this.emit({ type: 'gap', missing: 'usage', reason: UNDERCOUNTED });
    for (const id of this.unseen) {
      if (this.subagents.get(id)?.isSeen) continue;
      const reason = 'a sub-agent ran whose messages are not here. Claude Code keeps them in a file of their own.';
      this.emit({ type: 'gap', missing: 'calls', reason });
      if (!this.hasTotals) this.emit({ type: 'gap', missing: 'usage', reason });
    }
  }

  private readAssistant(line: Fields, at: number | undefined): void {
    const part = anthropic.readReply(assertFields(line.message, '`message`'));
    const parentId = this.parentOf(line);
    // Claude Code's own notices, such as an API error, take the shape of a reply.
    if (part.model === '<synthetic>') {
      if (line.error ?? line.isApiErrorMessage) this.held.push({ type: 'model-error', message: part.text, at });
      return;
    }
    for (const call of part.toolCalls) this.noteSubagent(call);

    const draft = this.drafts.get(parentId);
    if (!draft || part.id === null || draft.reply.id !== part.id) {
      this.close(parentId);
      const next = { reply: part, callIds: new Set(part.toolCalls.map(({ id }) => id)), parentId, at };
      this.drafts.set(parentId, next);
      this.held.push(next);
      return;
    }
    const { text, toolCalls, results } = draft.reply;
    for (const call of part.toolCalls) if (!call.id || !draft.callIds.has(call.id)) toolCalls.push(call);
    for (const { id } of part.toolCalls) draft.callIds.add(id);
    for (const result of part.results) results.push(result);
    // Each line has the whole reply's stop reason, but only some of its blocks.
    const [unread, gaps] = [[...draft.reply.unread, ...part.unread], toolCalls.length > 0 ? [] : part.gaps];
    draft.reply = { ...part, text: text + part.text, toolCalls, results, unread, gaps };
  }

  private readUser(line: Fields, at: number | undefined): void {
    const parentId = this.parentOf(line);
    const { content } = assertFields(line.message, '`message`');
    for (const entry of anthropic.readConversation([{ role: 'user', content }])) {
      if (entry.role === 'tool') {
        this.held.push(toolEnding(entry, at));
        if (entry.id) this.endSubagent(entry.id, entry.isError ? 0 : fieldsOf(line.toolUseResult).totalToolUseCount);
      } else if (parentId === null && !line.isMeta && !line.isSynthetic && !line.isCompactSummary) {
        this.addUserText(content, at);
      }
    }
  }

  /** What the user types while the agent works is logged as an attachment, as are messages of other origins. */
  private readAttachment(line: Fields, at: number | undefined): void {
    const { type, prompt, commandMode = 'prompt', origin, isMeta } = fieldsOf(line.attachment);
    const isUsers = commandMode === 'prompt' && !isMeta && (fieldsOf(origin).kind ?? 'human') === 'human';
    if (type === 'queued_command' && isUsers && !line.isSidechain) this.addUserText(prompt, at);
  }

  /** Claude Code puts its own blocks in the same message as the user's. */
  private addUserText(content: unknown, at: number | undefined): void {
    const blocks = isList(content) ? content : [content];
    const own = blocks.filter((block) => !NOT_THE_USER.test(contentText([block])));
    if (own.length > 0) this.held.push({ type: 'message', role: 'user', text: contentText(own), at });
  }

  /** Its spend is a running total over the session, sub-agents included. */
  private readResult(line: Fields, at: number | undefined): void {
    for (const parentId of this.drafts.keys()) this.close(parentId);
    for (const denial of listOf(line.permission_denials)) {
      const id = textOf(fieldsOf(denial).tool_use_id);
      this.held.push({ type: 'tool-end', witness: 'framework', id, status: 'denied', executed: false, at });
    }
    const { usage, costUsd } = totalsOf(line);
    const failure = listOf(line.errors).join('; ') || textOf(line.result) || textOf(line.subtype);
    this.hasTotals ||= usage !== undefined;
    this.isUndercounted &&= usage === undefined;
    this.durationMs += numberOf(line.duration_ms) ?? NaN;
    this.held.push({
      type: 'run-end',
      output: line.structured_output ?? line.result,
      error: line.is_error ? failure : null,
      usage,
      costUsd,
      durationMs: numberOf(this.durationMs) ?? undefined,
      at,
    });
  }

  /** Older session files mark a sub-agent's lines, but not with its call. */
  private parentOf(line: Fields): string | null {
    while (this.subagents.get(this.begun.at(-1)!)?.isOpen === false) this.begun.pop();
    const parentId = textOf(line.parent_tool_use_id) ?? (line.isSidechain ? this.begun.at(-1) : null) ?? null;
    const subagent = parentId === null ? undefined : this.subagents.get(parentId);
    if (subagent && line.type === 'assistant') subagent.isSeen = true;
    return parentId;
  }

  private noteSubagent({ id, name, args }: RequestedCall): void {
    if (!id || !SUBAGENT_TOOLS.has(name)) return;
    this.subagents.set(id, { name: textOf(fieldsOf(args).subagent_type), isSeen: false, isOpen: true });
    this.begun.push(id);
  }

  private endSubagent(id: string, callCount: unknown): void {
    const subagent = this.subagents.get(id);
    if (!subagent) return;
    subagent.isOpen = false;
    this.close(id);
    if (callCount !== 0) this.unseen.add(id);
  }

  private offer(names: string[]): void {
    this.held.push({ type: 'tools', tools: names.map((name) => ({ name })) });
  }

  private close(parentId: string | null): void {
    this.isUndercounted ||= this.drafts.get(parentId)?.reply.finishReason === null;
    this.drafts.delete(parentId);
  }

  private release(): void {
    const [first] = this.held;
    const isOpen = (item: TraceEvent | Draft): boolean => 'reply' in item && this.drafts.get(item.parentId) === item;
    if (!first || isOpen(first)) return;
    const open = this.held.findIndex(isOpen);
    for (const item of this.held.splice(0, open < 0 ? Infinity : open)) {
      for (const event of 'reply' in item ? this.eventsOf(item) : [item]) this.emit(event);
    }
  }

  private eventsOf({ reply, parentId, at }: Draft): TraceEvent[] {
    // The list of tools at the start leaves out those of sub-agents, and some go by other names.
    const request = { model: null, hasUnlistedTools: true };
    const agent = parentId === null ? null : this.subagents.get(parentId)?.name;
    return replyEvents(reply, { request, provider: 'anthropic', parentId, agent, at });
  }
}

/** How a call ended, by the result that Claude Code gave the model. */
export function toolEnding(entry: Parameters<typeof resultEvent>[0], at?: number): ToolEndEvent {
  const error = entry.isError ? contentText(entry.result) : '';
  const event = resultEvent(entry, at);
  if (INVALID.test(error)) return { ...event, status: 'invalid', error, executed: false };
  return { executed: error.startsWith(REJECTED) ? false : entry.isError ? undefined : true, ...event };
}

/** Whether work is under way that may outlast a `result` message, if this message says. */
export function hasBackgroundTasks({ subtype, tasks }: Fields): boolean | undefined {
  return subtype === 'background_tasks_changed' ? listOf(tasks).some((task) => !fieldsOf(task).ambient) : undefined;
}

/** The spend that a `result` message states. */
export function totalsOf(line: Fields): { usage: PartialUsage | undefined; costUsd: number | undefined } {
  const models = Object.values(fieldsOf(line.modelUsage)).map(fieldsOf);
  const isPriced = !models.some(({ costBasis }) => costBasis === 'unknown');
  return { usage: totalUsage(models), costUsd: (isPriced && numberOf(line.total_cost_usd)) || undefined };
}

/** A crash reports zeros, which say nothing. */
function totalUsage(models: readonly Fields[]): PartialUsage | undefined {
  const total = (key: string): number | null => sumOf(models.map((model) => model[key]));
  const [cacheReadTokens, cacheWriteTokens] = [total('cacheReadInputTokens'), total('cacheCreationInputTokens')];
  const inputTokens = sumOf([total('inputTokens'), cacheReadTokens, cacheWriteTokens]);
  return inputTokens
    ? { inputTokens, outputTokens: total('outputTokens'), cacheReadTokens, cacheWriteTokens }
    : undefined;
}
