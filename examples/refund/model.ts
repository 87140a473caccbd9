// Steps of a script, which answers the SDK's requests so that the specs need no key.
const usage = { inputTokens: 400, outputTokens: 30 };

export const ask = (name: string, args: object) => ({ toolCalls: [{ name, args }], usage });
export const say = (text: string) => ({ text, usage });
