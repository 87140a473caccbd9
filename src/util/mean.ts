/** The mean of the values that are known, rounded so that the mean of equal values is that value. */
export function meanOfKnown(values: readonly (number | null | undefined)[]): number | null {
  const known = values.filter((value) => typeof value === 'number');
  if (known.length === 0) return null;
  return Number((known.reduce((sum, value) => sum + value) / known.length).toPrecision(10));
}
