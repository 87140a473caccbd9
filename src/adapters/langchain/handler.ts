import { isRecord } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, ModelCallHandle, ToolCallHandle } from '../api/index.ts';
import { argumentsFrom, openOrNewCall, requestedCall } from '../helpers.ts';
import {
  type Decision,
  decisionsIn,
  isApprovalNode,
  latestCalls,
  reportDecisions,
  reportQuestions,
  reportRefusals,
  reportResumed,
} from './approvals.ts';
import { type Generation, type Message, replyOf } from './messages.ts';
import { type GraphNode, type NodeBody, readNode } from './nodes.ts';
import { bindQueues } from './queue.ts';
import {
  expectTracedTools,
  interceptInvokedTools,
  interceptTools,
  isIntercepted,
  isInterrupt,
  noteHandoff,
} from './tools.ts';

interface Serialized {
  id?: string[];
  kwargs?: { first?: NodeBody; max_concurrency?: number };
}

interface Metadata {
  langgraph_node?: string;
  ls_provider?: string;
  ls_model_name?: string;
}

/** Callbacks get arguments and results as text. */
const valueIn = (text: unknown): unknown => (text && argumentsFrom(text).args) ?? text;

const GRAPH_HANDLER = Symbol.for('langgraph.graph_callback_handler');

/** One run's callback handler. Callbacks take their parameters by position; the names are those of LangChain. */
export class Handler {
  readonly name = 'tracespec';
  readonly awaitHandlers = true;
  /** A refusal must keep the tool or model from running. Every other error is caught here. */
  readonly raiseError = true;
  readonly [GRAPH_HANDLER] = true;

  // Private fields, since LangChain serializes and copies the configuration that holds its handlers.
  readonly #api: AdapterApi;
  readonly #top: AdapterScope;
  /** By LangChain's run id. */
  readonly #agents = new Map<string, string>();
  readonly #nodes = new Map<string, GraphNode>();
  readonly #calls = new Map<string, ToolCallHandle>();
  readonly #modelCalls = new Map<string, { call: ModelCallHandle; metadata: Metadata; isStructured: boolean }>();
  /** Whether no node that could run a tool has started since the model's last reply. */
  #isReplyUntouched = false;

  /** What a resumed graph has been told, until the node that asked has read it. */
  #decisions: Decision[] | undefined;
  /** By run id, the calls that the node which asks a person was given. */
  readonly #reviewed = new Map<string, ReturnType<typeof latestCalls>>();

  #areQueuesBound: boolean;

  constructor(api: AdapterApi, top: AdapterScope) {
    this.#api = api;
    this.#top = top;
    this.#areQueuesBound = Boolean(top.guard(() => bindQueues(api)));
  }

  /** Read before each model callback. Thrown from here, the reason for a stop is not also logged. */
  get ignoreLLM(): boolean {
    this.#top.refuseIfStopped();
    return false;
  }

  copy(): this {
    return this;
  }

  /** The scope for what a chain or tool runs, where it is not `outer`. */
  scopeInside(runId: string, outer: AdapterScope): AdapterScope | undefined {
    const agent = this.#agents.get(runId);
    if (agent === undefined) return this.#calls.get(runId)?.scope;
    return agent === outer.agent ? undefined : outer.withAgent(agent);
  }

  handleChainStart(chain: Serialized, input: unknown, runId: string, parentId = '', ...rest: unknown[]): void {
    const [, metadata, , name] = rest as [unknown, Metadata | undefined, unknown, string | undefined];
    this.#top.guard(() => {
      this.#decisions = decisionsIn(input) ?? this.#decisions;
      const isNamedGraph = chain.id?.at(-1) === 'CompiledStateGraph' && name !== 'LangGraph';
      const agent = isNamedGraph ? name : this.#agents.get(parentId);
      if (agent) this.#agents.set(runId, agent);
      if (name === undefined || name !== metadata?.langgraph_node) return;
      const node = readNode(name, chain.kwargs?.first);
      this.#nodes.set(runId, node);
      if (isApprovalNode(name)) this.#reviewed.set(runId, latestCalls(input));
      this.#isReplyUntouched &&= node.isReview;
      if (node.tools) return this.#top.controlTools(interceptTools(node.tools));
      if (!this.#top.hasDoubles || node.isReview) return;
      // Any other node may run a tool as a plain function, which no callback shows.
      const open = this.#scope().openToolCalls();
      this.#top.assertReachable(open.filter(({ state }) => state === 'requested').map((call) => call.name));
    });
  }

  /** A call that never starts shows only in the message that a node writes for it. */
  handleChainEnd(output: { messages?: unknown; structuredResponse?: unknown } | undefined, runId: string): void {
    const node = this.#nodes.get(runId);
    if (node === undefined || !Array.isArray(output?.messages)) return;
    const messages = output.messages as Message[];
    this.#top.guard(() => {
      const reviewed = this.#reviewed.get(runId);
      if (reviewed && this.#decisions) {
        reportDecisions(this.#scope(), this.#decisions, reviewed, messages);
        this.#decisions = undefined;
      }
      if (output.structuredResponse !== undefined) {
        const id = messages.findLast((it) => it?.type === 'tool')?.tool_call_id;
        requestedCall(this.#scope(), id)?.answer({ result: output.structuredResponse, status: 'ok' });
      }
      for (const message of messages.slice(messages.findLastIndex((it) => it?.type === 'ai') + 1)) {
        if (message?.status !== 'error' || typeof message.content !== 'string') continue;
        const { tool_call_id: id = '', name, content } = message;
        const call = this.#scope().findToolCall(id);
        if (call && call.state !== 'requested') continue;
        if (node.isReview) call?.deny({ error: content });
        else if (name && node.tools?.every((tool) => tool.name !== name)) {
          openOrNewCall(this.#scope(), { id, name }).invalid({ error: content });
        }
      }
    });
  }

  handleChainError(error: unknown, runId: string): void {
    const node = this.#nodes.get(runId);
    if (node === undefined) return;
    this.#isReplyUntouched &&= node.isReview;
    if (isInterrupt(error)) this.#top.guard(() => reportQuestions(this.#scope(), error as object));
  }

  /** The graph waits for a person before its tools. One that asks nothing is at a breakpoint, and waits for a go-ahead. */
  handleInterrupt({ interrupts = [] }: { interrupts?: unknown[] } = {}): void {
    if (!this.#isReplyUntouched) return;
    const scope = this.#scope();
    for (const call of scope.openToolCalls().filter(({ state }) => state === 'requested')) {
      call.pause();
      if (call.id && interrupts.length === 0) scope.reportApproval({ id: call.id }, 'pending');
    }
  }

  handleChatModelStart(
    model: Serialized,
    messages: unknown[],
    runId: string,
    ...rest: unknown[]
  ): Promise<never> | void {
    if (this.#top.isStopped) return new Promise(() => {});
    if (model.kwargs?.max_concurrency) this.#bindQueues();
    const [message] = messages.flat();
    this.#top.guard(() => reportRefusals(this.#scope(), messages.flat() as Message[]));
    if (!this.#top.isProduction) {
      this.#top.guard(() => {
        if (isRecord(message)) interceptInvokedTools(message);
        expectTracedTools(this.#top, (rest[1] as { options?: object } | undefined)?.options ?? {});
      });
    }
    const metadata = (rest[3] ?? {}) as Metadata;
    // The tools of a graph are known only once their node starts.
    const call = this.#scope().startModelCall({ showsToolsLater: Boolean(metadata.langgraph_node) });
    this.#modelCalls.set(runId, { call, metadata, isStructured: asksForStructure(rest[1]) });
  }

  handleLLMStart(model: Serialized, prompts: unknown[], runId: string, ...rest: unknown[]): Promise<never> | void {
    return this.handleChatModelStart(model, prompts, runId, ...rest);
  }

  handleLLMEnd({ generations }: { generations: Generation[][] }, runId: string): void {
    const { call, metadata, isStructured } = this.#modelCalls.get(runId) ?? {};
    this.#modelCalls.delete(runId);
    this.#isReplyUntouched = true;
    this.#top.guard(() =>
      call?.finish(() => replyOf(generations[0]![0]!, metadata?.ls_model_name, metadata?.ls_provider)),
    );
    const [asked] = (isStructured && generations[0]?.[0]?.message?.tool_calls) || [];
    if (asked)
      this.#top.guard(() => requestedCall(this.#scope(), asked.id)?.answer({ result: asked.args, status: 'ok' }));
    // The reply may ask for a tool that must not run.
    if (this.#top.hasDoubles) this.#top.throwIfStopped();
  }

  handleLLMError(error: unknown, runId: string): void {
    this.#modelCalls.get(runId)?.call.fail(error);
    this.#modelCalls.delete(runId);
  }

  handleToolStart(tool: Serialized, input: string, runId: string, ...rest: unknown[]): void {
    if (isIntercepted(tool)) return;
    const [, , , runName, id] = rest as (string | undefined)[];
    this.#top.guard(() => {
      reportResumed(this.#scope(), { id });
      // The run's name is the tool's, unless the caller has set another.
      const requested = id ? this.#scope().findToolCall(id) : undefined;
      const name = (requested && requested.state !== 'ended' ? requested.name : runName) ?? String(tool.id?.at(-1));
      const call = this.#scope().startToolCall({ id, name, args: valueIn(input) });
      this.#calls.set(runId, call);
      call.allowBody();
    });
  }

  handleToolEnd(output: Message | undefined, runId: string): void {
    const call = this.#calls.get(runId);
    if (!call) return;
    this.#top.guard(() => {
      const result = output?.type === 'tool' ? valueIn(output.content) : output;
      call.end(output?.type === 'tool' && output.status === 'error' ? { result, status: 'error' } : { result });
      noteHandoff(call, output);
    });
  }

  handleToolError(error: unknown, runId: string): void {
    const call = this.#calls.get(runId);
    if (isInterrupt(error)) call?.pause();
    else call?.end({ error, threw: true });
  }

  #bindQueues(): void {
    this.#areQueuesBound ||= Boolean(this.#top.guard(() => bindQueues(this.#api)));
    if (this.#areQueuesBound) return;
    const reason =
      "a LangChain model has maxConcurrency, and its queue may hand one run's requests to another. Leave maxConcurrency unset under test.";
    this.#top.gap('calls', reason);
  }

  /** A queue may call back from another run, or from none. */
  #scope(): AdapterScope {
    const scope = this.#api.current();
    return scope?.top === this.#top ? scope : this.#top;
  }
}

/** `withStructuredOutput` may ask through a tool that the model must call, and which nothing runs. */
function asksForStructure(extra: unknown): boolean {
  const options = isRecord(extra) && isRecord(extra.options) ? extra.options : {};
  const hasOneTool = Array.isArray(options.tools) && options.tools.length === 1;
  return Boolean(options.ls_structured_output_format && options.tool_choice) && hasOneTool;
}
