import { compareLongRun } from '../long-run/compare.mjs';

await compareLongRun('growing', 1.15);
