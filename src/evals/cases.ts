import type { StandardSchemaV1 } from '@standard-schema/spec';
import { assertNoSurplus } from '../check/arity.ts';
import { UsageError } from '../errors/errors.ts';
import { ImportError } from '../import/json-file.ts';
import { excerpt, preview } from '../redact/preview.ts';
import { redactText } from '../redact/redactor.ts';
import { snapshot } from '../trace/snapshot.ts';
import { sha256 } from '../util/digest.ts';
import { canonical, isList, isRecord } from '../util/values.ts';
import { readCaseFile, type Row } from './case-file.ts';

/** One case of an evaluation. It may have any fields of your own. */
export interface Case<Input = unknown> {
  /** Names the case in reports, the baseline and recordings. Defaults to the start of its input. */
  readonly id?: string | number | undefined;
  readonly input: Input;
  readonly expected?: unknown;
}

/** A case from a file that no schema has checked. Its fields fit any parameter; a schema gives them real types. */
export type FileCase<Input = unknown> = { readonly id?: string; readonly input: Input; readonly expected: never } & {
  readonly [field: string]: never;
};

export interface NamedCase {
  readonly id: string;
  readonly value: Case;
}

type Refuse = (place: string, reason: string) => Error;

const ID_WIDTH = 48;
const inFile: Refuse = (place, reason) => new ImportError(place, reason);
const inList: Refuse = (place, reason) => new UsageError(`${place}: ${reason}.`);

/** Reads the cases of a JSONL, JSON or CSV file. A Standard Schema, such as Zod's, checks, converts and types each. */
export function loadCases<Loaded extends Case>(
  path: string,
  schema: StandardSchemaV1<unknown, Loaded>,
): Promise<Loaded[]>;
export function loadCases<Loaded extends Case = FileCase<never>>(path: string): Promise<Loaded[]>;
export async function loadCases(path: string, schema?: StandardSchemaV1): Promise<Case[]> {
  assertNoSurplus(arguments, 2, 'loadCases');
  if (typeof path !== 'string') throw new UsageError(`loadCases takes a path, but received ${preview(path)}.`);
  if (schema !== undefined && typeof schema?.['~standard']?.validate !== 'function') {
    throw new UsageError(`loadCases takes a Standard Schema, such as Zod's, but received ${preview(schema)}.`);
  }
  const rows = [];
  for (const row of readCaseFile(path)) rows.push(schema ? await validated(row, schema) : row);
  return named(rows, path, inFile).map(({ value }) => value);
}

async function validated({ value, place }: Row, schema: StandardSchemaV1): Promise<Row> {
  const result = await schema['~standard'].validate(value);
  if (result.issues) {
    const { path = [], message } = result.issues[0]!;
    const field = path.map((part) => String(typeof part === 'object' ? part.key : part)).join('.');
    throw new ImportError(place, `${field && `\`${field}\`: `}${excerpt(message, 300)}`);
  }
  // A schema drops the fields that it does not list, and the baseline knows a case by its id.
  const keepsId = isRecord(value) && isRecord(result.value) && value.id !== undefined;
  return { value: keepsId ? { id: value.id, ...(result.value as object) } : result.value, place };
}

/** The cases of the `cases` option, each with an id of its own. */
export function casesOf(given: unknown): NamedCase[] {
  if (typeof given === 'string') return named(readCaseFile(given), given, inFile);
  if (!isList(given)) {
    throw new UsageError(`cases must be a list, or the path of a file, but is ${preview(given, 60)}.`);
  }
  const rows = Array.from(given, (value, index) => ({ value, place: `cases[${index}]` }));
  return named(rows, 'cases', inList);
}

function named(rows: readonly Row[], source: string, refuse: Refuse): NamedCase[] {
  if (rows.length === 0) throw refuse(source, 'there are no cases');
  const places = new Map<string, string>();
  const repeats = new Map<string, number>();
  return rows.map(({ value, place }) => {
    if (!isRecord(value) || value.input === undefined) {
      throw refuse(place, `a case must be an object with an \`input\`, but this is ${preview(value, 60)}`);
    }
    const given = value.id ?? undefined;
    if (given !== undefined && !Number.isFinite(given) && !(typeof given === 'string' && given.trim())) {
      throw refuse(place, `\`id\` must be text or a number, but is ${preview(given, 60)}`);
    }
    let id = given === undefined ? idFrom(value.input) : reportableId(`${given as string | number}`);
    if (given === undefined) {
      const times = (repeats.get(id) ?? 0) + 1;
      repeats.set(id, times);
      if (times > 1) id = `${id} (${times})`;
    }
    if (places.has(id)) throw refuse(place, `the id ${preview(id)} is also that of ${places.get(id)}`);
    places.set(id, place);
    return { id, value: value as unknown as Case };
  });
}

/** A report removes credentials, and two ids must still differ then. */
function reportableId(id: string): string {
  const shown = redactText(id);
  return shown === id ? id.normalize() : `${shown} ${sha256(id).slice(0, 6)}`;
}

/** Not the case's place, which would change with each row that is added above it. */
function idFrom(input: unknown): string {
  const copy = snapshot(input);
  const shown =
    typeof copy === 'string' ? excerpt(copy.replace(/\s+/g, ' ').trim(), ID_WIDTH) : preview(copy, ID_WIDTH);
  return shown && shown === copy ? shown.normalize() : `${shown} ${sha256(canonical(copy)).slice(0, 6)}`;
}
