// Jest's globals, as @types/jest declares them.
import type { Extras } from './extras.js';

const globalExpect: jest.Expect = Reflect.get(globalThis, 'expect');
const globalTest: jest.It = Reflect.get(globalThis, 'test');
export { globalExpect as expect, globalTest as test };

export const extras: Extras = { timers: jest, snapshots: true };
