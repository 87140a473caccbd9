import { isList, isRecord, mapValues } from '../../util/values.ts';

export type Path = readonly (string | number)[];

/** A part of some JSON data. */
export interface Part {
  path: Path;
  /** The nearest key above it, so the items of a list share the list's name. */
  name: string;
  value: unknown;
}

export const isScalar = (value: unknown): boolean => typeof value !== 'object' || value === null;

/** Every part of a value, itself first. The parts of one that `isWhole` are left out. */
export function partsOf(value: unknown, isWhole?: (part: Part) => boolean): Part[] {
  const parts: Part[] = [];
  const visit = (part: Part): void => {
    parts.push(part);
    const { path, name, value: node } = part;
    if (isWhole?.(part) || ArrayBuffer.isView(node)) return;
    if (isList(node)) node.forEach((item, index) => visit({ path: [...path, index], name, value: item }));
    else if (isRecord(node)) for (const key in node) visit({ path: [...path, key], name: key, value: node[key] });
  };
  visit({ path: [], name: '', value });
  return parts;
}

export function leavesOf(value: unknown): Part[] {
  return partsOf(value).filter((part) => isScalar(part.value));
}

/** A copy with one part replaced, or removed by `undefined`. */
export function withPart(value: unknown, [step, ...rest]: Path, part: unknown): unknown {
  if (step === undefined) return part;
  const changed = withPart(isScalar(value) ? undefined : (value as Record<string, unknown>)[step], rest, part);
  if (isList(value))
    return changed === undefined ? value.toSpliced(Number(step), 1) : value.with(Number(step), changed);
  const copy = { ...(isRecord(value) && value), [step]: changed };
  if (changed === undefined) delete copy[step];
  return copy;
}

export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (isList(value)) return value.map((item) => mapLeaves(item, change));
  return isRecord(value) ? mapValues(value, (field) => mapLeaves(field, change)) : change(value);
}

export function partAt(value: unknown, path: Path): unknown {
  return path.reduce((node, step) => (isScalar(node) ? undefined : (node as Record<string, unknown>)[step]), value);
}
