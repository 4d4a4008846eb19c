// The table of the chart's values, from values.yaml and its comments.
import { readFileSync } from 'node:fs';
import { isMap, parseDocument, stringify, type Node, type Scalar, type YAMLMap } from 'yaml';
import { code, plain, table } from './markdown.ts';

const PATH = 'charts/crr-operator/values.yaml';

/** A map is one value if it has a comment of its own. Otherwise its keys are the values. */
function rowsOf(map: YAMLMap<Scalar<string>, Node>, prefix = ''): string[][] {
  return map.items.flatMap(({ key, value }, index) => {
    // The parser gives the comment above a nested map's first key to the map.
    const comment = key.commentBefore ?? (index === 0 ? map.commentBefore : undefined);
    const path = prefix + key.value;
    if (!comment) {
      if (isMap<Scalar<string>, Node>(value) && !value.flow) return rowsOf(value, `${path}.`);
      throw new Error(`${PATH}: put a comment above ${path}, for the reference`);
    }
    const flow = stringify(value?.toJSON(), { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 });
    return [[code(path), code(flow.trim()), plain(comment.trim().replace(/\s+/g, ' '))]];
  });
}

export function valueBlocks(): [string, string][] {
  const values = parseDocument(readFileSync(PATH, 'utf8')).contents as YAMLMap<Scalar<string>, Node>;
  return [['chart values', table(['Value', 'Default', 'Meaning'], rowsOf(values))]];
}
