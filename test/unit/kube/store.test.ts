import { expect, test } from '@jest/globals';
import { isEarlier, Store } from '../../../src/kube/store.ts';
import { widget } from './mock-server.ts';

test.each([
  ['9', '10', true],
  ['10', '9', false],
  ['10', '10', false],
  ['9007199254740992', '9007199254740993', true],
])('version %s is earlier than %s: %s', (a, b, expected) => {
  expect(isEarlier(widget('a', a), widget('a', b))).toBe(expected);
});

test('versions of different objects have no order', () => {
  expect(isEarlier(widget('a', 1), widget('a', 2, { uid: 'new' }))).toBe(false);
});

test('listeners hear of each change once, and of a reused name as a deletion and a creation', () => {
  const store = new Store();
  const heard = [];
  store.onChange((current, previous) => heard.push([current, previous]));
  const [first, second, reborn] = [widget('a', 1), widget('a', 2), widget('a', 3, { uid: 'new' })];
  for (const object of [first, widget('a', 1), second, reborn]) store.put(object);
  store.remove(reborn.metadata);
  store.remove(reborn.metadata);
  expect(heard).toEqual([
    [first, undefined],
    [second, first],
    [undefined, second],
    [reborn, undefined],
    [undefined, reborn],
  ]);
});

test('an index is current by the time that listeners run', () => {
  const store = new Store();
  const seen = [];
  store.onChange(() => seen.push(['red', 'blue'].map((colour) => byColour(colour).length).join()));
  const byColour = store.index(({ colour }) => colour);
  store.put(widget('a', 1, { colour: 'red' }));
  store.put(widget('b', 2, { colour: 'red' }));
  store.put(widget('b', 3, { colour: 'red' }));
  store.put(widget('a', 4, { colour: 'blue' }));
  store.put(widget('b', 5));
  store.remove({ namespace: 'ns', name: 'a' });
  expect(seen).toEqual(['1,0', '2,0', '2,0', '1,1', '0,1', '0,0']);
});
