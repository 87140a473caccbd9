import { jest } from '@jest/globals';
import type { Extras } from './extras.js';

export { expect, test } from '@jest/globals';

export const extras: Extras = { timers: jest, snapshots: true };
