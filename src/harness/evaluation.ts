export type { Judge, JudgeOptions } from './judge/judge.ts';
export { rubrics } from './judge/prompt.ts';
export type { ReliabilityOptions } from './trials/reliability.ts';
export type { TrialProgress } from './trials/series.ts';
