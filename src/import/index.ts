export { ImportError } from './json-file.ts';
export { type ImportOptions, type LoadOptions, loadTraces, streamTraces, toTrace, toTraces } from './load.ts';
