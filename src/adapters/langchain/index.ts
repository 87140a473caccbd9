import { type Adapter, type AdapterScope, defineAdapter } from '../api/index.ts';
import { Handler } from './handler.ts';
import { addConfigureHook } from './storage.ts';
import { onDeclaredTool } from './tools.ts';

/** The adapter for LangChain 1 and LangGraph 1. A harness has it already; list it under `instrument`'s `adapters`. */
export const langChainAdapter: Adapter = defineAdapter({
  name: 'LangChain',
  install(api) {
    api.onDeclaredTool(onDeclaredTool);
    const newHandler = (top: AdapterScope): Handler => new Handler(api, top);
    return addConfigureHook(api, (scope) => scope.state(newHandler));
  },
});
