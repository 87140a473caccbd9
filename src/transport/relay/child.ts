// One process or worker that a run has started.
import type { ChildProcess } from 'node:child_process';
import { toTraceError, UsageError } from '../../errors/errors.ts';
import { programName } from '../../formats/endpoint-options.ts';
import { Endpoints } from '../../formats/endpoints.ts';
import { fieldsOf } from '../../formats/fields.ts';
import type { Run } from '../../runtime/run.ts';
import { currentScope, inScope, type Scope } from '../../runtime/scope.ts';
import { CALLS_AND_USAGE } from '../../trace/trace.ts';
import { tokensInLength } from '../../util/estimate-tokens.ts';
import { memoized } from '../../util/memoized.ts';
import { nextTurn } from '../../util/timers.ts';
import { readJson } from '../../util/values.ts';
import { reportGap } from '../gaps.ts';
import { claudeCode } from './claude.ts';
import { codex } from './codex.ts';
import type { AgentOutput, CodingAgent } from './coding-agent.ts';
import { redirected, withoutProxyForLoopback } from './environment.ts';
import { relayRequest, targetOf } from './forward.ts';
import { commandsOf, isHarmless, type Launch } from './programs.ts';
import { relayAddress, type RelayHandler, replaceRelayAddresses } from './server.ts';
import { onLines, onWrites } from './stdio.ts';

const MCP_HANDSHAKE = /protocolVersion": ?"\d{4}-/;
const MCP_CALL = /"method": ?"tools\/call"/;

export const codingAgentIn = (launch: Launch): CodingAgent | undefined =>
  [claudeCode, codex].find((agent) => agent.matches(launch));

const childrenOf = (run: Run): Set<Child> => run.state('children', () => new Set());

export class Child {
  readonly #startedIn: Scope;
  readonly #agent: CodingAgent | undefined;
  readonly #output: AgentOutput | undefined;
  /** Its name, as `ignore` would list it. */
  readonly #name: string;
  #process: ChildProcess | undefined;
  #hasUsedRelay = false;
  /** Whether the trace needs nothing of it: it is harmless or a tool's work, or an adapter reports it. */
  #isAccountedFor: boolean;
  /** Why the relay cannot see it, with the remedy. */
  #obstacle: string | undefined;
  #isMcpServer = false;

  /** Gives nothing for a program that the run ignores, or that is only asked for its version. */
  static of(scope: Scope, launch: Launch): Child | undefined {
    if (launch.args.length === 2 && launch.args[1] === '--version') return undefined;
    const commands = commandsOf(launch.args);
    const { endpoints } = scope.run;
    const others = commands.filter((programs) => !programs.some((program) => endpoints.isIgnoredProgram(program)));
    const unknown = others.find((programs) => !isHarmless(programs));
    if (!unknown && others.length < commands.length) return undefined;
    return new Child(scope, unknown && programName(unknown.at(-1)!), codingAgentIn(launch));
  }

  /** `name` is absent where nothing is lost if it never uses the relay. */
  constructor(scope: Scope, name?: string, agent?: CodingAgent) {
    this.#startedIn = scope;
    this.#name = name ?? '';
    this.#agent = agent;
    this.#output = agent?.follow(() => this.#scope());
    this.#isAccountedFor = name === undefined || (!agent && (isInToolCall(scope) || isAwaitingTool(scope)));
    this.#scope();
  }

  /** Gives the command line and environment with which it reaches its models through the relay. */
  throughRelay(launch: Launch): Launch {
    const { run } = this.#startedIn;
    const redirect = memoized((base) => relayAddress(replaceRelayAddresses(base, String), this.#handle));
    const args = launch.args.map((arg) => replaceRelayAddresses(arg, redirect));
    const relayed = { ...launch, args, env: withoutProxyForLoopback(redirected(launch.env, redirect)) };
    const obstacle = this.#agent?.prepare(relayed, run, redirect);
    if (obstacle) this.goesUnseen(obstacle);
    else if (this.#agent && run.stopped) throw run.stopped.error;
    return relayed;
  }

  /** Notes why the relay cannot see it. A coding agent is sure to call a model, so under a double it must not start. */
  goesUnseen(obstacle: string): void {
    const { run } = this.#startedIn;
    this.#obstacle = obstacle;
    if (!this.#agent || run.role === 'production') return;
    if (run.stopped) throw run.stopped.error;
    if (!run.modelDouble) return run.assertMayGoLive();
    const why = `tracespec cannot script, record or replay its requests, because ${obstacle}`;
    run.refuse(new UsageError(`${this.#agent.name} was not started: ${why}`));
  }

  /** Once it has been spawned, or has failed to be. */
  started(process: ChildProcess | undefined): void {
    if (process?.pid === undefined) return void (this.#isAccountedFor = true);
    this.#process = process.once('exit', () => (this.#process = undefined));
    if (this.#output) onLines(process.stdout, (line) => this.#readOutput(line));
    else if (!this.#isAccountedFor) onWrites(process.stdin, (text) => this.#readInput(text));
  }

  /** It had no model, and failed. If the agent then fails too, its own error would not say why. */
  failedWithoutModel(): void {
    if (this.#isAccountedFor) return;
    this.#startedIn.run.on('settle', (agentFailed) => {
      if (agentFailed)
        throw new UsageError(`${this.#name} failed, and could reach no model, because ${this.#obstacle}`);
    });
  }

  /** Lets an adapter report the process of this session, unless the relay does. */
  static claimSession(run: Run, id: string): boolean {
    const child = [...childrenOf(run)].find((one) => one.#output?.sessionId === id);
    if (child) child.#isAccountedFor = true;
    return !child || !child.#hasUsedRelay;
  }

  /** Its place now. A process that lasts works for the later turns of a conversation too. */
  #scope(): Scope {
    const scope = inScope(this.#startedIn, currentScope)!;
    const { run } = scope;
    if (run.closed || childrenOf(run).has(this)) return scope;
    childrenOf(run).add(this);
    const { masks, variables } = this.#startedIn.run;
    for (const mask of masks) run.masks.add(mask);
    for (const [name, value] of variables) run.variables.set(name, value);
    run.on('stop', () => this.#interrupt());
    run.on('settle', () => this.#settle(run));
    return scope;
  }

  /** A helper such as a database is left alone. */
  #interrupt(): void {
    if (this.#agent || this.#hasUsedRelay) this.#process?.kill();
  }

  #settle(run: Run): void {
    const name = this.#agent?.name ?? this.#name;
    if (this.#hasUsedRelay && this.#process && this.#output?.isBusy) {
      this.#interrupt();
      const remedy = 'Read its messages to their end, since a task in the background outlasts the first result.';
      if (!run.stopped) reportGap(run, CALLS_AND_USAGE, `${name} was still at work, and was stopped. ${remedy}`);
    }
    if (this.#hasUsedRelay || this.#isAccountedFor || run !== this.#startedIn.run) return;
    const reason = this.#isMcpServer
      ? `a tool of the MCP server ${name} was called where no adapter saw it. Add \`traceMcp(Client)\`.`
      : `the agent started ${name}, whose model requests were not seen, because ` +
        (this.#obstacle ?? 'it sent none to the base URLs in its environment.') +
        (this.#agent ? '' : ` If it calls no model, add \`ignore: ['${name}']\`.`);
    reportGap(run, CALLS_AND_USAGE, reason);
  }

  readonly #handle: RelayHandler = async (incoming, response, { base, rest }) => {
    const body = Buffer.concat((await incoming.toArray()) as Buffer[]);
    // What the process printed before it sent this comes first.
    if (this.#output) await nextTurn();
    const scope = (await this.#output?.scopeOf?.(incoming.headers)) ?? this.#scope();
    const url = targetOf(base, rest);
    const { run } = scope;
    // A coding agent asks these for itself, now and then, and they are no step of the model's.
    if (this.#agent && run.modelDouble && incoming.method !== 'POST') return void response.writeHead(404).end();
    if (run.collector.source === 'scripted' && url.pathname.endsWith('/messages/count_tokens')) {
      const counted = JSON.stringify({ input_tokens: tokensInLength(body.length) });
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(counted);
    }
    this.#hasUsedRelay ||= incoming.method === 'POST';
    await relayRequest(scope, { incoming, base, url, body }, response);
  };

  #readOutput(line: string): void {
    const { run } = this.#scope();
    if (!line.startsWith('{')) return;
    try {
      this.#output!.read(fieldsOf(readJson(line)));
    } catch (error) {
      reportGap(run, ['calls'], `a message of ${this.#agent!.name} could not be read: ${toTraceError(error).message}`);
    }
    if (run.modelDouble && this.#output!.hasReplied && !this.#hasUsedRelay) {
      const remedy = 'Remove the address from its settings, and give it in its environment.';
      run.stop(new Error(`${this.#agent!.name} reached a model without going through tracespec. ${remedy}`));
    }
  }

  /** An MCP server does only what it is asked, so nothing is lost while each of its calls is in the trace. */
  #readInput(text: string): void {
    if (!this.#isMcpServer && text.includes('"jsonrpc"') && MCP_HANDSHAKE.test(text)) {
      this.#isMcpServer = this.#isAccountedFor = true;
    }
    const scope = this.#isMcpServer && MCP_CALL.test(text) ? currentScope() : undefined;
    if (scope?.run === this.#startedIn.run && !isInToolCall(scope) && !isAwaitingTool(scope))
      this.#isAccountedFor = false;
  }
}

const isInToolCall = ({ parent }: Scope): boolean => parent !== undefined;

/** A tool that nothing wraps runs between the model's request for it and its result. */
const isAwaitingTool = (scope: Scope): boolean => scope.run.collector.openCallsAt(scope).length > 0;

/** This process's environment, with the base URLs of the run's relay. */
export function relayEnvironment(run: Run): Record<string, string> {
  const { env } = new Child(run.scope).throughRelay({ args: [], env: process.env, cwd: '' });
  // A client in this process may use them too, and its requests are then counted at the relay.
  const addresses = Object.values(env).filter((value) => value && replaceRelayAddresses(value, String) !== value);
  run.endpoints.include(new Endpoints({ ignore: addresses as string[] }));
  return env as Record<string, string>;
}
