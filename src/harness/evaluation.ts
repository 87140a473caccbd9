export type { Judge, JudgeOptions } from './judge.ts';
export { rubrics } from './judge-prompt.ts';
export type { ReliabilityOptions } from './reliability.ts';
export type { TrialProgress } from './trial-series.ts';
