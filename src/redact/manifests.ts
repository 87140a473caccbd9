// The values of a Kubernetes Secret in YAML, whose keys are free. The text need not be YAML as a whole.
import type { Span } from '../util/spans.ts';
import { LINE_NUMBER } from './tables.ts';

/** A line's number, its indentation with the dash of a list's item, and its key. */
const LINE = new RegExp(
  String.raw`^(\uFEFF|${LINE_NUMBER.source})?( *(?:- +)?)(?:["']?([\w./-]{1,253})["']?:(?: +|$))?(.*)`,
  'gm',
);

interface Mapping {
  indent: number;
  /** The key that was read last. */
  key?: string | undefined;
  isSecret?: boolean;
  /** What stands under its `data`. Its `kind` may come later. */
  values: Span[];
  /** The indentation of the keys under `data`. */
  entryIndent?: number | undefined;
}

export function findInManifests(text: string): Span[] {
  if (!/kind: +["']?Secret\b/.test(text)) return [];
  const mappings: Mapping[] = [];
  const open: Mapping[] = [];
  for (const { index, 0: line, 1: number = '', 2: lead = '', 3: key, 4: rest = '' } of text.matchAll(LINE)) {
    if (!key && /^(#|\s*$)/.test(rest)) continue;
    if (!key && !lead) open.length = 0;
    const indent = lead.length;
    const holder = open.at(-1);
    const end = index + line.trimEnd().length;
    if (holder && /^(data|stringData)$/.test(holder.key ?? '') && lead.search(/-|$/) > holder.indent) {
      const last = holder.values.at(-1);
      if (indent <= (holder.entryIndent ??= indent) || !last) {
        holder.values.push(scalarAt(rest.trimEnd(), index + line.length - rest.length));
      } else {
        // A value of several lines is one credential.
        if (last.start === last.end) last.start = index + number.length + lead.search(/-|$/);
        last.end = end;
      }
      continue;
    }
    if (!key) continue;
    while ((open.at(-1)?.indent ?? -1) >= indent + (lead.includes('-') ? 0 : 1)) open.pop();
    if (open.at(-1)?.indent !== indent) {
      open.push({ indent, values: [] });
      mappings.push(open.at(-1)!);
    }
    const mapping = Object.assign(open.at(-1)!, { key, entryIndent: undefined });
    if (key === 'kind') mapping.isSecret = /^["']?Secret\b/.test(rest);
  }
  return mappings.flatMap(({ isSecret, values }) => (isSecret ? values.filter(({ start, end }) => end > start) : []));
}

/** Without its quotes and its comment. It is empty if the value begins on the next line. */
function scalarAt(written: string, start: number): Span {
  const [, quote = '', value = ''] = /^(["'])(.*)\1/.exec(written) ?? [];
  if (quote) return { start: start + 1, end: start + 1 + value.length };
  return { start, end: start + (/^[|>]/.test(written) ? 0 : written.split(' #', 1)[0]!.length) };
}
