import { type Observer, testHooks } from '../../harness/hooks.ts';
import { redactData, redactText } from '../../redact/redactor.ts';
import { currentTest } from '../../runtime/host.ts';
import type { RunPlugin } from '../../runtime/run.ts';
import type { Trace } from '../../trace/trace.ts';
import { addToTotals, withTriggers } from '../figures.ts';
import { reportable } from '../reportable.ts';
import type { Channel, FileRecord, RunRecord, TestRecord } from './channel.ts';
import { costCap } from './cost-cap.ts';

/** What the runner knows of a test once it has ended. */
export interface Ended {
  test: object;
  key: string;
  earlierTries: boolean[];
  errors: string[];
}

type Kept = { -readonly [Field in keyof RunRecord]: RunRecord[Field] };
type Work = Pick<TestRecord, 'runs' | 'search' | 'judge'>;

interface Runner {
  /** Every test of the file. */
  endedTests(): Ended[];
  /** Replaces whatever was sent before. */
  send(record: FileRecord): void;
}

/** Keeps the runs of one test file, each with the test that started it. Returns the function that sends them. */
export function startRecording(channel: Channel, runner: Runner): () => void {
  const works = new Map<object | undefined, Work>();
  const kept = new WeakMap<Trace, Kept>();
  const stops = new Set<string>();
  let isSent = false;

  function workOf(test: object | undefined): Work {
    let work = works.get(test);
    if (!work) works.set(test, (work = { runs: [] }));
    return work;
  }

  function send(): void {
    isSent = true;
    const tests = runner.endedTests().flatMap(({ test, key, earlierTries, errors }): TestRecord[] => {
      const failure = errors.length > 0 ? redactText(errors.join('\n\n')) : null;
      return works.has(test) || failure ? [{ key, earlierTries, failure, ...workOf(test) }] : [];
    });
    if (works.has(undefined)) tests.push({ key: null, earlierTries: [], failure: null, ...workOf(undefined) });
    runner.send({ shard: channel.shard, isCapped: Boolean(channel.cap), stops: [...stops], tests });
  }

  /** The user's own `afterAll` may come after ours. */
  const resend = (): void => (isSent ? send() : undefined);

  const keepRun: RunPlugin = (started) => {
    const { task: test, attempt = 1 } = currentTest().test ?? {};
    const { role } = started;
    started.on('trace', (trace) => {
      // A search's check has a side run too, and mostly asks no model.
      if (role === 'side' && trace.modelCalls.length === 0) return;
      const work = workOf(test);
      if (role === 'side') work.judge = addToTotals(work.judge, trace);
      else if (role === 'search') work.search = addToTotals(work.search, trace);
      else {
        const isTrial = role === 'trial';
        const run: Kept = { trace: reportable(trace), verdict: null, judgedBy: 'test', attempt, isTrial };
        work.runs.push(run);
        kept.set(trace, run);
      }
      resend();
    });
  };

  const observer: Observer = {
    onVerdict(trace, passed) {
      const run = kept.get(trace);
      if (!run) return;
      run.judgedBy = 'run';
      // A run that is checked twice must pass both times.
      if (run.verdict !== 'failed') run.verdict = passed ? 'passed' : 'failed';
      resend();
    },
    onSearched(rules) {
      const work = workOf(currentTest().test?.task);
      work.search &&= withTriggers(work.search, redactData(rules));
      resend();
    },
  };

  const cap = channel.cap ? [costCap(channel.cap, (reason) => stops.add(reason))] : [];
  // Without isolation one realm runs many test files, and each one's recorder replaces the last.
  Object.assign(testHooks(), { plugins: [keepRun, ...cap], observer });
  return send;
}
