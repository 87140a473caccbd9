// A column whose name is a credential's, in CSV and the like. docs/credentials.md lists these rules.
import type { Span } from '../util/spans.ts';
import { ANY_SECRET, credentialByName, MIN_SECRET_LENGTH, NAME_PART } from './credentials.ts';

/** A tool that reads a file may number its lines. */
export const LINE_NUMBER = / {0,8}\d{1,7}[→\t]/;
const NUMBERED = new RegExp(`^\uFEFF?(?:${LINE_NUMBER.source})?`);
const COLUMN_NAME = /^([\p{L}_#][\p{L}\d_.()/-]{0,60}( [\p{L}\d_.()/-]{1,30}){0,3})?$/u;
/** The line under a table's header in Markdown, and in what a database's client prints. */
const RULE = /^[ |+:]*-[-|+: ]*\r?$/;

/** A cell has no type to show these by. */
const FLAG_OR_COUNT = /^(.|\d{1,3}|n\/a)$/i;

/** A cell, which may be quoted, and the separator or the line's end after it. */
const CELLS = new Map(
  [',', ';', '\t', '|'].map((separator) => [
    separator,
    new RegExp(String.raw`(?: ?"((?:[^"]|""){0,4096})"\r?|([^${separator}\n]*))([${separator}\n]|$)`, 'y'),
  ]),
);

/** A column called `token` often lists the tokens of a language or a model. */
const isOrdinary = (value: string, name: string): boolean =>
  FLAG_OR_COUNT.test(value) || (/^token$/i.test(name) && value.length < MIN_SECRET_LENGTH);

type Cell = Span & { value: string };

/** "Reset your password" is no column of passwords. */
export const isSecretColumn = (name: string): boolean =>
  name.split(' ').length <= 2 && credentialByName(ANY_SECRET, name) === 'yes';

export const isHeader = (names: readonly unknown[]): names is string[] =>
  names.length > 1 &&
  names.every((name) => typeof name === 'string' && COLUMN_NAME.test(name)) &&
  (names as string[]).some(isSecretColumn);

/** Each cell under a header that `isCredential` accepts. */
export function findInTables(text: string, isCredential: (value: string, name: string) => boolean): Span[] {
  const found: Span[] = [];
  for (let at = 0, before = ''; at < text.length;) {
    const line = lineAt(text, at);
    const next = at + line.length + 1;
    const table = next < text.length ? headerIn(line, before, lineAt(text, next)) : undefined;
    [at, before] = [next, line];
    while (table && at < text.length) {
      const written = lineAt(text, at);
      if (!written.includes(table.separator) && !isRule(written)) break;
      const { cells, end } = readRow(text, table.isNumbered ? at + numberIn(written) : at, table.separator);
      at = end;
      if (isRule(written) || cells.length !== table.names.length) continue;
      for (const [column, { value, ...span }] of cells.entries()) {
        const name = table.names[column]!;
        if (isSecretColumn(name) && !isOrdinary(value, name) && isCredential(value, name)) found.push(span);
      }
    }
  }
  return found;
}

function lineAt(text: string, at: number): string {
  const end = text.indexOf('\n', at);
  return text.slice(at, end < 0 ? undefined : end);
}

const numberIn = (line: string): number => NUMBERED.exec(line)![0].length;
const isRule = (line: string): boolean => RULE.test(line.slice(numberIn(line)));

function headerIn(
  line: string,
  before: string,
  after: string,
): { separator: string; names: string[]; isNumbered: boolean } | undefined {
  if (line.length > 4096 || !NAME_PART.test(line)) {
    return undefined;
  }
  const header = line.slice(numberIn(line));
  for (const separator of CELLS.keys()) {
    if (!header.includes(separator)) continue;
    const names = readRow(header, 0, separator).cells.map(({ value }) => value);
    // A program's lists are indented or end in their separator, and a row among other rows is no header.
    const isFirst = before.slice(numberIn(before)).split(separator).length !== names.length;
    const isPlain = isFirst && !/^\s| \|/.test(header) && names.at(-1) !== '';
    if (isHeader(names) && (isPlain || isRule(after)))
      return { separator, names, isNumbered: /\d/.test(line.slice(0, numberIn(line))) };
  }
  return undefined;
}

function readRow(text: string, from: number, separator: string): { cells: Cell[]; end: number } {
  const pattern = CELLS.get(separator)!;
  const cells: Cell[] = [];
  for (let at = from; ;) {
    pattern.lastIndex = at;
    const [all, quoted, bare = '', after] = pattern.exec(text)!;
    const value = quoted ?? bare.trim().replace(/^`([^`]+)`$/, '$1');
    const start = at + (quoted === undefined ? bare.indexOf(value) : all.indexOf('"') + 1);
    cells.push({ start, end: start + value.length, value });
    at += all.length;
    if (after !== separator) return { cells, end: at };
  }
}
