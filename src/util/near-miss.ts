/** The known name that `name` is probably a slip for. */
export function nearMiss(name: string, known: Iterable<string>): string | undefined {
  for (const candidate of known) if (isSlip(name, candidate)) return candidate;
  return undefined;
}

/** The known name that `name` probably means: one that it is a slip for, or a word or run of words of. */
export function resembles(name: string, known: Iterable<string>): string | undefined {
  const others = [...known];
  if (others.includes(name)) return undefined;
  return nearMiss(name, others) ?? wholeOf(wordsOf(name), others);
}

/** ` Did you mean "x"?`, or nothing. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const meant = nearMiss(name, known);
  return meant === undefined ? '' : ` Did you mean "${meant}"?`;
}

const letters = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
const withoutNumbering = (name: string): string => name.replace(/\d+|(?<=[_-])[a-z]$|(?<=[a-z])[A-Z]$/g, '');

/** The words of `issue_refund`, `issueRefund`, `billing.issue-refund` and `getHTTPStatus`. */
const wordsOf = (name: string): string[] =>
  name
    .split(/[^\p{L}\p{N}]+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u)
    .filter((word) => word !== '')
    .map((word) => word.toLowerCase());

function wholeOf(words: string[], known: string[]): string | undefined {
  const run = ` ${words.join(' ')} `;
  const holdsRun = (name: string): boolean =>
    name.toLowerCase().includes(words[0]!) && ` ${wordsOf(name).join(' ')} `.includes(run);
  return words.length > 0 ? known.find(holdsRun) : undefined;
}

function isSlip(name: string, candidate: string): boolean {
  const [a, b] = [letters(name), letters(candidate)];
  if (a === b) return true;
  // These differ on purpose: step1 and step2, get_user and set_user, lock and unlock.
  if (withoutNumbering(name) === withoutNumbering(candidate)) return false;
  if (a.slice(1) === b.slice(1) || a.slice(2) === b || b.slice(2) === a) return false;

  const length = Math.max(a.length, b.length);
  return length >= 4 && isWithinEdits(a, b, length >= 10 && a[0] === b[0] ? 2 : 1);
}

/** An edit adds, drops or changes one letter, or swaps two neighbours. */
function isWithinEdits(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;

  let same = 0;
  while (a[same] === b[same]) same++;
  const skipping = (inA: number, inB: number): boolean =>
    isWithinEdits(a.slice(same + inA), b.slice(same + inB), edits - 1);
  const swapped = a[same] === b[same + 1] && a[same + 1] === b[same];
  return skipping(1, 1) || skipping(1, 0) || skipping(0, 1) || (swapped && skipping(2, 2));
}
