// Nothing here imports from Vitest.
import type { Extras } from './extras.js';

const globalExpect = expect;
const globalTest = test;
export { globalExpect as expect, globalTest as test };

export const extras: Extras = { timers: vi, snapshots: true };
