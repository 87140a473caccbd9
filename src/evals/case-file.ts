import { extname } from 'node:path';
import { ImportError, parseJson, readText } from '../import/json-file.ts';
import { preview } from '../redact/preview.ts';
import { count } from '../util/format.ts';
import { lazyLibrary } from '../util/library.ts';
import { isList, isRecord, setOwn } from '../util/values.ts';

/** A case as it was written, and where. */
export interface Row {
  readonly value: unknown;
  readonly place: string;
}

interface CsvRecord {
  record: string[];
  /** `lines` is the line on which the record ends. */
  info: { lines: number };
}

const csv = lazyLibrary<{ parse(text: string, options: object): CsvRecord[] }>('csv-parse/sync');

const READERS: Readonly<Record<string, (text: string, path: string) => Row[]>> = {
  '.jsonl': jsonLines,
  '.ndjson': jsonLines,
  '.json': jsonList,
  '.csv': table,
  '.tsv': table,
};

export function readCaseFile(path: string): Row[] {
  const read = READERS[extname(path).toLowerCase()];
  if (!read) throw new ImportError(path, 'a file of cases must end in .jsonl, .json, .csv or .tsv');
  return read(readText(path).replace(/\r\n?/g, '\n'), path);
}

function jsonLines(text: string, path: string): Row[] {
  return text
    .split('\n')
    .flatMap((line, index) =>
      line.trim() ? { value: parseJson(line, path, index + 1), place: `${path}, line ${index + 1}` } : [],
    );
}

function jsonList(text: string, path: string): Row[] {
  const list = parseJson(text, path);
  if (!isList(list)) throw new ImportError(path, `it must hold a list of cases, but holds ${preview(list, 60)}`);
  return list.map((value, index) => ({ value, place: `${path}, case ${index + 1}` }));
}

/** The header is the first row with an `input` column, and the delimiter is the one that gives the earliest and widest. */
function table(text: string, path: string): Row[] {
  const [best] = [',', ';', '\t', '|']
    .map((delimiter) => readTable(text, delimiter))
    .sort(
      (a, b) =>
        a.headerLine - b.headerLine ||
        b.header.length - a.header.length ||
        Number(Boolean(a.error)) - Number(Boolean(b.error)),
    );
  const { above, header, headerLine, records, error } = best!;
  if (error) throw new ImportError(`${path}, line ${error.line}`, error.reason);
  if (header.length === 0) {
    throw new ImportError(path, text.trim() ? 'no row is a header with an `input` column' : 'the file is empty');
  }
  const [first, second] = above.filter(({ record }) => widthOf(record) >= widthOf(header));
  // Rows as wide as this one make it a row of data, unless they are one title that an empty row sets off.
  if (first && (second || !above.some(({ record, line }) => line > first.line && widthOf(record) === 0))) {
    const advice = `If the header is line ${headerLine}, remove the rows above it`;
    throw new ImportError(`${path}, line ${first.line}`, `this header has no \`input\` column. ${advice}`);
  }
  const names = header.map(fieldName);
  const repeated = names.find((name, column) => name && names.indexOf(name) < column);
  if (repeated) throw new ImportError(path, `the header has the column ${preview(repeated)} twice`);

  return records.map(({ record, line }) => {
    const place = `${path}, line ${line}`;
    return { value: caseOf(record, header, place), place };
  });
}

interface TableRow {
  record: string[];
  line: number;
}

interface Table {
  above: TableRow[];
  header: string[];
  headerLine: number;
  records: TableRow[];
  error?: { line: number; reason: string };
}

/** Spreadsheets leave empty columns after the last, and data frames an unnamed index before the first. */
const widthOf = (record: string[]): number => record.findLastIndex((cell) => cell.trim()) + 1;

function readTable(text: string, delimiter: string): Table {
  const found: Table = { above: [], header: [], headerLine: Number.MAX_SAFE_INTEGER, records: [] };
  let line = 1;
  const keep = ({ record, info }: CsvRecord): null => {
    if (found.header.length > 0) {
      if (widthOf(record) > 0) found.records.push({ record, line });
    } else if (record.some((cell) => fieldName(cell) === 'input')) [found.header, found.headerLine] = [record, line];
    else found.above.push({ record, line });
    line = info.lines + 1;
    return null;
  };
  try {
    csv().parse(text, {
      delimiter,
      info: true,
      trim: true,
      relax_column_count: true,
      relax_quotes: true,
      on_record: keep,
    });
  } catch (error) {
    // The parser's own message quotes the text, which may hold credentials.
    if (!isRecord(error) || !String(error.code).includes('QUOTE')) throw error;
    found.error = { line, reason: 'a quoted cell is not closed properly. Write a quote inside one as ""' };
  }
  return found;
}

/** `INPUT` and `Input` are `input`. `OrderId` and `Order ID` are `orderId`. */
function fieldName(heading: string): string {
  const words = heading.split(/\s+/).filter(Boolean);
  return words
    .map((word) => (word === word.toUpperCase() ? word.toLowerCase() : word))
    .map((word, place) => (place === 0 ? word.charAt(0).toLowerCase() : word.charAt(0).toUpperCase()) + word.slice(1))
    .join('');
}

function caseOf(record: string[], header: string[], place: string): Record<string, unknown> {
  const width = widthOf(header);
  if (record.length < width || widthOf(record) > width) {
    const advice = record.length < width ? '' : '. Put quotes around a cell that holds the delimiter';
    throw new ImportError(place, `this row has ${count(record.length, 'cell')}, and the header has ${width}${advice}`);
  }
  if (width > 1 && header.every((heading, column) => heading === record[column])) {
    throw new ImportError(place, 'this row repeats the header');
  }
  const fields: Record<string, unknown> = {};
  for (const [column, heading] of header.entries()) {
    const [name, value] = [fieldName(heading), record[column]];
    if (!name || !value) continue;
    setOwn(fields, name, value);
    // A check may well read the column by its heading.
    if (name !== heading.trim()) Object.defineProperty(fields, heading.trim(), { value, configurable: true });
  }
  return fields;
}
