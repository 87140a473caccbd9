import type { ScriptedCall } from '../../doubles/script-steps.ts';
import type { GeneratedCall, Toolbox } from '../calls/toolbox.ts';
import type { Dice } from '../dice.ts';
import type { Mistake } from './moves.ts';

const UNKNOWN_TOOL = 'no_such_tool';

/** The call with one thing wrong. */
export function mistaken(call: GeneratedCall, mistake: Mistake, toolbox: Toolbox, dice: Dice): ScriptedCall {
  const { name, args } = call;
  if (mistake === 'unknown-tool') return { name: UNKNOWN_TOOL, args };
  if (mistake === 'invalid-args')
    return { name, args: toolbox.argumentsOf(name).spoil(args, dice.between(0, 9999)) ?? null };
  const text = JSON.stringify(args);
  return { name, rawArgs: dice.pick([text.slice(0, -1), `${text.slice(0, -1)},}`, `${text}${text}`, '']) };
}
