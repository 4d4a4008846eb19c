// The plugin goes by a refusal's causes. It never reads the message.
import { expect, test } from '@jest/globals';
import { tryAdmission } from '../../../src/cli/cluster/admission.ts';
import { judgeWebhook } from '../../../src/cli/doctor/webhook.ts';
import { manifestOf } from '../../../src/cli/restart/manifest.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { kubectl } from '../../support/cli-fixtures.ts';

const BUDGET_TEXT = 'policy p, rule respectDisruptionBudgets: pdb is spent';

function denial(text, reasons, code = 403) {
  const message = `admission webhook "a.crr-operator.dev" denied the request: ${text}`;
  return new ApiError(code, { message, details: reasons && { causes: reasons.map((reason) => ({ reason })) } });
}

function admit(error) {
  const manifest = manifestOf({ podName: 'web', containers: [{ name: 'app' }] }, 'shop');
  return tryAdmission({ transport: { json: () => Promise.reject(error) } }, manifest);
}

test.each([
  ['in any words', ['DisruptionBudget'], true],
  [BUDGET_TEXT, ['DisruptionBudget', 'PolicyViolation'], false],
  ['the Pod is gone', undefined, false],
])('the refusal %j with the causes %j is only for a budget: %s', async (text, reasons, expected) => {
  expect((await admit(denial(text, reasons))).isOnlyForBudget).toBe(expected);
});

test('a busy webhook has given no verdict', async () => {
  await expect(admit(denial('too busy', ['NamespaceBusy'], 429))).rejects.toThrow('too busy');
});

test.each([
  ['in any words', ['PodNotFound'], 'ok'],
  ['too many requests for kubectl-crr-doctor-no-such-pod', ['TooManyRequests'], 'warn'],
])("doctor's probe, refused with %j and the causes %j, is %s", (text, reasons, level) => {
  const facts = { install: { missingConfigurations: [] }, probeError: denial(text, reasons) };
  expect(judgeWebhook(facts, kubectl)).toMatchObject([{ level }]);
});

test('a field that the CRD lacks is refused, and named with its flag', async () => {
  const message = 'strict decoding error: unknown field "spec.strategy.requireCurrentConfig"';
  expect((await admit(new ApiError(400, { message }))).refusal).toContain('(--require-current-config)');
});
