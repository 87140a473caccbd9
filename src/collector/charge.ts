/** What a model call used, by genai-prices' names for the units: `input_tokens`, `web_searches` and so on. */
export type Units = Readonly<Record<string, number>>;

/** What one inference costs. While anything is `unpriced`, the amounts are lower bounds. */
export interface Charge {
  tokensUsd: number;
  feesUsd: number;
  /** Each says what has no price. */
  unpriced: string[];
}

/** What providers call the tier that has the list price. */
const STANDARD_TIERS = /^(auto|default|standard|on_demand|(traffic_type_)?unspecified)$/i;

/** A service tier in lower case, or nothing for the standard one. Vertex AI's `ON_DEMAND_FLEX` is `flex`. */
export function specialTier(tier: string | undefined): string | undefined {
  return !tier || STANDARD_TIERS.test(tier) ? undefined : tier.toLowerCase().replace(/^on_demand_/, '');
}

/** Whether the list price is a lower bound in this tier. */
export const isPremiumTier = (tier: string): boolean => /^(priority|(ultra)?fast)$/.test(tier);

/** Whether the list price is an upper bound in this tier. */
export const isDiscountTier = (tier: string): boolean => /^(flex|batch|offpeak)$/.test(tier);
