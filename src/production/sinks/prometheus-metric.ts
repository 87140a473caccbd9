// A registry of either client takes any object with `name`, `get` and `reset`, so neither has to be imported.

type Kind = 'counter' | 'gauge' | 'histogram';

interface Sample {
  labels: Record<string, string | number>;
  value: number;
  metricName?: string;
}

/** The figures for one combination of labels. A histogram's `value` is its sum. */
export class Series {
  value = 0;
  /** Observations in each bucket alone. The last has no upper bound. */
  readonly counts: number[];
  readonly labels: Record<string, string>;
  private readonly bounds: readonly number[];

  constructor(labels: Record<string, string>, bounds: readonly number[]) {
    this.labels = labels;
    this.bounds = bounds;
    this.counts = [...bounds, Infinity].map(() => 0);
  }

  observe(amount: number): void {
    let bucket = 0;
    while (bucket < this.bounds.length && amount > this.bounds[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.value += amount;
  }
}

export class Metric {
  /** An OpenMetrics registry takes `_total` off a counter's name. */
  name: string;
  readonly help: string;
  readonly type: Kind;
  /** How the workers of a cluster add up. */
  readonly aggregator = 'sum';
  /** Called before each scrape. */
  collect: (() => void) | undefined;
  private readonly labelNames: readonly string[];
  private readonly bounds: readonly number[];
  private readonly all = new Map<string, Series>();

  constructor(type: Kind, name: string, help: string, labelNames: string[] = [], bounds: readonly number[] = []) {
    this.type = type;
    this.name = name;
    this.help = help;
    this.labelNames = labelNames;
    this.bounds = bounds;
    if (labelNames.length === 0) this.series();
  }

  /** The series with these label values, which starts at zero. */
  series(...values: string[]): Series {
    const key = values.join('\0');
    let series = this.all.get(key);
    if (!series) {
      const labels = Object.fromEntries(this.labelNames.map((name, place) => [name, values[place]!]));
      this.all.set(key, (series = new Series(labels, this.bounds)));
    }
    return series;
  }

  get(): Promise<{ name: string; help: string; type: Kind; aggregator: 'sum'; values: Sample[] }> {
    this.collect?.();
    const { name, help, type, aggregator } = this;
    const values = [...this.all.values()].flatMap((series) => this.samplesOf(series));
    return Promise.resolve({ name, help, type, aggregator, values });
  }

  reset(): void {
    for (const series of this.all.values()) {
      series.value = 0;
      series.counts.fill(0);
    }
  }

  private samplesOf({ labels, value, counts }: Series): Sample[] {
    if (this.type !== 'histogram') return [{ labels: { ...labels }, value }];
    let total = 0;
    const buckets = counts.map((count, place) => ({
      metricName: `${this.name}_bucket`,
      labels: { le: this.bounds[place] ?? '+Inf', ...labels },
      value: (total += count),
    }));
    return [
      ...buckets,
      { metricName: `${this.name}_sum`, labels: { ...labels }, value },
      { metricName: `${this.name}_count`, labels: { ...labels }, value: total },
    ];
  }
}
