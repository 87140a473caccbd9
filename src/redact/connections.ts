// The password of a connection string that is no URL. docs/credentials.md lists these rules.
import { matchesOf, type Span } from '../util/spans.ts';
import { looksRandom } from './credentials.ts';

/** `user:password@` or `user/password@`. It is read backwards from the last `@` of a word. */
const LOGIN =
  /@(?![^\s/:'"`\\(@]{0,200}@)(?<=(?<![\w./@-])([\w.-]{1,64})([:/])([^\s/:'"`\\]{1,200})@)|@(?=(?:tcp[46]?|unix)\()(?<=(?<![^\s='"`(])([\w.-]{1,64}):([^\s'"`\\]{1,200})@)/g;
/** What only a database's address looks like: Go's `tcp(…)`, Oracle's `//host`, or a port and a database. */
const DATABASE = /^(?:(?:tcp[46]?|unix)\(|\/{1,2}\w|\(DESCRIPTION|[\w.-]{1,200}:\d{2,5}[:/][A-Za-z])/;
const ORACLE_CLIENT = /(?:jdbc:oracle:\w+:|\b(?:sqlplus|sqlldr|expdp|impdp|rman)(?: -\w+)* (?:\w+[= ])?["']?)$/;

export function findInConnections(text: string): Span[] {
  const found: Span[] = [];
  for (const match of matchesOf(LOGIN, text)) {
    const [user, password] = [match[1] ?? match[4]!, match[3] ?? match[5]!];
    const [start, end] = [match.index - password.length, match.index];
    const from = start - user.length - 1;
    const isCertain =
      DATABASE.test(text.slice(end + 1, end + 220)) || ORACLE_CLIENT.test(text.slice(Math.max(0, from - 60), from));
    // Otherwise it may be a package and its version, or an image and its digest. Their names have one case.
    const isRandom = looksRandom(password) && /[a-z].*[A-Z]/.test(password) && /\d/.test(password);
    if ((isCertain || isRandom) && !/^(mailto|sips?)$/i.test(user)) found.push({ start, end });
  }
  return found;
}
