export { passAtK, passHatK, type PassKOptions } from './pass-k.ts';
export { type Reliability, type SequentialTest, sequentialTest } from './sequential.ts';
export type { Check } from './trial.ts';
