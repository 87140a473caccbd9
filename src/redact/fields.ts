// Which name a value in data goes by. docs/credentials.md lists these rules.
import { isList, isRecord } from '../util/values.ts';
import { isSecretName, looksRandom } from './credentials.ts';
import { isHeader, isSecretColumn } from './tables.ts';

/** Where a value stands in its data. */
export interface Field {
  /** The key of the nearest object's field that holds it. */
  key?: string | undefined;
  /** The name that it goes by, which for the `value` of `{ name, value }` is the name beside it. */
  name: string;
  /** For a table or one of its rows, the names of the columns. */
  columns?: readonly string[] | undefined;
  /** It is a Kubernetes Secret or a list of them, or it is a Secret's data. */
  holds?: 'manifest' | 'secrets';
}

type Fields = Record<string, unknown>;

export function fieldOf(holder: Fields, key: string, outer: Field): Field {
  if (outer.holds === 'secrets') return { key, name: 'secret' };
  const field: Field = { key, name: nameOfField(holder, key, outer.name) };
  if (key === 'items' && holder.kind === 'SecretList') field.holds = 'manifest';
  const isData = key === 'data' || key === 'stringData';
  if (isData && (holder.kind === 'Secret' || outer.holds === 'manifest')) field.holds = 'secrets';
  const value = holder[key];
  if (isList(value) && isList(value[0])) field.columns = columnsIn(holder);
  return field;
}

function columnsIn({ columns, fields, header, headers }: Fields): string[] | undefined {
  const names = [columns, fields, header, headers].find(isList)?.map((it) => (isRecord(it) ? it.name : it));
  return names && isHeader(names) ? names : undefined;
}

/** Gives the field of each item in a list. `isPair` says that the first item names the second. */
export function itemsOf(list: readonly unknown[], field: Field, isPair = false): (at: number) => Field {
  const [first] = list;
  const { columns, ...plain } = field;
  if (columns && isList(first)) return () => field;
  if (columns?.length === list.length) {
    return (at) => (isSecretColumn(columns[at]!) ? { ...plain, name: columns[at]! } : plain);
  }
  if (isList(first) && isHeader(first) && !/headers$/i.test(field.name)) {
    // Rows of two may be pairs, as in `[['type', 'password'], ['name', 'login']]`.
    const isRow = (row: unknown): boolean =>
      first.length > 2 || (isList(row) && /[^\p{L}\s_-]/u.test(String(row[first.findIndex(isSecretColumn)])));
    return (at) => (at > 0 && isRow(list[at]) ? { ...plain, columns: first } : plain);
  }
  const isNamed = (isPair || /headers$/i.test(field.name)) && typeof first === 'string' && !isSecretName(field.name);
  return (at) => afterFlag(list, at, plain) ?? (at === 1 && isNamed ? { ...plain, name: first } : plain);
}

/** Among a command's arguments, a value goes by the name of the flag before it. */
function afterFlag(list: readonly unknown[], at: number, field: Field): Field | undefined {
  const [flag, value] = [list[at - 1], list[at]];
  const isFlag = typeof flag === 'string' && /^--(?!no-)[\w-]{1,60}$/.test(flag) && isSecretName(flag.slice(2));
  return isFlag && typeof value === 'string' && !value.startsWith('-') ? { ...field, name: flag.slice(2) } : undefined;
}

/** A field called `value` or `key` goes by the name of its holder, `outer`, or by the name beside it. */
function nameOfField(holder: Record<string, unknown>, key: string, outer: string): string {
  if (key === 'pass' && ('user' in holder || 'username' in holder)) return 'password';
  // In `secrets: { stripe: … }` the keys are free. A schema for such a field has no long word with a digit.
  const value = outer.endsWith('s') && isSecretName(outer) && holder[key];
  if (typeof value === 'string' && /^(?=.*\d)\S{16,}$/.test(value)) return 'secret';
  // As in `password: { current: … }`.
  const inner = /passw(or)?d$/i.test(outer) && !/(id|name|ref)$/i.test(key) && holder[key];
  if (typeof inner === 'string' && /^\S+$/.test(inner) && looksRandom(inner)) return 'secret';
  // The private parts of a JSON Web Key.
  if (typeof holder.kty === 'string' && /^([dpqk]|dp|dq|qi)$/.test(key)) return 'secret';
  // What a browser types into a field.
  if ((key === 'text' || key === 'value') && typeof holder.selector === 'string') {
    return holder.selector.replace(/["'\]]{1,2}$/, '');
  }
  if (key.endsWith('Value')) {
    // As in `{ ParameterKey, ParameterValue }`.
    const stem = key.slice(0, -'Value'.length);
    const label = holder[`${stem}Name`] ?? holder[`${stem}Key`];
    return typeof label === 'string' && !isSecretName(key) ? label : key;
  }
  if (key !== 'value' && key !== 'key' && key !== 'pass') return key;
  if (isSecretName(outer) || /^auth(entication)?$/.test(outer)) return 'secret';
  const label = key === 'value' && (holder.name ?? holder.key ?? holder.field ?? holder.label);
  return typeof label === 'string' ? label : key;
}
