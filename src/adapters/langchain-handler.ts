import { currentScope, type Run, type Scope } from '../runtime/run.ts';
import { guarded } from './hooks.ts';
import { type Generation, type Message, replyOf } from './langchain-messages.ts';
import { bindQueues } from './langchain-queue.ts';
import { interceptTools, isIntercepted, isInterrupt, noteHandoff } from './langchain-tools.ts';
import { ModelRequest } from './model-request.ts';
import {
  answerBuiltIn,
  argumentsFrom,
  type CallScope,
  endCall,
  permitBody,
  rejectCall,
  startCall,
  watchTools,
} from './tool-call.ts';
import { countGraphRequests, refuseUnreachable } from './unreachable.ts';

const NAME = 'LangChain';

interface Serialized {
  id?: string[];
  kwargs?: { first?: { tools?: unknown }; max_concurrency?: number };
}

interface Metadata {
  langgraph_node?: string;
  ls_provider?: string;
  ls_model_name?: string;
}

/** What the tool nodes answer to bad arguments and to a tool that they do not have. */
const INVALID = /did not match expected schema|is not a valid tool|^Error: Tool ".*" not found/;

/** Middleware that looks at a reply before its tools run, such as the one that asks a person. */
const isReview = (node: string): boolean => node.endsWith('.after_model') || node === 'post_model_hook';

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
  readonly #run: Run;
  /** By LangChain's run id. */
  readonly #agents = new Map<string, string>();
  readonly #nodes = new Map<string, string>();
  readonly #calls = new Map<string, CallScope>();
  readonly #requests = new Map<string, { request: ModelRequest; metadata: Metadata }>();
  /** Whether no node that could run a tool has started since the model's last reply. */
  #isReplyUntouched = false;

  constructor(run: Run) {
    this.#run = run;
    guarded(run, NAME, () => bindQueues());
  }

  /** Read before each model callback. Thrown from here, the reason for a stop is not also logged. */
  get ignoreLLM(): boolean {
    if (this.#run.stopped && !this.#run.isSpinning()) throw this.#run.stopped.error;
    return false;
  }

  copy(): this {
    return this;
  }

  /** The scope for what a chain or tool runs, where it is not `outer`. */
  scopeInside(runId: string, outer: Scope): Scope | undefined {
    const agent = this.#agents.get(runId);
    if (agent === undefined) return this.#calls.get(runId);
    return agent === outer.agent ? undefined : { run: outer.run, parent: outer.parent, agent };
  }

  handleChainStart(chain: Serialized, _input: unknown, runId: string, parentId = '', ...rest: unknown[]): void {
    const [, metadata, , name] = rest as [unknown, Metadata | undefined, unknown, string | undefined];
    guarded(this.#run, NAME, () => {
      const isNamedGraph = chain.id?.at(-1) === 'CompiledStateGraph' && name !== 'LangGraph';
      const agent = isNamedGraph ? name : this.#agents.get(parentId);
      if (agent) this.#agents.set(runId, agent);
      if (name === undefined || name !== metadata?.langgraph_node) return;
      this.#nodes.set(runId, name);
      this.#isReplyUntouched &&= isReview(name);
      const tools = chain.kwargs?.first?.tools;
      if (Array.isArray(tools)) return watchTools(this.#run, interceptTools(tools));
      if (!this.#run.beforeUnwrappedTool || isReview(name)) return;
      // Any other node may run a tool as a plain function, which no callback shows.
      const requested = this.#run.builder.tools.unfinishedAt(this.#scope()).filter(({ startedBy }) => startedBy === 0);
      refuseUnreachable(
        this.#run,
        requested.map((call) => call.name),
      );
      if (this.#run.stopped) throw this.#run.stopped.error;
    });
  }

  /** A call that never starts shows only in the message that a node writes for it. */
  handleChainEnd(output: { messages?: unknown; structuredResponse?: unknown } | undefined, runId: string): void {
    const node = this.#nodes.get(runId);
    if (node === undefined || !Array.isArray(output?.messages)) return;
    const messages = output.messages as Message[];
    guarded(this.#run, NAME, () => {
      if (output.structuredResponse !== undefined) {
        const id = messages.findLast((it) => it?.type === 'tool')?.tool_call_id;
        const call = this.#run.builder.tools.unfinishedAt(this.#scope()).find((it) => it.id === id);
        if (call?.startedBy === 0)
          answerBuiltIn(this.#scope(), call, { result: output.structuredResponse, status: 'ok' });
      }
      for (const message of messages.slice(messages.findLastIndex((it) => it?.type === 'ai') + 1)) {
        if (message?.status !== 'error' || typeof message.content !== 'string') continue;
        const { tool_call_id: id = '', name, content } = message;
        const call = this.#run.builder.tools.find(id, this.#scope());
        if (call && (call.startedBy !== 0 || call.finishedTick !== null)) continue;
        const status = INVALID.test(content) ? 'invalid' : isReview(node) ? 'denied' : undefined;
        if (!name || !status || (!call && status === 'denied')) continue;
        rejectCall(this.#scope(), { id, name }, status, content);
      }
    });
  }

  handleChainError(_error: unknown, runId: string): void {
    const node = this.#nodes.get(runId);
    if (node !== undefined) this.#isReplyUntouched &&= isReview(node);
  }

  /** The graph waits for a person before its tools. */
  handleInterrupt(): void {
    if (!this.#isReplyUntouched) return;
    for (const call of this.#run.builder.tools.unfinishedAt(this.#scope())) call.executed ??= false;
  }

  handleChatModelStart(
    model: Serialized,
    _messages: unknown,
    runId: string,
    ...rest: unknown[]
  ): Promise<never> | void {
    if (this.#run.stopped) return new Promise(() => {});
    if (model.kwargs?.max_concurrency && !guarded(this.#run, NAME, () => bindQueues(true))) {
      const reason =
        "a LangChain model has maxConcurrency, and its queue may hand one run's requests to another. Leave maxConcurrency unset under test.";
      this.#run.emit({ type: 'gap', missing: 'calls', reason });
    }
    const metadata = (rest[3] ?? {}) as Metadata;
    this.#requests.set(runId, { request: ModelRequest.beside(this.#scope()), metadata });
    if (metadata.langgraph_node) countGraphRequests(this.#run, 1);
  }

  handleLLMStart(model: Serialized, prompts: unknown, runId: string, ...rest: unknown[]): Promise<never> | void {
    return this.handleChatModelStart(model, prompts, runId, ...rest);
  }

  handleLLMEnd({ generations }: { generations: Generation[][] }, runId: string): void {
    const { request, metadata } = this.#requests.get(runId) ?? {};
    this.#isReplyUntouched = true;
    guarded(this.#run, NAME, () =>
      request?.finish(() => replyOf(generations[0]![0]!, metadata?.ls_model_name, metadata?.ls_provider)),
    );
    this.#forget(runId);
    // The reply may ask for a tool that must not run.
    if (this.#run.stopped && this.#run.beforeUnwrappedTool) throw this.#run.stopped.error;
  }

  handleLLMError(error: unknown, runId: string): void {
    this.#requests.get(runId)?.request.fail(error);
    this.#forget(runId);
  }

  handleToolStart(tool: Serialized, input: string, runId: string, ...rest: unknown[]): void {
    if (isIntercepted(tool)) return;
    const [, , , runName, id] = rest as (string | undefined)[];
    guarded(this.#run, NAME, () => {
      // The run's name is the tool's, unless the caller has set another.
      const requested = id ? this.#run.builder.tools.find(id, this.#scope()) : undefined;
      const name = (requested?.finishedTick === null ? requested.name : runName) ?? String(tool.id?.at(-1));
      const scope = startCall(this.#scope(), { id, name, args: valueIn(input) });
      this.#calls.set(runId, scope);
      permitBody(scope);
    });
  }

  handleToolEnd(output: Message | undefined, runId: string): void {
    const scope = this.#calls.get(runId);
    if (!scope) return;
    guarded(this.#run, NAME, () => {
      const result = output?.type === 'tool' ? valueIn(output.content) : output;
      endCall(scope, output?.type === 'tool' && output.status === 'error' ? { result, status: 'error' } : { result });
      noteHandoff(scope, output);
    });
  }

  handleToolError(error: unknown, runId: string): void {
    const scope = this.#calls.get(runId);
    if (scope && isInterrupt(error)) scope.parent.paused = true;
    else if (scope) endCall(scope, { error, threw: true });
  }

  #forget(runId: string): void {
    if (this.#requests.get(runId)?.metadata.langgraph_node) countGraphRequests(this.#run, -1);
    this.#requests.delete(runId);
  }

  #scope(): Scope {
    const scope = currentScope();
    return scope?.run === this.#run ? scope : this.#run.scope;
  }
}
