import type { Trace } from '../../trace/trace.ts';
import { codeOf } from '../../util/code-of.ts';
import { isThenable } from '../../util/values.ts';

/**
 * A check that returns nothing has passed, as one that asserts must. But `run.output?.ok && other` gives `undefined`
 * too, and means no. Counting assertions cannot tell the two apart, since `node:assert` and `throw` leave no count. The
 * source can: where what it returns is plainly a condition, `undefined` becomes `false`. Any other check stays as it is.
 */
export function withLookupAsCondition(check: (run: Trace) => unknown): (run: Trace) => unknown {
  if (!returnsCondition(codeOf(check))) return check;
  return (run) => {
    const answer = check(run);
    return isThenable(answer) ? answer.then((value) => value ?? false) : (answer ?? false);
  };
}

const PARAMETERS_AND_BODY = /^(.*?)(?:=>|\)\s*(?=\{))\s*(.*)$/s;
/** A compiler may turn `assert.ok` into `module.default.ok`. */
const ASSERTION = /\b(?:expect|assert)(?:[A-Z]\w*)?(?:\.\w+)*\)?\(|\.default(?:\.(?:ok|match|\w*[eE]qual))?\)?\(/;
const BRANCH = /&&|\|\||\?(?!\.)/;

function returnsCondition(code: string): boolean {
  const [, parameters = '', body = ''] = PARAMETERS_AND_BODY.exec(code) ?? [];
  const result = resultOf(body);
  if (ASSERTION.test(result)) return false;

  const chain = outermost(result).replace(/\s+(?=\??\.)|^(?:await|new)\s+/g, '');
  if (BRANCH.test(chain)) return true;
  if (!/^[\w$#]+\??\.[\w$.#?]*$/.test(chain) || chain.endsWith('forEach#')) return false;
  // A call at its end may assert, unless it is a method of the run's own data.
  const isOfRun = parameters.split(/[^\w$]+/).includes(chain.split(/[^\w$]/)[0] || '#');
  return !chain.endsWith('#') || isOfRun || chain.includes('?.');
}

/** An expression body, or what a block returns in its last statement if it returns nowhere else. */
function resultOf(body: string): string {
  if (!body.startsWith('{')) return body.trim();
  if (outermost(body).match(/\breturn\b/g)?.length !== 1) return '';
  const returns = [...body.matchAll(/\breturn\b/g)];
  const own = returns.find(({ index }) => /^return\b[^;{}()]*;?\s*\}$/.test(outermost(body.slice(index))));
  return own
    ? body
        .slice(own.index + 'return'.length)
        .replace(/;?\s*\}$/, '')
        .trim()
    : '';
}

/** Each (…) becomes # and each […] a property. Brackets that only group a condition leave it in sight. */
function outermost(code: string): string {
  const shorter = code
    .replace(/(?<![\w$#.])\(([^()]*)\)(?![\w$#.?([])/g, (_, group: string) => (BRANCH.test(group) ? '#&&#' : '#'))
    .replace(/(?<=[\w$#.])\([^()]*\)|\([^()]*\)(?=[\w$#.?([])/g, '#')
    .replace(/\[[^[\]()]*\]/g, '.at');
  return shorter === code ? code : outermost(shorter);
}
