import { z } from 'zod';

/** `refund` needs a person's approval. `delegate` runs its input as the plan of a sub-agent named clerk. */
export const schemas = {
  lookup: z.object({ id: z.number() }),
  explode: z.object({}),
  refund: z.object({ id: z.number() }),
  delegate: z.object({ input: z.string() }),
};

export const eachTool = (bodies, make) =>
  Object.entries(schemas).map(([name, schema]) => [name, make(name, schema, bodies[name])]);
