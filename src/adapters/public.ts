export { aiSdkTelemetry } from './ai-sdk.ts';
export { traceClaudeAgent } from './claude-agent.ts';
export { bind } from './hooks.ts';
export { traceLangChainTools } from './langchain-tools.ts';
export { traceMastra } from './mastra.ts';
export { traceMcp } from './mcp.ts';
