import { Agent } from '@mastra/core/agent';
import { noopLogger } from '@mastra/core/logger';
import { createTool } from '@mastra/core/tools';
import { traceMastra } from 'tracespec';
import { modelFor } from './ai-sdk.ts';
import { eachTool } from './tools.ts';

traceMastra(Agent);

export function create({ url, bodies, stream }) {
  const model: any = modelFor(url);
  const delegate = ({ input }) => ask(clerk, input);
  const tools = Object.fromEntries(
    eachTool({ ...bodies, delegate }, (id, inputSchema, execute) =>
      createTool({ id, description: id, inputSchema, execute, requireApproval: id === 'refund' }),
    ),
  );
  const [lead, clerk] = ['lead', 'clerk'].map((name) => {
    const agent = new Agent({ id: name, name, instructions: 'Follow the plan.', model, tools });
    agent.__setLogger(noopLogger);
    return agent;
  });
  async function ask(agent, prompt) {
    const options = { maxSteps: 30 };
    return (await (stream ? (await agent.stream(prompt, options)).getFullOutput() : agent.generate(prompt, options)))
      .text;
  }
  return (prompt) => ask(lead, prompt);
}
