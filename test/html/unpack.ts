import { gunzipSync } from 'node:zlib';

/** A report with its compressed traces written out, so that a test can search all that it holds. */
export function unpacked(html) {
  return html.replace(/(?<=class="traces">)[^<]*/g, (block) => gunzipSync(Buffer.from(block, 'base64')).toString());
}
