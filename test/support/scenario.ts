import { test } from '@jest/globals';
import { Sandbox } from './sandbox.ts';
import { withPolicies } from './users.ts';

/** Wraps a test body: it gets a namespace of its own, whose state is printed if it fails. */
export const inSandbox = (body) => async () => {
  const box = await Sandbox.create();
  try {
    await body(box);
  } catch (error) {
    console.error(await box.describe().catch(String));
    throw error;
  } finally {
    await box.dispose();
  }
};

/** A test that runs side by side with others. */
export function scenario(name, body) {
  test.concurrent(name, inSandbox(body));
}

/** Like `scenario`, but reported as skipped where the cluster lacks what it needs. */
export function scenarioIf(isPossible, name, body) {
  (isPossible ? test.concurrent : test.concurrent.skip)(name, inSandbox(body));
}

export function policyScenario(name, body) {
  scenario(name, withPolicies(body));
}
