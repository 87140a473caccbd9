/** The runnable inside a graph's node. */
export interface NodeBody {
  tools?: unknown;
  lc_namespace?: string[];
}

export interface GraphNode {
  /** What it runs, if it is a `ToolNode`. */
  tools: { name?: string }[] | undefined;
  /** Whether it only looks at a reply before its tools run, as the middleware that asks a person does. */
  isReview: boolean;
}

/** `createReactAgent` adds its `postModelHook` as a plain node, under this fixed name. */
const POST_MODEL_HOOK = 'post_model_hook';

export function readNode(name: string, body: NodeBody | undefined): GraphNode {
  return {
    tools: Array.isArray(body?.tools) ? (body.tools as GraphNode['tools']) : undefined,
    isReview: body?.lc_namespace?.at(-1) === 'afterModelNodes' || name === POST_MODEL_HOOK,
  };
}
