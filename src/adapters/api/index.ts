// The only code under adapters/ that knows how a run works. Adapters, ours included, use nothing but these exports.
export { bind } from './bind.ts';
export { defineAdapter } from './define.ts';
export type * from './types.ts';
