const MAX_REMEMBERED = 500;

/** For a question about a name that is asked all the time, where few names are new. */
export function memoized<Result>(judge: (name: string) => Result): (name: string) => Result {
  const known = new Map<string, Result>();
  return (name) => {
    let result = known.get(name);
    if (result === undefined && !known.has(name)) {
      if (known.size === MAX_REMEMBERED) known.clear();
      known.set(name, (result = judge(name)));
    }
    return result as Result;
  };
}

/** For a question about an object that does not change. */
export function oncePerObject<Given extends object, Made>(make: (given: Given) => Made): (given: Given) => Made {
  const made = new WeakMap<Given, Made>();
  return (given) => made.get(given) ?? made.set(given, make(given)).get(given)!;
}
