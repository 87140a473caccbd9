import type * as Crypto from 'node:crypto';
import { lazyLibrary } from '../../util/library.ts';
import type { Comparison, Results } from '../results.ts';
import { packTraces } from './blocks.ts';
import { pageDataOf } from './page-data.ts';
import baseStyle from 'bundled:./page/base.css';
import script from 'bundled:./page/main.ts';
import plotStyle from 'bundled:./page/plots.css';
import runStyle from 'bundled:./page/run.css';
import suiteStyle from 'bundled:./page/suite.css';

const crypto = lazyLibrary<typeof Crypto>('node:crypto');

/** The report as one HTML file that works offline. Users' text is in it only as data, never as markup. */
export function renderHtml(results: Results, comparison?: Comparison | null): string {
  const blocks = packTraces(results.tests.flatMap((test) => test.runs.map((run) => run.trace)));
  const data = { ...pageDataOf(results, comparison), blockStarts: blocks.map((block) => block.start) };
  const style = baseStyle + suiteStyle + runStyle + plotStyle;
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  // The empty icon stops a browser from asking a server for one.
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tracespec report</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body>
<noscript>This report needs JavaScript. Download it and open it in a browser.</noscript>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
${blocks.map((block) => `<script type="text/plain" class="traces">${block.text}</script>`).join('\n')}
<script>${script}</script>
</body>
</html>
`;
}

function hashOf(text: string): string {
  return `'sha256-${crypto().createHash('sha256').update(text).digest('base64')}'`;
}
