// The price table has the prices of global endpoints, except for Bedrock, where a model's id names its region.
import type { Billing } from '../trace/events.ts';

/** Where inference was kept, and what that multiplies token prices by, if that is known. */
export interface Region {
  name: string;
  factor: number | undefined;
}

const PREMIUM = 1.1;

/** A host's first group names the region. The first model that matches gives the factor. */
const REGIONAL_HOSTS: readonly [host: RegExp, factors: [model: RegExp, factor: number][]][] = [
  [/^https:\/\/api\.(eu|us)\.mistral\.ai\//, [[/./, PREMIUM]]],
  // Only models from 5 March 2026 on may cost more, and the table has no release dates.
  [/^https:\/\/(\w+)\.api\.openai\.com\//, [[/^(ft:)?(gpt-[34]|gpt-5(\.[1-3])?(-|$)|o[134])/, 1]]],
  // Vertex AI charges more from Claude 4.5 on, and for some models from Gemini 3 on.
  [
    /^https:\/\/(?:aiplatform\.)?(?!global-)([\w-]+)(?:-aiplatform|\.rep)\.googleapis\.com\//,
    [
      [/gemini-[12]\.|claude-3|claude-(sonnet|opus)-4(-1)?([@-]\d{8})?$/, 1],
      [/claude-/, PREMIUM],
    ],
  ],
];

/** The region that the reply states, or else that of the host. */
export function regionOf({ region, url = '' }: Billing, model: string): Region | undefined {
  // Anthropic's `inference_geo`.
  if (region) return { name: region, factor: region === 'us' ? PREMIUM : undefined };
  for (const [host, factors] of REGIONAL_HOSTS) {
    const name = host.exec(url)?.[1];
    if (name) return { name, factor: factors.find(([pattern]) => pattern.test(model))?.[1] };
  }
  return undefined;
}
