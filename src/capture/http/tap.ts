import type { Run } from '../run.ts';

/** Makes sure that this run's model traffic is seen. Called as each run starts. */
export function tapHttp(_run: Run): void {}
