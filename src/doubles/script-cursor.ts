import type { ModelRequest } from '../formats/index.ts';
import { offersTools } from '../formats/tool-choice.ts';
import { preview } from '../redact/preview.ts';
import { count } from '../util/format.ts';
import type { Script, ScriptStep } from './script-steps.ts';
import { type AgentRequest, describeRequest, fits } from './script-when.ts';

interface Slot {
  step: ScriptStep;
  index: number;
  uses: number;
}

const isOpen = ({ step, uses }: Slot): boolean => uses < (step.repeat ?? 1);

/** How many different requests a message lists. */
const MOST_SHOWN = 5;

/** Decides which step answers each request, and remembers which have been used. */
export class ScriptCursor {
  served = 0;
  private readonly slots: Slot[];
  private readonly conditional: Slot[];
  /** The steps without `when` that are left, with the next one last. */
  private readonly queue: Slot[];
  /** The requests that fitted no `when`, as a message shows them. */
  private readonly others = new Set<string>();
  private sawTools = false;
  /** Describes a step with calls that went to a request which offered no tools. */
  private misdirected: string | undefined;

  constructor(script: Script) {
    this.slots = script.map((step, index) => ({ step, index, uses: 0 }));
    this.conditional = this.slots.filter(({ step }) => step.when);
    this.queue = this.slots.filter(({ step }) => !step.when).reverse();
  }

  /** Throws if the request has no step. One that fits a `when` never falls back on the steps of the others. */
  take(request: AgentRequest, moreAdvice: () => string): ScriptStep {
    const fitting = this.conditional.filter(({ step }) => fits(step.when!, request));
    const slot = fitting.length > 0 ? fitting.find(isOpen) : this.queue.at(-1);
    this.assertNotMisdirected(request, slot);
    if (!slot) throw new Error(this.ranOut(request, fitting.at(-1)) + moreAdvice());
    slot.uses++;
    this.served++;
    if (fitting.length > 0) return slot.step;
    if (!isOpen(slot)) this.queue.pop();
    if (this.conditional.length > 0 && this.others.size < MOST_SHOWN) this.others.add(describeRequest(request));
    return slot.step;
  }

  /** Says which step no request has reached, unless all that are left may be. */
  unused(): string | undefined {
    const left = this.slots.find((it) => isOpen(it) && !it.step.optional && it.step.repeat !== Infinity);
    if (!left) return undefined;
    const { step, index, uses } = left;
    const use = uses === 0 ? 'was never used' : `was used ${count(uses, 'time')} of ${step.repeat}`;
    const cause = step.when
      ? `no ${uses === 0 ? '' : 'other '}request was left that fits its \`when\``
      : `the agent made ${count(this.served, 'model request')}`;
    const others = step.when && this.others.size > 0 ? `Other requests were ${[...this.others].join(', ')}. ` : '';
    return (
      `script[${index}] ${use}, since ${cause}: ${preview(step, 200)}. ${others}` +
      'If the agent was right to stop, remove the step or give it `optional: true`.'
    );
  }

  /** Either of the two requests may come first. */
  private assertNotMisdirected(request: AgentRequest, slot: Slot | undefined): void {
    const calls = slot && !slot.step.when && !slot.step.fault ? (slot.step.toolCalls ?? []) : [];
    if (offersTools(request)) this.sawTools = true;
    else if (calls.some(({ name }) => !request.requiredTools?.includes(name))) {
      const names = calls.map(({ name }) => name).join(', ');
      this.misdirected ??= `script[${slot!.index}] calls ${names}, but went to the request ${describeRequest(request)}`;
    }
    if (!this.sawTools || this.misdirected === undefined) return;
    throw new Error(
      `${this.misdirected}, while another request offers tools. Give a side request, such as one for a title, a step ` +
        "of its own with `when`: { when: { tools: false }, text: '…' }.",
    );
  }

  private ranOut(request: AgentRequest, usedUp: Slot | undefined): string {
    const again = `the agent asked the model again${endingOf(request)}`;
    if (usedUp) {
      return (
        `The script ran out: ${again}. The request fits the \`when\` of script[${usedUp.index}], which is used up. ` +
        'Add a step with that `when`, or `repeat` to that one.'
      );
    }
    const unfit = this.conditional.length > 0 ? ` No \`when\` fits the request ${describeRequest(request)}.` : '';
    return (
      `The script ran out: it has ${count(this.served, 'reply', 'replies')}, and ${again}.${unfit} ` +
      'Add a step, or `repeat` to the last one.'
    );
  }
}

function endingOf({ conversation }: ModelRequest): string {
  const last = conversation.at(-1);
  if (!last) return '';
  if (last.role === 'tool') return ` with the result of ${last.name ?? 'a tool'}: ${preview(last.result, 200)}`;
  return ` with the ${last.role} message ${preview(last.text, 200)}`;
}
