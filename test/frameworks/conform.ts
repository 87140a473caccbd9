// Runs the conformance spec on frameworks, and holds their columns of the manual's table to it. compat uses it too.
import { readFileSync } from 'node:fs';
import { conformanceSpec, type ScenarioName } from 'tracespec/conformance';
import { describe, expect, test } from 'vitest';

const VARIANTS = { 'over HTTP': {}, 'with traceTools': { wrapTools: true }, 'Mock model': { mockModel: true } };

export interface Framework {
  create: (options: any) => any;
  /** What the framework does not have, as opposed to what tracespec fails at. */
  skip?: ScenarioName[];
  /** More of those, for its mock model. */
  skipWhenMocked?: ScenarioName[];
  variants?: string[];
}

export const createAgentWith =
  (create) =>
  ({ url, tools, stream }) =>
    create({
      url: url && `${url}/v1`,
      bodies: Object.fromEntries(tools.map(({ name, execute }) => [name, execute])),
      approvals: tools.some(({ needsApproval }) => needsApproval),
      stream,
    });

export function conform(frameworks: Record<string, Framework>) {
  const rows = [...Object.keys(conformanceSpec({ createAgent: () => async () => '' })), 'Mock model'];
  for (const [framework, options] of Object.entries(frameworks)) {
    const { create, skip: lacking = [], skipWhenMocked = [], variants = Object.keys(VARIANTS) } = options;
    const tested = new Set(variants);
    for (const variant of variants) {
      const skip = variant === 'Mock model' ? [...lacking, ...skipWhenMocked] : lacking;
      const spec = conformanceSpec({ createAgent: createAgentWith(create), skip, ...VARIANTS[variant] });
      for (const name of Object.keys(spec)) tested.add(name);
      describe(`${framework}, ${variant}`, () => {
        for (const [name, scenario] of Object.entries(spec)) test(name, scenario);
      });
    }
    test(`the support table says "yes" where ${framework} has a test, and nowhere else`, () => {
      const [header, , ...lines] = supportTable();
      const column = lines.map((cells) => [cells[0], cells[header.indexOf(framework)]]);
      expect(column).toEqual(rows.map((row) => [row, tested.has(row) ? 'yes' : 'n/a']));
    });
  }
}

export function supportTable() {
  const page = readFileSync(new URL('../../docs/frameworks.md', import.meta.url), 'utf8');
  const [table] = /^(\|.*\n)+/m.exec(page.split('## Support')[1])!;
  return table
    .trim()
    .split('\n')
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
}
