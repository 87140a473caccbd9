import * as fc from 'fast-check';

const ODD_VALUES = [undefined, null, 0, -1, 1e308, true, '', 'x', [], {}, [null], [[]], { type: 'x' }];

/** Copies of one of the JSON values, each with one part removed or replaced. */
export function mutants(values, numRuns) {
  const edits = fc.tuple(fc.nat(values.length - 1), fc.noBias(fc.nat()), fc.constantFrom(...ODD_VALUES));
  const texts = values.map((value) => JSON.stringify(value));
  const mutant = ([which, at, odd]) => {
    const copy = JSON.parse(texts[which]);
    const places = [...placesIn(copy)];
    const [holder, key] = places[at % places.length];
    holder[key] = odd;
    return { which, key, value: JSON.parse(JSON.stringify(copy)) };
  };
  return fc.sample(fc.noBias(edits).map(mutant), { seed: 7, numRuns });
}

function* placesIn(value) {
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) {
    yield [value, key];
    yield* placesIn(value[key]);
  }
}

/** What the engine says when code trips over a value, as opposed to refusing it. */
export const CRASH = /Cannot (read|convert|destructure|use 'in')|is not (a function|iterable)|Invalid (array|time)/;
