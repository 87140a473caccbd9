import type {
  ModelCallEvent,
  RequestedCall,
  ToolApprovalEvent,
  ToolEndEvent,
  ToolsEvent,
  TraceEvent,
} from '../../trace/events.ts';
import type { Approval, Gap } from '../../trace/trace.ts';

/** What `defineAdapter` takes. */
export interface AdapterDefinition {
  /** The framework's name, as messages show it. Adapters with the same name count as one. */
  name: string;
  /**
   * A `framework`, the default, stands between a model and its tools. A `client` carries calls to tools elsewhere,
   * as an MCP client does: its call inside a framework's call of the same name is that same call.
   */
  kind?: 'framework' | 'client' | undefined;
  /** Called before the first run that uses the adapter. `uninstall` calls the function that it returns. */
  install?: ((api: AdapterApi) => (() => void) | void) | undefined;
}

/** Connects a framework to tracespec. List it under `adapters`, or call `enable`. */
export interface Adapter {
  readonly name: string;
  /** What `install` is given. */
  readonly api: AdapterApi;
  /** Installs the adapter now, and uses it in every run until `uninstall`. */
  enable(): AdapterApi;
}

/** Calls the original method, with other parameters if it is given any. */
export type Proceed<Params extends unknown[] = unknown[]> = (params?: Params) => unknown;

/** One of the user's tools. */
export interface ToolIdentity {
  name: string;
  /** The user's own function, such as `execute`, where the framework shows it. */
  body?: unknown;
  /** The framework answers it itself, as with a handoff. A generated model may call it without being given it. */
  isBuiltIn?: boolean;
}

/** What an adapter can do at any time. `uninstall` undoes every change that it makes to an object. */
export interface AdapterApi {
  /** Where the calling code is, or `undefined` outside the runs that use this adapter. */
  current(): AdapterScope | undefined;
  /**
   * Puts `around` in front of a method, once. Outside the adapter's runs the original is called instead.
   * False if there is no such method, or the target is frozen.
   */
  patch<Params extends unknown[] = unknown[], Self = unknown>(
    target: object,
    key: PropertyKey,
    around: (scope: AdapterScope, proceed: Proceed<Params>, params: Params, self: Self) => unknown,
  ): boolean;
  /** Like `patch`, for a method that must also be watched outside runs. `around` must change nothing there. */
  patchAlways<Params extends unknown[] = unknown[], Self = unknown>(
    target: object,
    key: PropertyKey,
    around: (proceed: Proceed<Params>, params: Params, self: Self) => unknown,
  ): boolean;
  /** Whether the method that is there now has this adapter's patch. */
  isPatched(target: object | undefined, key: PropertyKey): boolean;
  /** Answers reads of a property with `get`, in or outside a run, until something assigns it. Then `onSet` is told. */
  intercept(
    target: object,
    key: PropertyKey,
    hooks: { get?: (value: unknown) => unknown; onSet?: (value: unknown) => void },
  ): boolean;
  /**
   * For tools that a hand-written loop runs through the adapter. A run that offers a model one of these definitions
   * then expects that tool, as with `expectTools`. The list replaces the owner's last, and lasts while the owner lives.
   */
  registerTools(owner: object, tools: ToolsEvent['tools']): void;
  /** Whether tracespec has wrapped this function already, as `traceTools` and a harness's `tools` do. */
  isTraced(body: unknown): boolean;
  /** Calls `listener` as each run that uses the adapter starts. */
  onRunStart(listener: (scope: AdapterScope) => void): void;
  /** Calls `listener` with each object in a harness's `tools` as a run starts, since it may be the framework's own. */
  onDeclaredTool(listener: (scope: AdapterScope, name: string, tool: object) => void): void;
}

/** A run, and a place in it: under which tool call, and in which agent. */
export interface AdapterScope {
  /** The top of the run. All places in one run have the same. */
  readonly top: AdapterScope;
  readonly agent: string | null;
  /** The tool call whose body this is. */
  readonly call: ToolCallHandle | undefined;
  /** Whether the run belongs to `instrument`, where an adapter should leave the user's objects alone if it can. */
  readonly isProduction: boolean;
  /** Whether the run has stubs, faults or recorded tools. */
  readonly hasDoubles: boolean;
  /** Whether the run has been stopped, by a limit for instance. It may then run no tool and ask no model. */
  readonly isStopped: boolean;

  /** The same place, in the agent of this name. */
  withAgent(name: string): AdapterScope;
  /** Runs `work`, and all that it starts, at this place. */
  enter<Result>(work: () => Result): Result;
  /** The adapter's state for this run. `create` makes it on first use, and is also its key. */
  state<State>(create: (top: AdapterScope) => State): State;
  /**
   * Runs the adapter's own work. Its failure becomes a gap, and does not reach the agent. In a run with doubles it
   * stops the run instead, since going on could turn a stub into a real call.
   */
  guard<Result>(work: () => Result): Result | undefined;
  /** Throws the reason why the run was stopped, if it was. */
  throwIfStopped(): void;
  /** Like `throwIfStopped`, but returns once the agent has swallowed many refusals. Leave its call hanging then. */
  refuseIfStopped(): void;
  /** Calls `listener` when the agent is done, before the trace is taken. */
  onRunEnd(listener: () => void): void;

  /** Says that these tools cannot run unseen, because the adapter routes every call of them. */
  controlTools(tools: readonly ToolIdentity[]): void;
  /** Says that the agent's own code should call these tools through the adapter. A call that does not fails a double. */
  expectTools(names: readonly string[]): void;
  /** Reports tools that the agent can call, with their schemas. */
  offerTools(tools: ToolsEvent['tools']): void;
  /** Whether a stub or a fault is meant for the tool of this name. */
  hasDoubleFor(name: string): boolean;
  /** The agent is about to get calls of these tools. Stops the run, and throws, if one would miss its double. */
  assertReachable(names: readonly string[]): void;

  /** The framework takes up a call, whose body has not run yet. It joins the model's request for that call. */
  startToolCall(call: RequestedCall): ToolCallHandle;
  /** The latest call with this id at this place, started or only requested. */
  findToolCall(id: string): ToolCallHandle | undefined;
  /** The calls at this place that have not ended, apart from the provider's own. */
  openToolCalls(): ToolCallHandle[];
  /**
   * Reports that a call waits for a person, or what the person decided. Do so before the call starts. It may be a call
   * of an earlier turn. Give its name and arguments too if you have them, since it may come from another run.
   */
  reportApproval(call: ApprovedCall, approval: Approval, details?: ApprovalDetails): void;
  /** Whether the call with this id is `pending`, in this run or since an earlier turn of the conversation. */
  awaitsApproval(id: string): boolean;
  /** For a tool that the user's code calls itself: traces the call, and takes it through the doubles. */
  callTool(call: DirectCall): unknown;

  /** Makes a model call with `send`. A throw fails the call. Where HTTP shows the call too, it is counted once. */
  aroundModelCall<Result>(send: (call: ModelCallHandle) => PromiseLike<Result>): Promise<Result>;
  /** For a hook that is only told of a model call. Throws if the run has been stopped. */
  startModelCall(options?: ModelCallOptions): ModelCallHandle;

  /** Reports that the current agent hands the conversation to another. */
  handoff(to: string): void;
  /** Reports that the adapter missed something, so that checks which need it say "cannot tell". */
  gap(missing: Gap['missing'], reason: string): void;
  /**
   * For an agent in another process. The result takes its events; the totals of a `run-end` among them replace the
   * usage of its model calls, and do not end the run.
   */
  openTranscript(): (event: TraceEvent) => void;
  /**
   * Offers to report the coding agent's process that has this session id, which then leaves no gap. False if the relay
   * captures that process already, so that a transcript would count it twice.
   */
  claimSession(id: string): boolean;
}

/** The call that `reportApproval` is about, as the model asked for it. */
export type ApprovedCall = { id: string } & Partial<Pick<RequestedCall, 'name' | 'args' | 'rawArgs'>>;

/** The arguments that a person is shown or has approved, or what the model is told of a rejection. */
export type ApprovalDetails = Pick<ToolApprovalEvent, 'args' | 'result'>;

/** How to run a tool's body. */
export interface ToolBody {
  /** Runs the real tool. It is not called where a double answers. */
  run: () => unknown;
  /** What a stub that is a function receives. The arguments come first. */
  params: readonly unknown[];
  /** The user's own function that `run` calls, where the framework shows it. */
  body?: unknown;
}

/** What `callTool` takes. */
export interface DirectCall extends ToolBody {
  name: string;
  /** Whether the caller expects a promise, even where a double answers. By default `body` decides. */
  isAsync?: boolean | undefined;
}

/** What `route` takes. */
export interface RoutedBody extends ToolBody {
  /** Asked when the body settles, with its error if it threw. True means that it waits for a person. */
  isPaused?: ((error?: unknown) => boolean) | undefined;
}

/** How a call ended. `threw` tells `throw undefined` from no error. */
export type ToolOutcome = Pick<ToolEndEvent, 'result' | 'error' | 'status' | 'executed'> & { threw?: true };

/** One tool call. The same call always has the same handle. */
export interface ToolCallHandle {
  readonly id: string | undefined;
  readonly name: string;
  readonly args: unknown;
  readonly agent: string | null;
  /** The number of the model reply that asked for it. */
  readonly step: number | null;
  readonly state: 'requested' | 'started' | 'paused' | 'ended';
  /** Whether its real body has been entered. */
  readonly executed: boolean;
  /** Whether it has met the doubles, through `route` or a wrapper. */
  readonly isRouted: boolean;
  /** The place inside its body. */
  readonly scope: AdapterScope;

  /** Takes the call through the run's stubs, faults and recordings, and ends it with their outcome or the body's. */
  route(body: RoutedBody): Promise<unknown>;
  /** For a body that the adapter cannot stand around. Throws if it must not run. Call `end` afterwards. */
  allowBody(body?: unknown): void;
  /** Ends the call. On one that has ended, only an explicit `status` changes anything. */
  end(outcome: ToolOutcome): void;
  /** Ends a call that the framework answers itself, such as a handoff. It needs no stub under `onlyStubs`. */
  answer(outcome: ToolOutcome): void;
  /** Ends a call that a person, a guardrail or a hook refused. */
  deny(outcome?: Pick<ToolOutcome, 'result' | 'error'>): void;
  /** Ends a call with bad arguments, or of a tool that does not exist. Give `executed: null` if its body may have run. */
  invalid(outcome: Pick<ToolOutcome, 'result' | 'error'> & { executed?: false | null }): void;
  /** The call waits for a person, before its body or inside it. Starting it again resumes it. */
  pause(): void;
}

/** What `startModelCall` takes. */
export interface ModelCallOptions {
  /** The framework shows its tools only after the reply, so the adapter calls `assertReachable` itself. */
  showsToolsLater?: boolean | undefined;
  /** The agent that makes the call, where the framework sends it from a scope that does not name that agent. */
  agent?: string | null | undefined;
}

/** A model's reply as a framework hands it on. */
export interface FrameworkReply extends Omit<ModelCallEvent, 'type' | 'id' | 'witness'> {
  /** The tools of the request. */
  offered?: ToolsEvent['tools'] | undefined;
  /** Whether the request offered tools or brought a tool's result. One that did neither may be a side request. */
  usesTools?: boolean | undefined;
  /** Results of the tools that the provider ran. */
  results?: readonly Pick<ToolEndEvent, 'id' | 'result' | 'status'>[] | undefined;
  /** Earlier calls of the provider's own tools that the request refused to approve. */
  denials?: readonly { id: string | null; result: unknown }[] | undefined;
}

/** One call of a model. */
export interface ModelCallHandle {
  /** A request that is sent at this place is this call. */
  readonly scope: AdapterScope;
  /** Whether tracespec saw the request itself, over HTTP for instance, and so needs no report of it. */
  readonly isCaptured: boolean;
  /** Ends the call. `read` is called only where the reply is needed. */
  finish(read: () => FrameworkReply): void;
  /** Ends a call that got no reply. */
  fail(error: unknown): void;
}
