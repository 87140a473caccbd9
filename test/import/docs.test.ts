import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConsumer, root } from '../support/consumer.ts';
import { corpusPath, describeCorpus } from '../support/corpus.ts';

const page = readFileSync(join(root, 'docs/importing.md'), 'utf8');
const blocksOf = (language) =>
  Array.from(page.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms')), ([, code]) => code);

describeCorpus("importing.md's examples on published runs", () => {
  const [rules, script] = blocksOf('js');
  const project = createConsumer({
    'rules.mjs': rules,
    'retail.mjs': script,
    'gpt-4o-airline.json': readFileSync(corpusPath('tau-bench/gpt-4o-airline.json'), 'utf8'),
    'toolorchestra_retail_gpt-5_1trial.json': readFileSync(corpusPath('tau2-bench/toolorchestra-retail.json'), 'utf8'),
  });

  test('the command prints what the page shows', async () => {
    const [command, ...shown] = blocksOf('text')[0].split('\n');
    const { stdout } = await project.run('tracespec', command.split(' ').slice(3));
    expect(stdout).toBe(shown.join('\n'));
  });

  test('so does the script', async () => {
    const { stdout } = await project.run('node', ['retail.mjs']);
    expect(script).toContain(`// ${stdout}`);
  });
});
