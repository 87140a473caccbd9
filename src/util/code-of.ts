const STRING_OR_COMMENT = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|(?<!\\)\/\/.*|\/\*[^]*?\*\//g;

/** A function's source without its comments, and with each string as `0`, so that every sign left in it is syntax. */
export function codeOf(given: (...params: never[]) => unknown): string {
  return String(given).replace(STRING_OR_COMMENT, (found) => (found.startsWith('/') ? '' : '0'));
}
