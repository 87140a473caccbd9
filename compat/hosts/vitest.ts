import { test, vi } from 'vitest';
import type { Extras } from './extras.js';

export { expect, test } from 'vitest';

export const extras: Extras = {
  timers: vi,
  snapshots: true,
  testFailingSoftly: (name, body) => test.fails(name, ({ expect }) => body(expect.soft)),
  testWithOwnExpect: (name, body) => test.concurrent(name, ({ expect }) => body(expect)),
};
