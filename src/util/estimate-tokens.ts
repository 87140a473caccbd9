const CHARACTERS_PER_TOKEN = 4;

/** Roughly the tokens in so many characters. Each model's own tokenizer gives another figure. */
export const tokensInLength = (length: number): number => Math.ceil(length / CHARACTERS_PER_TOKEN);

/** Roughly the tokens that a value takes as JSON. */
export const estimateTokens = (content: unknown): number => tokensInLength(JSON.stringify(content).length);
