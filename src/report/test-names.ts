export interface Named {
  readonly file: string;
  readonly name: string;
}

/** Stands for a file's `beforeAll` and `afterAll` hooks, and for its loading. */
export const OUTSIDE = '(outside any test)';

export const isOutside = ({ name }: Named): boolean => name.endsWith(OUTSIDE);

/** Normalized, since systems differ in how they spell the accents of a file's name. */
export const idOf = ({ file, name }: Named): string => JSON.stringify([file, name]).normalize();

export const fileOf = ({ file }: Named): string => file.normalize();

export const labelOf = ({ file, name }: Named): string => `${file} > ${name}`;

export const withProject = (project: string | undefined, name: string): string =>
  project ? `[${project}] ${name}` : name;

const projectOf = ({ name }: Named): string => /^\[.*?\] /.exec(name)?.[0] ?? '';

/** A test's file and project. A runner lists all the tests that share them, or none. */
export const scopeOf = (test: Named): string => idOf({ file: test.file, name: projectOf(test) });

/** By code unit, so that the order is the same in every locale. */
export const byText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

export const byFile = (a: Named, b: Named): number => byText(a.file, b.file);

/** Gives a repeated name a number, so that each test has a baseline of its own. */
export function withUniqueNames<Test extends Named>(tests: readonly Test[]): Test[] {
  const taken = new Set(tests.map(idOf));
  const numbers = new Map<string, number>();
  return tests.map((test) => {
    let number = numbers.get(idOf(test));
    numbers.set(idOf(test), number ?? 1);
    if (number === undefined) return test;
    let renamed;
    do renamed = { ...test, name: `${test.name} (${++number})` };
    while (taken.has(idOf(renamed)));
    numbers.set(idOf(test), number);
    return renamed;
  });
}
