import { expect, test } from '@jest/globals';
import { trimPod } from '../../../src/controller/cache/trim-pod.ts';
import { textOf } from '../../../src/domain/advice/message.ts';
import { restartSpecFor } from '../../../src/domain/rollout.ts';
import { restartProblems } from '../../../src/webhook/request/problems.ts';
import { Course, instance, podWith } from './builders.ts';

const APP = [{ name: 'app' }];
const ON_FAILURE = { spec: { restartPolicy: 'OnFailure' } };
const rule = (action, operator, ...values) => ({ action, exitCodes: { operator, values } });

test.each([
  ['Always', [], undefined],
  ['OnFailure', [], /stays stopped if it exits with code 0/],
  ['OnFailure', [rule('Restart', 'In', 0)], undefined],
  ['Never', [rule('Restart', 'NotIn', 0)], /stays stopped if it exits with code 0/],
  ['Never', [rule('Restart', 'In', 0)], /stays stopped if it exits with code 143/],
  ['Never', [rule('Restart', 'NotIn', 42)], undefined],
  ['Always', [rule('RestartAllContainers', 'In', 42)], undefined],
  ['Always', [rule('RestartAllContainers', 'NotIn', 0)], /every container of the Pod is killed .* code 143/],
  ['Always', [rule('Restart', 'In', 0, 137, 143), rule('RestartAllContainers', 'NotIn', 1)], undefined],
])(
  'under %s with the rules %j, admission, the controller and a rollout agree',
  (restartPolicy, restartPolicyRules, cause) => {
    const pod = podWith(instance(0), { spec: { containers: [{ name: 'app', restartPolicy, restartPolicyRules }] } });
    const answers = (strategy) => ({
      problems: restartProblems({ containers: APP, strategy }, pod).map((one) => ({
        ...one,
        message: textOf(one.message),
      })),
      reason: new Course(trimPod(pod), { strategy }).plan(0).reason,
      isSkipped: !restartSpecFor({ containers: APP, strategy }, trimPod(pod)),
    });
    const allowed = { problems: [], reason: 'Stopping', isSkipped: false };
    const reason = 'ContainerNotRestartable';
    const refused = cause && { problems: [{ reason, message: expect.stringMatching(cause) }], reason, isSkipped: true };
    expect([answers({}), answers({ forceRecreate: true })]).toMatchObject([refused ?? allowed, allowed]);
  },
);

test('a stored order is withdrawn unless the daemon has claimed it', () => {
  const [ordered, claimed] = [1, 2].map(() => new Course(podWith(instance(0))));
  for (const course of [ordered, claimed]) course.plan(0);
  claimed.report('Stopping');
  const pod = podWith(instance(0), ON_FAILURE);
  expect(ordered.plan(1, pod)).toMatchObject({ reason: 'ContainerNotRestartable', status: { stopOrders: [] } });
  expect(claimed.plan(1, pod).reason).toBe('Stopping');
});
