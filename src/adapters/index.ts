import { aiSdkAdapter } from './ai-sdk/index.ts';
import type { Adapter } from './api/index.ts';
import { langChainAdapter } from './langchain/index.ts';
import { openAiAgentsAdapter } from './openai-agents/index.ts';

/** What a harness uses with no line of set-up. */
export const TEST_ADAPTERS: readonly Adapter[] = [aiSdkAdapter, langChainAdapter, openAiAgentsAdapter];

/** What `instrument` uses with no line of set-up: those that need nothing but a framework's public hook. */
export const PRODUCTION_ADAPTERS: readonly Adapter[] = [aiSdkAdapter];
