import { Type } from 'typebox';
import { AUTOMATION_LIMIT } from '../limits.ts';
import { flag, oneOf, text, time } from './fields.ts';

const { Array: List, Object: Fields, Optional } = Type;

export const MAX_LATER_PODS = 100;

export const sourceFields = {
  kind: oneOf(['ConfigMap', 'Secret'], 'ConfigMap or Secret.'),
  name: text('Its name, in this namespace.', { minLength: 1, maxLength: 253 }),
};

export const configChange = Fields({
  ...sourceFields,
  keys: List(Type.String({ maxLength: 253 }), {
    description: 'The keys that changed. data.* and binaryData.* stand for all keys together.',
    maxItems: 2 * AUTOMATION_LIMIT.namedKeys,
  }),
  everyContainer: Optional(flag('Whether it restarts containers that do not use it, as a source under also does.')),
});

const laterPods = List(Type.String({ maxLength: 64 }), {
  description: 'Internal: the UIDs of Pods that were made just after the change.',
  maxItems: MAX_LATER_PODS,
});

export const runCause = Fields(
  {
    scheduleTime: Optional(time('The time of the schedule that this run answers.')),
    changeTime: Optional(time('When the last change was seen. Pods that were made later are left out.')),
    changes: Optional(
      List(configChange, {
        description: 'What changed. Without scheduleTime, only the containers that use it are restarted.',
        maxItems: AUTOMATION_LIMIT.sources,
      }),
    ),
    laterPods: Optional(laterPods),
    stalestFirst: Optional(flag('Take first the Pods whose containers have been running longest.')),
  },
  { description: 'Set by an automation: why it made this rollout. Containers that might not come back are left out.' },
);
