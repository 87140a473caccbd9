import { checkCase } from 'tracespec/fast-check';
import { expect } from 'vitest';

/** The error that a search ends with. */
export const failure = (search): Promise<any> =>
  search.then(
    () => expect.unreachable('The search passed.'),
    (error) => error,
  );

/** Runs the code that a failure says to paste. */
export const paste = ({ message }, agent, check?) =>
  // oxlint-disable-next-line no-implied-eval
  new Function('agent', 'checkCase', 'check', message.split('To keep it as a test:')[1].replace('await', 'return'))(
    agent,
    checkCase,
    check,
  );
