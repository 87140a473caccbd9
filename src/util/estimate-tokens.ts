const CHARACTERS_PER_TOKEN = 4;

/** Roughly the tokens that a value takes as JSON. Each model's own tokenizer gives another figure. */
export const estimateTokens = (content: unknown): number =>
  Math.ceil(JSON.stringify(content).length / CHARACTERS_PER_TOKEN);
