// What every framework's approvals must show. compat runs it on the AI SDK 6 too.
import { harness, rule } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';

export const schema = z.object({ amount: z.number(), currency: z.string().default('EUR') });

export const SCRIPT = [{ toolCalls: [{ name: 'look' }, { name: 'refund', args: { amount: 42 } }] }, { text: 'Done' }];

const DECISIONS = {
  approve: { approval: 'approved', status: 'ok', executed: true, args: { amount: 42 } },
  edit: { approval: 'edited', status: 'ok', executed: true, args: { amount: 10 } },
  reject: { approval: 'rejected', status: 'denied', executed: false, args: { amount: 42 } },
};

const refunds = ({ toolCalls }) => toolCalls.filter(({ name }) => name === 'refund');

/** `create` takes the refund's body. Its agent takes "Refund me", and then a decision. */
export function approvalTests(framework, create, { edits = false, separateRuns = true } = {}) {
  const decisions = Object.entries(DECISIONS).filter(([decision]) => edits || decision !== 'edit');
  describe.each(decisions)(`${framework}: %s`, (decision, expected) => {
    function setUp() {
      const body = vi.fn(async (_args) => ({ paid: true }));
      return { body, agent: create((args) => body(args)) };
    }
    function assertOneCall(trace, body) {
      expect(refunds(trace)).toMatchObject([{ ...expected, step: 1 }]);
      expect(refunds(trace)[0].requestedArgs ?? refunds(trace)[0].args).toEqual({ amount: 42 });
      expect(trace.toolCalls.find(({ name }) => name === 'look')).not.toHaveProperty('approval');
      expect([trace.toolCalls.length, trace.gaps]).toEqual([2, []]);
      expect(body).toHaveBeenCalledTimes(Number(expected.executed));
    }

    test('within a run', async () => {
      const { body, agent } = setUp();
      const both = harness(async (message) => {
        await agent(message);
        await agent(decision);
      });
      assertOneCall(await both.run('Refund me', { script: SCRIPT }), body);
    });

    test('in a later turn', async () => {
      const { body, agent } = setUp();
      const chat = harness(agent).conversation({ script: SCRIPT });
      const pending = { approval: 'pending', status: 'unfinished', executed: false };
      expect(refunds(await chat.send('Refund me'))).toMatchObject([pending]);
      expect(refunds(await chat.send(decision))).toMatchObject([expected]);
      assertOneCall(chat.trace(), body);
    });

    test('under enforced rules', async () => {
      const { body, agent } = setUp();
      const rules = [rule.every('refund').approved(), rule.every('refund').atMost(1)];
      const chat = harness(async (message) => {
        await agent(message);
      }).conversation({
        script: SCRIPT,
        rules,
        enforce: true,
      });
      assertOneCall(await chat.play(['Refund me', decision]), body);
    });

    if (separateRuns)
      test('in a run of its own', async () => {
        const { agent } = setUp();
        const once = harness(agent);
        await once.run('Refund me', { script: [SCRIPT[0]] });
        // Without the first run, other arguments in the history cannot be told from the model's.
        const approval = decision === 'edit' ? expect.stringMatching(/edited|approved/) : expected.approval;
        expect(refunds(await once.run(decision, { script: [SCRIPT[1]] }))).toMatchObject([{ ...expected, approval }]);
      });

    if (decision === 'approve')
      test('meets its stub', async () => {
        const { body, agent } = setUp();
        const options = { script: SCRIPT, stubs: { refund: 'stub' } };
        const chat = harness(agent).conversation(options);
        expect(refunds(await chat.play(['Refund me', decision]))).toMatchObject([
          { approval: 'approved', stubbed: true },
        ]);
        expect(body).not.toHaveBeenCalled();
      });
  });
}

/** Keeps its history as JSON, as a chat's client does. An edit changes the call in that history. */
export const aiSdkAgent = (ai, model, method) => (execute) => {
  const tools = {
    refund: ai.tool({ inputSchema: schema, execute, needsApproval: true }),
    look: ai.tool({ inputSchema: z.object({}), execute: () => ({}) }),
  };
  const messages: any[] = [];
  return async (message) => {
    const parts = messages.flatMap(({ content }) => content);
    const request = parts.find(({ type }) => type === 'tool-approval-request');
    if (message === 'edit') {
      parts.find(({ toolName }) => toolName === 'refund').input.amount = 10;
      delete request.inputSchemaInput;
    }
    const answer = { type: 'tool-approval-response', approvalId: request?.approvalId, approved: message !== 'reject' };
    messages.push(request ? { role: 'tool', content: [answer] } : { role: 'user', content: message });
    const result = await ai[method]({ model, tools, messages, stopWhen: ai.stepCountIs(3) });
    await result.consumeStream?.();
    messages.push(...JSON.parse(JSON.stringify((await result.response).messages)));
  };
};
