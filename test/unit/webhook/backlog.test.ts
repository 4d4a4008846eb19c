import { expect, test } from '@jest/globals';
import { LABEL } from '../../../src/api/names.ts';
import { textOf } from '../../../src/domain/advice/message.ts';
import { Store } from '../../../src/kube/store.ts';
import { Backlog } from '../../../src/webhook/request/backlog.ts';

test.each([
  { name: 'a plain request', limit: 100 },
  { name: 'a forced request', forceRecreate: true, limit: 110 },
  { name: "a rollout's forced request", forceRecreate: true, ofRollout: { [LABEL.rolloutUid]: 'r' }, limit: 100 },
])('$name is refused at $limit unfinished ones', ({ forceRecreate, ofRollout, limit }) => {
  const cache = Object.assign(new Store(), { isWatching: true });
  const backlog = new Backlog(cache);
  const labels = { [LABEL.podUid]: 'pod' };
  const request = {
    metadata: { labels: { ...labels, ...ofRollout } },
    spec: { podName: 'web', strategy: { forceRecreate } },
  };
  for (let i = 0; i < limit; i++) {
    expect(backlog.problems(request, 'ns')).toEqual([]);
    cache.put({ metadata: { namespace: 'ns', name: `r-${i}`, uid: 'u', resourceVersion: '1', labels } });
  }
  const messages = backlog.problems(request, 'ns').map(({ message }) => textOf(message));
  expect(messages).toEqual([expect.stringContaining(`the limit is ${limit};`)]);
});
