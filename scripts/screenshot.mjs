// Remakes docs/report.png from the scripted suite in test/html/showcase. It needs chromium on PATH.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from '../test/html/chromium.mjs';

const root = resolve(import.meta.dirname, '..');
const folder = join(root, '.tmp/screenshot');
const [config, report] = [join(folder, 'vitest.config.mjs'), join(folder, 'report.html')];
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

const test = {
  root: join(root, 'test/html/showcase'),
  setupFiles: [join(root, 'matchers/vitest.ts')],
  reporters: [
    [join(root, 'src/report/vitest-reporter.ts'), { outputDir: folder, baseline: join(folder, 'baseline.json') }],
  ],
};
writeFileSync(
  config,
  `import base from '../../vitest.config.ts';\nexport default { ...base, cacheDir: import.meta.dirname, test: ${JSON.stringify(test)} };`,
);

for (const variable of ['TRACESPEC_UPDATE_BASELINE', 'HASTY']) {
  const command = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--config', config];
  spawnSync(process.execPath, command, { env: { ...process.env, [variable]: '1' }, stdio: 'inherit' });
  if (!existsSync(report)) throw new Error('The suite wrote no report.');
}

const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 940 } });
  await page.goto(pathToFileURL(report).href);
  await page.waitForSelector('.broken');
  await page.screenshot({ path: join(root, 'docs/report.png') });
} finally {
  await browser.close();
}
