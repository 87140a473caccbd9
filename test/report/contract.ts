import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { unpacked } from '../html/unpack.ts';
import { root } from '../support/consumer.ts';
import { startProvider } from '../support/provider.ts';

/** The script of `vitest` or `jest`. TRACESPEC_RUNNERS names a node_modules folder with another release. */
export function runnerIn(project, name: string) {
  const modules = process.env.TRACESPEC_RUNNERS;
  if (modules) symlinkSync(join(modules, name), project.path(`node_modules/${name}`));
  return join(modules ?? join(root, 'node_modules'), '.bin', name);
}

/** Results without what differs from one run to the next. */
export function steady(text: string) {
  const { tests, ...rest } = JSON.parse(text);
  const brief = ({ trace, ...run }) => ({ ...run, input: trace.input, cost: trace.metrics.costUsd });
  return { ...rest, tests: tests.map((one) => ({ ...one, runs: one.runs.map(brief) })) };
}

/** What both reporters must do. `run(args, env)` runs the suite. The tests build on each other, to save runs. */
export function reporterContract(project, run, { shuffle, crash, watch, selectProject }) {
  const state: { whole?: unknown } = {};
  const results = () => JSON.parse(project.read('.tracespec/results.json'));

  test('gives every run to the test and the try that made it, and fails in CI without a baseline', async () => {
    const { code, output } = await run([], { CI: 'true', GITHUB_STEP_SUMMARY: project.path('job.md') });
    state.whole = steady(project.read('.tracespec/results.json'));
    const lines = results().tests.map(({ name, status, runs, search, judge }) =>
      [
        `${name}: ${status}`,
        ...runs.map(({ trace, attempt, verdict }) => `${trace.input} #${attempt} ${verdict}`),
        ...(search ? [`search ${search.runs} $${search.costUsd.total}`] : []),
        ...(judge ? [`judge ${judge.runs}`] : []),
      ].join(', '),
    );
    expect(lines).toEqual([
      'together > slow: passed, slow #1 passed, slow #1 passed',
      'together > quick: passed, quick #1 passed, quick #1 passed',
      'retried: passed, retried #1 failed, retried #2 passed',
      'twin: passed, twin #1 passed',
      'twin (2): passed, twin (2) #1 passed',
      'skipped: skipped',
      'no agent: passed',
      'left going: passed',
      '(outside any test): passed, beforeAll #1 null, afterAll #1 null',
      'plain: passed, plain #1 passed',
      'trials: passed, trials #1 passed, trials #1 failed, trials #1 passed, trials #1 passed',
      'own marks: passed, own marks #1 passed',
      'judged: passed, judged #1 passed, judge 1',
      'leaks: passed, leaks [redacted] #1 passed',
    ]);
    // The reporter holds a large run abridged, but both files have it whole.
    expect(results().tests.find(({ name }) => name === 'plain').runs[0].trace.metadata.page).toHaveLength(50_000);
    expect(unpacked(project.read('.tracespec/report.html'))).toContain('long '.repeat(10_000));
    expect(output).toContain('FAILED: There is no baseline at tracespec.baseline.json');
    expect(code).toBe(1);
    expect(project.read('job.md')).toContain(project.read('.tracespec/summary.md'));

    expect((await project.run('tracespec', ['diff', '--update'])).code).toBe(0);
  });

  test('fails on a regression, and still writes every report, without credentials', async () => {
    const baseline = project.read('tracespec.baseline.json');
    rmSync(project.path('.tracespec'), { recursive: true });
    const { code, output } = await run([], { REGRESS: '1' });

    expect(code).toBe(1);
    expect(output).toContain('The tool path changed from [look] to [look, pay].');
    expect(output).toContain('A new transition look -> pay.');
    expect(results().tests.at(-1).failure).toBe('The key [redacted] was refused');
    const reports = ['results.json', 'summary.md'].map((name) => project.read(`.tracespec/${name}`));
    for (const text of [...reports, unpacked(project.read('.tracespec/report.html'))]) {
      expect(text).toContain('was refused');
      expect(text).not.toContain('hush');
    }
    expect(project.read('tracespec.baseline.json')).toBe(baseline);
  });

  test('fails when no agent ran', async () => {
    const { code, output } = await run([], { SUITE: 'empty' });
    expect(output).toContain('FAILED: No agent run was recorded.');
    expect(code).toBe(1);
    expect(existsSync(project.path('.tracespec/report.html'))).toBe(true);
  });

  test('stops live runs in every worker once the suite has spent its cap', async () => {
    const provider = await startProvider(() => ({ text: 'Done' }));
    onTestFinished(provider.close);
    const OPTIONS = JSON.stringify({ maxCostUsd: 0.5, baseline: false });
    const { code, output } = await run(['--maxWorkers=2'], { SUITE: 'spend', PROVIDER: provider.url, OPTIONS });

    // Each request costs $0.10, and the other worker may have one under way. A cap for each worker would allow ten.
    expect(provider.hits).toBeOneOf([5, 6]);
    expect(output).toContain("FAILED: Live runs were stopped: the suite's cost cap of $0.50 (`maxCostUsd`) is spent.");
    expect(code).toBe(1);
    const scripted = results().tests.filter(({ name }) => name === 'scripted');
    expect(scripted.map(({ status }) => status)).toEqual(['passed', 'passed']);
  });

  const edited = { SUITE: 'edited', OPTIONS: '{ "baseline": "my baselines/é.json" }' };
  const UPDATE = { TRACESPEC_UPDATE_BASELINE: '1' };

  test('a filtered run raises no alarm, and an update from it loses nothing', async () => {
    expect((await run([], { ...edited, ...UPDATE })).code).toBe(0);
    const baseline = project.read('my baselines/é.json');
    const { code, output } = await run(['-t', 'other'], { ...edited, CI: 'true' });
    expect(output).toContain('1 test compared, 0 regressed, 6 without runs this time');
    expect(code).toBe(0);

    expect((await project.run('tracespec', ['diff', '--update'])).stdout).toContain('Wrote my baselines/é.json');
    expect(project.read('my baselines/é.json')).toBe(baseline);
  });

  test('tests of one name keep their lines when shuffled, and outside CI a renamed test is only named', async () => {
    const { code, output } = await run(shuffle, { ...edited, TITLE: 'another' });
    expect(output).toContain('6 tests compared, 0 regressed, 1 new, 1 gone');
    expect(output).toMatch(/> another\s+It is new[^]*> other\s+It is gone/);
    expect(code).toBe(0);
  });

  test('in CI a renamed test fails the build, even under a filter, in every report and command', async () => {
    const CI = 'true';
    const { code, output } = await run(['-t', 'plain'], { ...edited, TITLE: 'another', CI });
    const [diff, report] = [
      await project.run('tracespec', ['diff'], { CI }),
      await project.run('tracespec', ['report', '.tracespec/results.json', '--out', 'again'], { CI }),
    ];
    expect([code, diff.code, report.code]).toEqual([1, 1, 1]);
    const pages = [project.read('.tracespec/summary.md'), unpacked(project.read('.tracespec/report.html'))];
    for (const text of [output, diff.output, report.output, ...pages]) {
      expect(text).toMatch(
        /has 1 test that the suite no longer has.*npx tracespec diff .*--update.*a.test.cjs \S+ other/,
      );
    }
  });

  test('a crashed worker fails the build, and its tests keep their lines', async () => {
    const baseline = project.read('my baselines/é.json');
    const { code } = await run(crash, { ...edited, ...UPDATE, CRASH: "process.kill(process.pid, 'SIGKILL')" });
    expect(code).toBe(1);
    expect((await project.run('tracespec', ['diff', '--update'])).code).not.toBe(0);
    expect(project.read('my baselines/é.json')).toBe(baseline);
  });

  const projects = { SUITE: 'é projects', PROJECTS: 'web,cli', OPTIONS: '{ "baseline": "projects.json" }', CI: 'true' };

  test('projects that share a file keep their own runs', async () => {
    await run(['--maxWorkers=2'], { ...projects, ...UPDATE });
    expect(results().tests.map(({ file, name, runs }) => [file, name, ...runs.map((one) => one.trace.input)])).toEqual([
      ['é projects/a.test.cjs', '[cli] shared', 'cli'],
      ['é projects/a.test.cjs', '[web] shared', 'web'],
    ]);
  });

  test('a project that is filtered out keeps its tests, and one that is renamed loses them', async () => {
    expect((await run([`${selectProject}=web`], projects)).code).toBe(0);
    project.write({ 'app.cjs': project.read('web.cjs') });
    const { code, output } = await run([], { ...projects, PROJECTS: 'app,cli' });
    expect(output).toContain('Gone: é projects/a.test.cjs > [web] shared');
    expect(code).toBe(1);
  });

  test('in watch mode, each run is judged afresh', async () => {
    const args = [join(import.meta.dirname, 'watch.mjs'), 'edited/a.test.cjs', 'FAILED: regressions', ...watch];
    const { output } = await project.run('node', args, edited);
    expect(output).toMatch(
      /8 in 7 tests[^]*7 tests compared, 0 regressed[^]*8 in 7 tests[^]*7 tests compared, 1 regressed/,
    );
    expect(output).toContain("`npx tracespec diff --baseline 'my baselines/é.json' --update`");
  });

  return state;
}
