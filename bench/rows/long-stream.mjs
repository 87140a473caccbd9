import { compareLongRun } from '../long-run/compare.mjs';

await compareLongRun('stream', 1.3);
