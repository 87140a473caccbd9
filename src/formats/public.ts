export { defineFormat } from './define-format.ts';
export type { EndpointOptions, ModelEndpoint } from './endpoint-options.ts';
export type { Format, FormatDefinition, Framing, HttpRequest, ReplyDraft, ReplyTarget } from './format.ts';
export { framings } from './framing/index.ts';
