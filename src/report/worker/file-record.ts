import { join } from 'node:path';
import { type Observer, testHooks } from '../../harness/hooks.ts';
import { displayRedactor, redactData, redactorFor, redactText } from '../../redact/redactor.ts';
import { currentTest } from '../../runtime/host.ts';
import type { RunPlugin } from '../../runtime/run.ts';
import type { Trace } from '../../trace/trace.ts';
import { now } from '../../util/clock.ts';
import { addToTotals, withTriggers } from '../figures.ts';
import { reportable } from '../reportable.ts';
import { TRACE_FILE, TraceWriter } from '../trace-file.ts';
import type { Channel, FileRecord, RunRecord, TestRecord } from './channel.ts';
import { costCap } from './cost-cap.ts';

/** What the runner knows of a test once it has ended. */
export interface EndedTest {
  test: object;
  key: string;
  earlierTries: boolean[];
  errors: string[];
}

type MutableRunRecord = { -readonly [Field in keyof RunRecord]: RunRecord[Field] };
type TestRuns = Pick<TestRecord, 'runs' | 'search' | 'judge'>;

interface TestFile {
  /** Every test of the file. */
  endedTests(): EndedTest[];
  /** Replaces whatever was sent before. */
  send(record: FileRecord): void;
}

/** Threads share a process id. */
const uniqueName = (): string => `${process.pid}-${process.getBuiltinModule('node:worker_threads').threadId}-${now()}`;

/** Keeps the runs of one test file, each with the test that started it. Returns the function that sends them. */
export function collectRuns(channel: Channel, file: TestFile): () => void {
  const runsByTest = new Map<object | undefined, TestRuns>();
  const records = new WeakMap<Trace, MutableRunRecord>();
  const variantsByTest = new Map<object | undefined, Set<string>>();
  const stops = new Set<string>();
  const writer = channel.folder ? new TraceWriter(join(channel.folder, `${uniqueName()}${TRACE_FILE}`)) : undefined;
  let isSent = false;
  displayRedactor().remembersAcrossRuns = true;

  function runsOf(test: object | undefined): TestRuns {
    let own = runsByTest.get(test);
    if (!own) runsByTest.set(test, (own = { runs: [] }));
    return own;
  }

  function send(): void {
    isSent = true;
    const tests = file.endedTests().flatMap(({ test, key, earlierTries, errors }): TestRecord[] => {
      const failure = errors.length > 0 ? redactText(errors.join('\n\n')) : null;
      return runsByTest.has(test) || failure ? [{ key, earlierTries, failure, ...runsOf(test) }] : [];
    });
    if (runsByTest.has(undefined)) tests.push({ key: null, earlierTries: [], failure: null, ...runsOf(undefined) });
    writer?.flush();
    file.send({
      shard: channel.shard,
      isCapped: Boolean(channel.cap),
      stops: [...stops],
      traceFile: writer?.path,
      tests,
    });
  }

  /** The user's own `afterAll` may come after ours. */
  const resend = (): void => (isSent ? send() : undefined);

  const keepRun: RunPlugin = (started) => {
    const { task: test, attempt = 1 } = currentTest().test ?? {};
    const { role } = started;
    started.on('trace', (trace) => {
      // A search's check has a side run too, the only kind with no input. It counts only if it asked a model.
      if (role === 'side' && trace.input === undefined && trace.modelCalls.length === 0) return;
      const own = runsOf(test);
      if (role === 'side') own.judge = addToTotals(own.judge, trace);
      else if (role === 'search') own.search = addToTotals(own.search, trace);
      else {
        const isTrial = role === 'trial';
        const stored = reportable(trace);
        const run: MutableRunRecord = {
          trace: writer?.add(stored) ?? stored,
          verdict: null,
          judgedBy: 'test',
          attempt,
          isTrial,
        };
        own.runs.push(run);
        records.set(trace, run);
      }
      resend();
    });
  };

  const observer: Observer = {
    onVerdict(trace, passed) {
      const run = records.get(trace);
      if (!run) return;
      run.judgedBy = 'run';
      // A run that is checked twice must pass both times.
      if (run.verdict !== 'failed') run.verdict = passed ? 'passed' : 'failed';
      resend();
    },
    onEvaluation(variants) {
      const { task: test, attempt = 1 } = currentTest().test ?? {};
      // A test may hold several evaluations, and each variant needs a name of its own in the baseline.
      const taken = variantsByTest.get(test) ?? new Set();
      variantsByTest.set(test, taken);
      const names = new Map<string, { variant: string; column: number }>();
      for (const variant of variants) {
        let name = variant;
        for (let number = 2; taken.has(`${attempt} ${name}`); number++) name = `${variant} (${number})`;
        names.set(variant, { variant: redactText(name), column: taken.size });
        taken.add(`${attempt} ${name}`);
      }
      return (trace, note) => {
        const run = records.get(trace);
        if (!run) return;
        run.judgedBy = 'run';
        const reason = note.reason && redactorFor(trace).text(note.reason);
        run.case = { ...note, ...names.get(note.variant)!, ...(reason && { reason }) };
        resend();
      };
    },
    onSearched(rules) {
      const own = runsOf(currentTest().test?.task);
      own.search &&= withTriggers(own.search, redactData(rules));
      resend();
    },
  };

  const cap = channel.cap ? [costCap(channel.cap, (reason) => stops.add(reason))] : [];
  // Without isolation one realm runs many test files, and each one's hooks replace the last.
  Object.assign(testHooks(), { plugins: [keepRun, ...cap], observer });
  return send;
}
