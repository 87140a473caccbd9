/** Milliseconds since 1970, from ISO 8601 text. Without a zone it is UTC, so that no result depends on the machine. */
export function timeOf(value: unknown): number | undefined {
  if (typeof value !== 'string') return undefined;
  const [, date, clock, fraction = '0', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)? ?(Z|[+-]\d\d:?\d\d)?$/.exec(value) ?? [];
  const time = Date.parse(`${date}T${clock}${zone}`) + Number(fraction) * 1000;
  return Number.isNaN(time) ? undefined : time;
}
