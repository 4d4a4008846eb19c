import { Type } from 'typebox';
import { AUTOMATION_LIMIT } from '../limits.ts';
import { flag, integer, oneOf, text, time } from './fields.ts';

const { Array: List, Object: Fields, Optional } = Type;

export const sourceFields = {
  kind: oneOf(['ConfigMap', 'Secret'], 'ConfigMap or Secret.'),
  name: text('Its name, in this namespace.', { minLength: 1, maxLength: 253 }),
};

export const configChange = Fields({
  ...sourceFields,
  keys: List(Type.String({ maxLength: 253 }), {
    description: 'The first keys that changed.',
    maxItems: 2 * AUTOMATION_LIMIT.namedKeys,
  }),
  everyContainer: Optional(flag('Internal: set only by release 0.2.0.')),
});

export const workloadReference = Fields(
  { apiVersion: Optional(text('Its group and version.')), kind: text('Its kind.'), name: text('Its name.') },
  { description: 'The workload that owns the Pods. Unset for Pods without an owner.' },
);

export const runCause = Fields(
  {
    type: Optional(
      oneOf(
        ['ConfigChange', 'Schedule', 'Manual'],
        'What started the run. Only a schedule restarts containers that are not stale.',
      ),
    ),
    workload: Optional(workloadReference),
    replacesPods: Optional(flag('The run has the workload replace its Pods, and restarts nothing in place.')),
    scheduleTime: Optional(time('The time of the schedule that this run answers.')),
    changeTime: Optional(time('When the latest of the changes was made.')),
    changes: Optional(
      List(configChange, { description: 'The first sources that changed.', maxItems: AUTOMATION_LIMIT.sources }),
    ),
    whyRestart: Optional(
      oneOf(
        ['Forbidden', 'NoSignals', 'NotInFolder', 'NotRunning', 'NotDeclared'],
        'Why a run for a change does not reload. With Forbidden, it also restarts the containers that could.',
      ),
    ),
    supersededRuns: Optional(
      integer('How many runs in a row were superseded before this one. After two, a newer change lets the run finish.'),
    ),
    laterPods: Optional(
      List(Type.String({ maxLength: 64 }), { description: 'Internal: set only by release 0.2.0.', maxItems: 100 }),
    ),
    stalestFirst: Optional(flag('Internal: set only by release 0.2.0.')),
  },
  {
    description:
      "Only an automation may set it: why it made this rollout. At each Pod's turn, the run restarts the containers that are due then.",
  },
);
