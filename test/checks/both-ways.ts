import { expect } from 'vitest';

/** Neither the assertion nor its negation may pass. */
export function throwsBothWays(received, [matcher, ...args], name, message = /./) {
  for (const assertion of [expect(received), expect(received).not]) {
    expect(() => assertion[matcher](...args)).toThrow(
      expect.objectContaining({ name, message: expect.stringMatching(message) }),
    );
  }
}
