// What can be searched in the body of a request, and the attachments that cannot.
import { isUtf8 } from 'node:buffer';
import type { RequestBody } from '../trace/sent.ts';
import { fieldLabel } from '../util/format.ts';
import { isList, isRecord } from '../util/values.ts';
import { BLOB, jsonIn } from './rules/texts.ts';

interface Place {
  path: string;
  /** The field that holds it. */
  name: string;
  /** Inside a text or a tool's own data, where the name of a field means nothing to a provider. */
  isData?: boolean;
  /** In what a provider gave the agent to send back, such as encrypted reasoning. */
  isProvidersOwn?: boolean;
}

/** One text of a request. */
export interface RequestText extends Place {
  text: string;
  isBase64?: boolean;
  /** The text only encodes a file that is not text, or says where one is. */
  isUnreadFile?: boolean;
}

/** A shorter word or id may decode to text by chance. */
export const SHORTEST_FILE = 16;
const JSON_ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g;
const DATA_URL = /(?<=\bdata:[\w/+.;=-]*;base64,)[\w+/-]+/g;
const TOOL_DATA = /^(args|arguments|input|response|json|tools|toolConfig)$/;
const PROVIDERS_OWN = /signature|encrypted|redacted/i;
/** Where the providers' formats hold a file, and where a block of a message says where one is. */
const FILE_FIELD = /^(data|bytes|images|file_data)$/;
const FILE_LINK =
  /\.(content|parts|output)(\[\d+\])?\.((image|audio|video|file)_(url|id)(\.url)?|file\.file_(id|data)|(source|data)\.(url|file_id)|file_?data\.file_?uri|\w+\.source\.s3Location\.uri)$|^input.*\]\.uri$/i;

/** Leaves out the parts in `searched`, and adds the others to it. */
export function* requestTexts(body: RequestBody, searched: Set<unknown>): Generator<RequestText> {
  for (const [name, field] of Object.entries(body)) {
    for (const [index, part] of [field].flat().entries()) {
      if (searched.has(part)) continue;
      searched.add(part);
      const path = isList(field) ? `${name}[${index}]` : name;
      yield* textsAt(part, { path, name, isData: name !== 'input' && TOOL_DATA.test(name) });
    }
  }
}

/** Every text, number and key. */
function* textsAt(value: unknown, place: Place): Generator<RequestText> {
  const { path } = place;
  if (isList(value)) {
    for (const [index, item] of value.entries()) yield* textsAt(item, { ...place, path: `${path}[${index}]` });
  } else if (isRecord(value)) {
    const type = typeof value.type === 'string' ? value.type : '';
    for (const [name, field] of Object.entries(value)) {
      const isData = place.isData || TOOL_DATA.test(name);
      const isProvidersOwn = !isData && (place.isProvidersOwn || PROVIDERS_OWN.test(`${type} ${name}`));
      yield* textsAt(field, { path: `${path}.${fieldLabel(name)}`, name, isData, isProvidersOwn });
      yield { path, name: '', text: name };
    }
  } else if (typeof value === 'number') yield { ...place, text: String(value) };
  else if (typeof value === 'string') yield* readingsOf(value, place);
}

/** What JSON inside a text holds comes before that text, since its place says more. */
function* readingsOf(text: string, place: Place): Generator<RequestText> {
  const inside = { ...place, isData: true };
  const json = jsonIn(text);
  if (json !== undefined) yield* textsAt(json, inside);

  const files = new Set<string>();
  const takeFile = (file: string): string => {
    files.add(file);
    return '…';
  };
  const words = text.replace(DATA_URL, takeFile).replace(BLOB, takeFile);
  const isLink = !place.isData && FILE_LINK.test(place.path) && !text.startsWith('data:');
  const isBare = text.length >= SHORTEST_FILE && !/[^\w+/=\r\n-]/.test(text);
  yield { ...place, text: words, isUnreadFile: isLink && !(isBare && place.name === 'file_data') };
  if (files.size > 0) yield { ...place, text, isBase64: true };

  // A template may have JSON among its words.
  const plain = json === undefined ? words.replace(JSON_ESCAPE, (it) => JSON.parse(`"${it}"`) as string) : words;
  if (plain !== words) yield* readingsOf(plain, inside);

  // An id is written in the same letters as base64, so a short one is a file only where the format has one.
  const isFile = files.size > 0 || (!place.isData && FILE_FIELD.test(place.name));
  for (const file of isBare ? [text] : json === undefined ? files : []) {
    const bytes = Buffer.from(file, 'base64');
    const isText = isUtf8(bytes) && bytes.toString('latin1', 0, 5) !== '%PDF-';
    if (isText) yield* readingsOf(bytes.toString(), inside);
    else if (isFile && !place.isProvidersOwn) yield { ...place, text: words, isUnreadFile: true };
  }
}
