import { compareLongRun } from '../long-run/compare.mjs';

await compareLongRun('window', 1.25);
