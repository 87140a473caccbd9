import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import { chromiumPath, launchChromium } from './chromium.mjs';

/**
 * `describe`, with a function that opens a report from a file. Any request, script error or breach of the page's
 * policy fails the test. Skipped with a visible note where there is no Chromium.
 */
export function describeInChromium(name, body) {
  if (!chromiumPath) {
    console.warn(`Skipping "${name}": there is no chromium on PATH.`);
    return describe(name, (test) => test.skip('needs Chromium'));
  }
  return describe(name, () => {
    let browser, page, folder;
    let files = 0;
    const troubles = [];
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), 'tracespec-html-'));
      browser = await launchChromium();
      page = await browser.newPage();
      page.setDefaultTimeout(15_000);
      page.on('pageerror', (error) => troubles.push(error.stack));
      page.on('console', (message) => troubles.push(message.text()));
      page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    });
    afterEach(() => expect(troubles.splice(0)).toEqual([]));
    afterAll(async () => {
      await browser?.close();
      rmSync(folder, { recursive: true, force: true });
    });
    body(async (html, { hash = '', width = 1280, colorScheme = 'light' } = {}) => {
      const path = join(folder, `${files++}.html`);
      writeFileSync(path, html);
      await page.setViewportSize({ width, height: 900 });
      await page.emulateMedia({ colorScheme });
      await page.goto(pathToFileURL(path).href + hash);
      return page;
    });
  });
}

/** Waits until the page has drawn what its address says. */
export const settled = (page) =>
  page.waitForFunction(
    () => document.querySelector('main:not([aria-busy]) > *') && !document.querySelector('[open]:not(:has(> .detail))'),
  );

/** The text of each match, on one line, for `toEqual` and its like to wait on. */
export const texts = (page, selector) =>
  expect.poll(
    async () => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim()),
    { timeout: 15_000, interval: 10 },
  );
