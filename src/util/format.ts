/** A key as it is written in an object literal. */
export function fieldLabel(key: string): string {
  return /^[\p{L}_$][\p{L}\d_$]*$/u.test(key) ? key : JSON.stringify(key);
}

export function clip(text: string, width: number): string {
  return text.length <= width ? text : `${text.slice(0, width - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** "1 call", "1,200 calls". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${whole(amount)} ${amount === 1 ? noun : plural}`;
}

export function whole(amount: number): string {
  return String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Dollars, with enough digits to tell small costs apart. */
export function dollars(usd: number): string {
  const digits = usd >= 1 ? usd.toFixed(4) : Number(usd.toPrecision(4)).toFixed(10);
  return `$${digits.replace(/(\.\d\d\d*?)0+$/, '$1')}`;
}

export function duration(ms: number): string {
  if (ms >= 120_000) return `${whole(Math.floor(ms / 60_000))} min ${Math.floor((ms % 60_000) / 1000)} s`;
  return ms >= 1000 ? `${Number((ms / 1000).toFixed(2))} s` : `${Number(ms.toPrecision(3))} ms`;
}

/** A score from 0 to 1. */
export const score = (value: number): string => value.toFixed(2);
