const MAX_LISTED = 10;

/** The real names for an error message, with those most like what was typed first. */
export function listNames(typed: string, names: readonly string[]): string {
  const wanted = pairsOf(typed);
  const likeness = (name: string): number => {
    const pairs = pairsOf(name);
    return pairs.intersection(wanted).size / (pairs.size + wanted.size);
  };
  return listSome(names.toSorted((a, b) => likeness(b) - likeness(a)));
}

export function listSome(names: readonly string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

function pairsOf(name: string): Set<string> {
  const text = `^${name.toLowerCase()}$`;
  return new Set(Array.from({ length: text.length - 1 }, (_, index) => text.slice(index, index + 2)));
}
