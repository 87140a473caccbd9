import type { MatchLogic, ModelInfo } from '@pydantic/genai-prices';

export const withoutDate = (model: string): string => model.replace(/-(\d{8}|\d{4}-\d\d-\d\d)$/, '');

/** A path, and Bedrock's region and maker. */
const SELLER = /^(.*\/)?([a-z-]+\.(?=[a-z]))*/;
/** A date, a release or a version of the same model. */
const RELEASE = /([-@](\d{4}-\d\d-\d\d|\d\d-\d\d(\d\d)?|\d{8}|\d{4}|00\d|latest|preview|exp|v\d(:\d+)?)|:\d|\[1m\]|-)$/;

function baseName(name: string): string {
  // A fine-tuned model has its owner and id after its base model.
  let base = name
    .toLowerCase()
    .replace(/^(ft:[^:]+):.*/, '$1')
    .replace(SELLER, '');
  while (RELEASE.test(base)) base = base.replace(RELEASE, '');
  return base.replaceAll('.', '-');
}

/**
 * Whether a name that the table matched is a release of that model. The table also matches any name that starts with
 * a model's or contains it, such as `deepseek-r1:8b`.
 */
export function isReleaseOf(name: string, { id, match }: ModelInfo): boolean {
  const base = baseName(name);
  const states = (logic: MatchLogic): boolean => {
    if ('or' in logic) return logic.or.some(states);
    // Beside another condition, a pattern only rules names out.
    if ('and' in logic) return logic.and.some((each) => !('regex' in each) && states(each));
    if ('regex' in logic) return new RegExp(logic.regex).test(name.toLowerCase());
    return Object.values(logic).some((text) => baseName(text) === base);
  };
  return baseName(id) === base || states(match);
}

/** The families of Anthropic, Google, xAI and OpenAI whose weights are not published. */
const CLOSED = /\b(claude|gemini|grok|(chat)?gpt(?!-oss)|o\d|codex|computer-use|text-embedding)\b/;

/**
 * Whether a host that is not known can only be a proxy for the model's maker. Any other model may run on the user's own
 * machine, or at a host with prices of its own.
 */
export const isClosedModel = ({ id }: ModelInfo): boolean => CLOSED.test(id);
