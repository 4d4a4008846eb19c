// A tenant can store lists with tens of thousands of entries, so a search inside a loop would block a server.
// What is worked out here is kept as long as its object, which is safe because objects are never changed in place.

/** Up to this length a search costs less than an index. */
const SHORT_LIST = 16;

/** Makes a function that works its result out once for each object. */
export function oncePer<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as Result;
  };
}

/** Makes a function that finds a list's first entry with a given value in this field. It indexes a long list once. */
export function lookUpBy<Field extends string>(
  field: Field,
): <T extends Record<Field, string>>(items: readonly T[] | undefined, value: string) => T | undefined {
  const indexOf = oncePer(
    (items: readonly Record<Field, string>[]) =>
      new Map<string, number>(items.map((item, index) => [item[field], index] as const).reverse()),
  );
  return (items, value) =>
    items && items.length > SHORT_LIST
      ? items[indexOf(items).get(value) ?? -1]
      : items?.find((item) => item[field] === value);
}
