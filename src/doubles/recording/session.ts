import { clearTimeout, setTimeout } from 'node:timers';
import type { CallView } from '../../collector/events.ts';
import type { ModelDouble } from '../../runtime/model-double.ts';
import type { Run } from '../../runtime/run.ts';
import { currentScope } from '../../runtime/scope.ts';
import type { ToolDouble } from '../../runtime/tool-gate.ts';
import { MISSING_RECORDING } from '../../errors/errors.ts';
import { credentialsInCalls, credentialsInEnvironment } from '../../redact/redactor.ts';
import { encode } from '../../trace/stored.ts';
import { timeSince } from '../../transport/exchange.ts';
import { now } from '../../util/clock.ts';
import { listFolder } from './folder.ts';
import { restoreResponse, storeRequest } from './http-exchange.ts';
import { explainMiss } from './miss.ts';
import type { Mode, RecordingSettings } from './options.ts';
import { type LogLine, Recorder } from './recorder.ts';
import type { HttpExchange, Recorded, RecordedRequest, ToolExchange } from './recording.ts';
import { Parts } from '../../util/parts.ts';
import { markRedactedAsUnknown } from './redact.ts';
import { Replayer } from './replayer.ts';
import { liveDurationMs, type ReplayedRequest } from './replay-time.ts';
import { isOwn, type Slot } from './slot.ts';
import { assertRecordable, recordTool, replayTool } from './tool-exchange.ts';
import { Credentials } from './variables/credentials.ts';
import type { Variation } from './variables/templater.ts';

/** What is kept for one run, which is one turn where the recording is a conversation's. */
interface Turn {
  startedAt: number;
  /** In stored form, from its first request on. */
  input?: unknown;
  /** Until the agent returned. */
  elapsedMs: number;
  requests: ReplayedRequest[];
  /** The calls of recorded tools, with the exchange of each that has ended. */
  calls: Map<CallView, ToolExchange | undefined>;
}

/** On a busy machine, an agent gives up later than it did when it was recorded. */
const GRACE_MS = 1000;

const GAVE_PLACEHOLDER =
  '\nThe replay gave the agent "[redacted]" in place of a credential, which may be the cause. If that value is no ' +
  'credential, add it or its field to `recording.keep`, and record again.';

/** Replays a run or a conversation for as long as a recording answers it, and records it from there on. */
export class RecordingSession {
  private readonly slot: Slot;
  private readonly mode: Mode;
  private readonly tools: readonly string[];
  private readonly credentials: Credentials;
  private readonly parts = new Parts();
  /** The run of the latest turn. */
  private current: Run | undefined;
  private readonly recorder: Recorder;
  /** Unset once the run has gone live. */
  private replayer: Replayer | undefined;
  /** Whether a replayed answer had a credential removed from it. */
  private servedRedacted = false;

  constructor(settings: RecordingSettings, slot: Slot, mode: Mode) {
    const { tools = [], mask = [] } = settings;
    this.slot = slot;
    this.mode = mode;
    this.tools = tools;
    this.credentials = new Credentials(settings);
    const since = Date.now();
    const variation = (): Variation => ({
      mask: [...mask, ...(this.current?.masks ?? [])],
      declared: this.current?.variables ?? new Map(),
      since,
    });
    this.recorder = new Recorder(slot, mode, { variation, credentials: this.credentials, parts: this.parts });
    if (mode !== 'record') this.replayer = new Replayer(slot, variation);
  }

  attach(run: Run): void {
    this.current = run;
    for (const secret of credentialsInEnvironment(this.credentials.isKept)) this.credentials.add(secret, true);
    const turn: Turn = { startedAt: now(), elapsedMs: 0, requests: [], calls: new Map() };
    run.modelDouble = this.modelDouble(run, turn);
    run.on('return', () => (turn.elapsedMs = timeSince(turn.startedAt).durationMs));
    run.on('settled', (failed) => this.finish(run, turn, failed));
    if (this.tools.length === 0) return;
    run.gate.use('recording', this.toolDouble(run, turn));
    run.gate.protect('recording', this.tools);
  }

  /** Gives the run its duration, and saves what is new. */
  private finish(run: Run, turn: Turn, failed: boolean): void {
    const durationMs = this.durationOf(run, turn);
    this.recorder.durationsMs.push(durationMs);
    run.emit({ type: 'run-end', durationMs });
    for (const [call, exchange] of turn.calls) {
      if (exchange) run.emit({ type: 'call-update', call, change: { durationMs: exchange.durationMs } });
    }

    if (this.tools.length > 0) assertRecordable(run, this.tools, turn.calls);
    if (this.servedRedacted) markRedactedAsUnknown(run);
    for (const secret of credentialsInCalls(run.collector.calls, this.credentials.isKept))
      this.credentials.add(secret, false);
    if (!this.replayer && run.stopped?.status !== 'failed') this.recorder.save(failed);
  }

  /** How long the turn that is being replayed took. */
  private get recordedMs(): number | undefined {
    return this.replayer?.current?.recording.durationsMs[this.recorder.durationsMs.length];
  }

  /** The agent's deadline may be for its whole run, which the replay has got through in no time. */
  private timeToGiveUp(run: Run): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, (this.recordedMs ?? 0) + GRACE_MS);
      run.on('settle', () => clearTimeout(timer));
    });
  }

  private durationOf(run: Run, { elapsedMs, requests, calls }: Turn): number {
    const tools = run.collector.calls.flatMap((call) => {
      const { startedAt: start, durationMs } = run.collector.toolCall(call);
      if (start === null || durationMs === null) return [];
      return { start, end: start + durationMs, liveMs: calls.get(call)?.durationMs ?? durationMs };
    });
    return liveDurationMs({ requests, tools, elapsedMs }, this.recordedMs);
  }

  private modelDouble(run: Run, turn: Turn): ModelDouble {
    return (sent) => {
      for (const secret of sent.credentials) this.credentials.add(secret, true);
      const request = storeRequest({ ...sent, body: this.parts.share(sent.body) });
      const exchange = this.replay(run, turn, request) as HttpExchange | undefined;
      if (!exchange) return this.recorder.listenTo(request, sent.format === undefined ? 'tool' : 'model');
      turn.requests.push({ exchange, servedAt: now(), isInTool: currentScope()?.parent !== undefined });
      return restoreResponse(exchange, () => this.timeToGiveUp(run));
    };
  }

  private toolDouble(run: Run, turn: Turn): ToolDouble {
    return ({ call }, proceed) => {
      if (!this.tools.includes(call.name)) return proceed();
      const request = { tool: call.name, args: encode(call.args) };
      const exchange = this.replay(run, turn, request) as ToolExchange | undefined;
      turn.calls.set(call, exchange);
      if (exchange) {
        // It ran when it was recorded, and a rule about executed calls must see it.
        run.emit({ type: 'call-update', call, change: { executed: true } });
        return replayTool(exchange.response);
      }

      const line: LogLine = { request };
      const startedAt = now();
      this.recorder.log.push(line);
      return recordTool(proceed, (response) => {
        turn.calls.set(call, (line.exchange = { request, durationMs: timeSince(startedAt).durationMs, response }));
      });
    };
  }

  /** The recorded exchange, or nothing if the request is to be made for real. A failure stops the run. */
  private replay(run: Run, turn: Turn, request: RecordedRequest): Recorded | undefined {
    const { replayer } = this;
    this.recorder.origins.inputs.set(request, (turn.input ??= encode(run.collector.input)));
    if (!replayer) return undefined;
    try {
      const exchange = replayer.next(request);
      if (exchange) {
        this.recorder.log.push({ request, exchange });
        this.servedRedacted ||= replayer.current!.bindings.gavePlaceholder;
      } else {
        this.miss(request, replayer);
      }
      run.emit({ type: 'source', source: exchange ? 'replayed' : 'live' });
      return exchange;
    } catch (error) {
      return run.refuse(error as Error);
    }
  }

  private miss(request: RecordedRequest, replayer: Replayer): void {
    const { slot } = this;
    const explain = (): string =>
      explainMiss(request, replayer, slot, this.credentials) + (this.servedRedacted ? GAVE_PLACEHOLDER : '');
    if (this.mode === 'replay') {
      const remedy = 'To record it, run the test outside CI with TRACESPEC_MODE unset.';
      const hint =
        listFolder(slot.folder).size > 0 ? ' If a part changes with each run, add it to `recording.mask`.' : '';
      const error = new Error(`${explain()}\nNothing was sent. ${remedy}${hint}`);
      throw Object.assign(error, { name: MISSING_RECORDING });
    }
    // A volatile prompt would otherwise spend money on each run without a word.
    if (slot.files.some((file) => isOwn(file, slot))) {
      console.warn(`tracespec is recording again. ${explain()}`);
    }
    if (this.servedRedacted) this.credentials.addPlaceholder();
    this.replayer = undefined;
  }
}
