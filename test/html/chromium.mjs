import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The Chromium on PATH, if there is one. */
export const chromiumPath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

/** Starts it so that it makes no request of its own. */
export async function launchChromium() {
  if (!chromiumPath) throw new Error('There is no chromium on PATH. On Debian: apt-get install chromium');
  const { chromium } = await import('playwright-core');
  const off = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
  const args = [...off, '--no-first-run', '--host-resolver-rules=MAP * ~NOTFOUND'];
  return chromium.launch({ executablePath: chromiumPath, args });
}
