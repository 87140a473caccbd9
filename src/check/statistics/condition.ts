import type { Trace } from '../../trace/trace.ts';
import { isThenable } from '../../trace/values.ts';

/**
 * A check that returns nothing has passed, as one that asserts must. But `run.output?.ok` gives `undefined` too, and
 * means no. Counting assertions cannot tell the two apart, since `node:assert` and `throw` leave no count. The
 * source can: where all it does is look a value up, `undefined` becomes `false`. Any other check stays as it is.
 */
export function withLookupAsCondition(check: (run: Trace) => unknown): (run: Trace) => unknown {
  if (!isLookup(String(check))) return check;
  return (run) => {
    const answer = check(run);
    return isThenable(answer) ? answer.then((value) => value ?? false) : (answer ?? false);
  };
}

/** The parameters and the result of a function that only returns an expression. */
const ONE_EXPRESSION = /^([^=]*?)(?:=>\s*(?![\s{])(.*)|(?:=>\s*)?\{\s*return\b([^;]*);?\s*\})$/s;

function isLookup(source: string): boolean {
  const [, parameters = '', concise, returned] = ONE_EXPRESSION.exec(source) ?? [];
  // Each (…) becomes # and each […] a property, so that only the outermost chain is left.
  let chain = (concise ?? returned ?? '').trim().replace(/\s+(?=\??\.)/g, '');
  for (let longer; longer !== chain;) {
    longer = chain;
    chain = chain.replace(/\([^()]*\)/g, '#').replace(/\[[^[\]()]*\]/g, '.at');
  }
  if (!/^[\w$#]+\??\.[\w$.#?]*$/.test(chain)) return false;
  if (!chain.endsWith('#')) return true;
  // It ends in a call, which may assert unless it is a method of the run's own data.
  const isOfRun = parameters.split(/[^\w$]+/).includes(chain.split(/[^\w$]/)[0] || '#');
  return isOfRun && !chain.endsWith('forEach#');
}
