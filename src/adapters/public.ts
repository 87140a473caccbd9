export { aiSdkAdapter, aiSdkTelemetry } from './ai-sdk/index.ts';
export * from './api/index.ts';
export { traceClaudeAgent } from './claude-agent.ts';
export { langChainAdapter } from './langchain/index.ts';
export { traceLangChainTools } from './langchain/tools.ts';
export { traceMastra } from './mastra/index.ts';
export { traceMcp } from './mcp/index.ts';
export { openAiAgentsAdapter } from './openai-agents/index.ts';
export { tracePiAgent } from './pi-agent.ts';
