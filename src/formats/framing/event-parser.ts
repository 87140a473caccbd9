// The events of a long stream differ in a value or two. Matching the rest as text is several times quicker than parsing it.
import { escapeRegExp } from '../../util/spans.ts';
import { isList, setOwn } from '../../util/values.ts';
import type { Fields } from '../fields.ts';

/** A template costs about as much to make as a hundred events do to parse. */
export const PARSED_FOR_TEMPLATE = 200;
export const LONGEST_EVENT = 2000;

const SCALAR = String.raw`("(?:[^"\\]|\\.)*"|[\w.+-]+)`;

/** A pattern for a value's JSON, with a group for each scalar that varies, and how to make a value of the groups. */
interface Template {
  source: string;
  fill?: ((groups: readonly string[]) => unknown) | undefined;
}

/** A `JSON.parse` for the events of one stream. They share the parts that do not vary, so nobody may change one. */
export function eventParser(): (text: string) => unknown {
  let [pattern, fill]: [RegExp?, Template['fill']?] = [];
  let previous: unknown;
  let parsed = 0;
  return (text) => {
    if (text.length > LONGEST_EVENT) return JSON.parse(text) as unknown;
    const groups = fill && pattern!.exec(text);
    if (groups) return fill!(groups);
    const event: unknown = JSON.parse(text);
    if (++parsed % PARSED_FOR_TEMPLATE === 0) {
      const template = templateOf(event, previous, { count: 0 });
      [pattern, fill] = [new RegExp(`^${template.source}$`), template.fill];
    }
    return (previous = event);
  };
}

/** What is the same in both values is taken to stay so. */
export function templateOf(value: unknown, other: unknown, groups: { count: number }): Template {
  if (typeof value !== 'object' || value === null) {
    const json = JSON.stringify(value);
    // Infinity and -0 do not come back from their JSON.
    if (value === other && Object.is(JSON.parse(json), value)) return { source: escapeRegExp(json) };
    const group = ++groups.count;
    return { source: SCALAR, fill: (found) => JSON.parse(found[group]!) as unknown };
  }

  const members = Object.entries(value).map(([key, member]) => ({
    key,
    ...templateOf(member, (other as Fields | null | undefined)?.[key], groups),
  }));
  const labelOf = (key: string): string => (isList(value) ? '' : `${escapeRegExp(JSON.stringify(key))}: ?`);
  const inner = members.map(({ key, source }) => labelOf(key) + source).join(', ?');
  // Anthropic pads its events with spaces.
  const source = isList(value) ? `\\[${inner}\\]` : `\\{${inner} *\\}`;
  const varying = members.filter(({ fill }) => fill);
  if (varying.length === 0) return { source };
  return {
    source,
    fill(found) {
      const copy = (isList(value) ? value.slice() : { ...value }) as Record<string, unknown>;
      for (const { key, fill } of varying) setOwn(copy, key, fill!(found));
      return copy;
    },
  };
}
