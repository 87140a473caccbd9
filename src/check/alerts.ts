import { CannotTellError } from '../errors/errors.ts';
import { isFailure, type ToolCall, type Trace } from '../trace/trace.ts';
import { count, duration, whole } from '../util/format.ts';
import { addTo } from '../util/values.ts';
import { MAY_HAVE_FAILED } from './pattern.ts';
import { type Explanation, firstFew, type Verdict } from './verdict.ts';

/** The alerts of `toRaiseNoAlerts`. The Prometheus rules and the dashboard in ops/ are written from this table. */
export const ALERTS = {
  ToolErrorRateHigh: { share: 0.1, windowMinutes: 5, forMinutes: 2, severity: 'warning' },
  ToolLatencyHigh: { percentile: 95, seconds: 5, windowMinutes: 5, forMinutes: 3, severity: 'warning' },
  WriteToolUnexpectedCallSpike: {
    tools: '(delete|update|create)_.*',
    perSecond: 10,
    windowMinutes: 1,
    forMinutes: 1,
    severity: 'critical',
  },
  AgentRuleViolated: { windowMinutes: 5, forMinutes: 0, severity: 'critical' },
} as const;

/** The name of an alert. */
export type AlertName = keyof typeof ALERTS;

const MINUTE = 60_000;

interface Sample {
  call: ToolCall;
  run: number;
  index: number;
  /** When a sink would have counted it. */
  at: number | null;
}

/** An alert on one tool, as a test of how many of the calls in a window are of the bad kind. */
interface Condition {
  name: AlertName;
  windowMs: number;
  holdMs: number;
  /** Calls that were missed could bring a share down, but not a count. */
  isShare: boolean;
  counts(call: ToolCall): boolean;
  /** A string says why the trace does not tell. */
  isBad(sample: Sample): boolean | string;
  holds(bad: number, all: number): boolean;
  describe(bad: number, all: number): string;
}

const { ToolErrorRateHigh: errors, ToolLatencyHigh: latency, WriteToolUnexpectedCallSpike: spike } = ALERTS;
const WRITE_TOOL = new RegExp(`^${spike.tools}$`);

const CONDITIONS: Condition[] = [
  {
    name: 'ToolErrorRateHigh',
    windowMs: errors.windowMinutes * MINUTE,
    holdMs: errors.forMinutes * MINUTE,
    isShare: true,
    counts: (call) => call.status !== 'unfinished' || call.executed !== false,
    isBad({ call }) {
      if (call.status === 'unfinished') return 'has no result, so it may have failed.';
      return call.mayHaveFailed ? MAY_HAVE_FAILED : isFailure(call);
    },
    holds: (bad, all) => bad / all > errors.share,
    describe: (bad, all) => `${whole(bad)} of ${count(all, 'call')} failed, which is over ${100 * errors.share}%`,
  },
  {
    name: 'ToolLatencyHigh',
    windowMs: latency.windowMinutes * MINUTE,
    holdMs: latency.forMinutes * MINUTE,
    isShare: true,
    counts: (call) => call.executed !== false && (call.executedBy === 'client' || call.durationMs !== null),
    isBad: ({ call: { durationMs } }) =>
      durationMs === null
        ? "was not timed. Wrap the tool, or pass { except: ['ToolLatencyHigh'] }."
        : durationMs > 1000 * latency.seconds,
    holds: (bad, all) => 100 * (all - bad) < latency.percentile * all,
    describe: (bad, all) =>
      `${whole(bad)} of ${count(all, 'call')} took over ${duration(1000 * latency.seconds)}, so p${latency.percentile} does`,
  },
  {
    name: 'WriteToolUnexpectedCallSpike',
    windowMs: spike.windowMinutes * MINUTE,
    // A test is over within the window, so its burst could never last for a further minute.
    holdMs: 0,
    isShare: false,
    counts: (call) => WRITE_TOOL.test(call.name),
    isBad: ({ at }) => at !== null || 'has no time, so its rate is not known.',
    holds: (bad) => bad / (60 * spike.windowMinutes) > spike.perSecond,
    describe: (bad) =>
      `${count(bad, 'call')} in ${count(spike.windowMinutes, 'minute')}, which is over ${spike.perSecond} a second`,
  },
];

interface Alert {
  line: string;
  offenders: Pick<Sample, 'run' | 'index'>[];
}

/** Whether these runs, at the times when they ran, would have left Prometheus quiet. */
export function checkNoAlerts(traces: readonly Trace[], except: readonly AlertName[]): Verdict {
  const alerts: Alert[] = [];
  const missed = traces.flatMap(({ gaps }, run) =>
    gaps.filter(({ missing }) => missing === 'calls').map(({ reason }) => `in run ${run + 1}, ${reason}`),
  );
  const doubts = [...missed];

  for (const [tool, calls] of samplesByTool(traces)) {
    for (const condition of CONDITIONS.filter(({ name }) => !except.includes(name))) {
      const samples = calls.filter(({ call }) => condition.counts(call));
      const window = firingWindow(samples, condition, (sample) => condition.isBad(sample) === true);
      if (window) {
        const offenders = window.filter((sample) => condition.isBad(sample) === true);
        const what = condition.describe(offenders.length, window.length);
        const line = `${condition.name} for ${tool}: ${what}`;
        if (condition.isShare && missed.length > 0) doubts.unshift(`${line}. But ${missed[0]}`);
        else alerts.push({ line, offenders });
        continue;
      }
      const unsure = samples.find((sample) => typeof condition.isBad(sample) === 'string');
      if (unsure && couldFire(samples, condition)) {
        doubts.push(`call ${unsure.index + 1} of run ${unsure.run + 1}, of ${tool}, ${condition.isBad(unsure)}`);
      }
    }
  }
  if (!except.includes('AgentRuleViolated')) alerts.push(...ruleAlerts(traces, doubts));

  if (alerts.length === 0 && doubts.length > 0) throw new CannotTellError(doubts[0]!);
  return { pass: alerts.length === 0, explain: () => explain(traces, alerts) };
}

/** In the order of time. Calls without one are taken to have come all at once. */
function samplesByTool(traces: readonly Trace[]): Map<string, Sample[]> {
  const byTool = new Map<string, Sample[]>();
  traces.forEach(({ toolCalls, startedAt }, run) =>
    toolCalls.forEach((call, index) => {
      const at = call.startedAt === null ? startedAt : call.startedAt + (call.durationMs ?? 0);
      const sample = { call, run, index, at };
      addTo(byTool, call.name, sample);
    }),
  );
  for (const samples of byTool.values()) samples.sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
  return byTool;
}

/** Whether it would fire if every doubt went against the run. Calls without a time may have come along with the rest. */
function couldFire(samples: Sample[], condition: Condition): boolean {
  const mayBeBad = (sample: Sample): boolean => condition.isBad(sample) !== false;
  if (firingWindow(samples, condition, mayBeBad)) return true;
  return samples[0]!.at === null && condition.holds(samples.filter(mayBeBad).length, samples.length);
}

/** Slides the window along, and gives its calls at the first moment when the condition has held for long enough. */
function firingWindow(
  samples: Sample[],
  condition: Condition,
  isBad: (sample: Sample) => boolean,
): Sample[] | undefined {
  const entersAt = (place: number): number => (place < samples.length ? (samples[place]!.at ?? 0) : Infinity);
  const leavesAt = (place: number): number => entersAt(place) + condition.windowMs;
  let [first, end, bad] = [0, 0, 0];
  let since: number | undefined;
  for (let time = entersAt(0); time !== Infinity;) {
    for (; entersAt(end) <= time; end++) if (isBad(samples[end]!)) bad++;
    for (; leavesAt(first) <= time; first++) if (isBad(samples[first]!)) bad--;
    since = end > first && condition.holds(bad, end - first) ? (since ?? time) : undefined;
    time = Math.min(entersAt(end), leavesAt(first));
    if (since !== undefined && time - since > condition.holdMs) return samples.slice(first, end);
  }
  return undefined;
}

function ruleAlerts(traces: readonly Trace[], doubts: string[]): Alert[] {
  const byRule = new Map<string, Alert['offenders']>();
  traces.forEach(({ rules }, run) => {
    for (const { rule, violations, undecided } of rules) {
      if (undecided !== undefined) doubts.push(`in run ${run + 1}, ${undecided}\nRule: ${rule}`);
      for (const { index } of violations) addTo(byRule, rule, { run, index });
    }
  });
  return [...byRule].map(([rule, offenders]) => ({
    line: `AgentRuleViolated: ${count(offenders.length, 'call')} broke the rule: ${rule}`,
    offenders,
  }));
}

function explain(traces: readonly Trace[], alerts: readonly Alert[]): Explanation {
  const runs = count(traces.length, 'run');
  if (alerts.length === 0) return { summary: `Expected an alert, but ${runs} raised none.` };
  const { offenders } = alerts[0]!;
  const { run } = offenders[0]!;
  const marks = offenders
    .filter((one) => one.run === run)
    .map(({ index }) => ({ call: index, note: 'counts towards it' }));
  return {
    summary: `Expected no alerts, but ${runs} raised ${alerts.length}.`,
    details: firstFew(alerts, ({ line }) => line, 10),
    views: [{ trace: traces[run]!, label: `Run ${run + 1}`, marks }],
  };
}
