import { isList, isRecord, mapValues } from '../../util/values.ts';
import { changeEmbedded, embeddedJson } from './embedded-json.ts';
import type { Mask } from './options.ts';

const MASKED = '[masked]';

/** A function that copies JSON data with its volatile parts masked. Masking twice changes nothing more. */
export function masker(mask: Mask): <Data>(data: Data) => Data {
  if (mask.length === 0) return (data) => data;
  const fields = new Set(mask.filter((part) => typeof part === 'string'));
  const patterns = mask
    .filter((part) => typeof part !== 'string')
    .map((pattern) => new RegExp(pattern.source, `${pattern.flags.replace(/[gy]/g, '')}g`));

  const maskText = (text: string): string =>
    patterns.reduce(
      (masked, pattern) =>
        masked
          .split(MASKED)
          .map((part) => part.replace(pattern, (match) => match && MASKED))
          .join(MASKED),
      text,
    );
  const apply = (value: unknown, change: (text: string) => string): unknown => {
    if (isList(value)) return value.map((item) => apply(item, change));
    if (isRecord(value)) return mapValues(value, (field, key) => (fields.has(key) ? MASKED : apply(field, change)));
    if (typeof value !== 'string') return value;
    const data = fields.size > 0 ? embeddedJson(value) : undefined;
    return change(data ? changeEmbedded(value, data, (inner) => apply(inner, String)) : value);
  };
  return <Data>(data: Data) => apply(data, maskText) as Data;
}
