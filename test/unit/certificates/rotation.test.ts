import { X509Certificate } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { issueCertificate } from '../../../src/webhook/certificates/issue.ts';
import { expiryOf, planRotation, promoted, replaced, staged } from '../../../src/webhook/certificates/rotation.ts';

const NAME = 'webhook.test.svc';
const START = Date.parse('2030-01-01T00:00:00Z');
const MINUTE = 60_000;
const LIFE = 90 * MINUTE;

const [first, second, third, misnamed] = await Promise.all([
  issueCertificate(NAME, START, LIFE),
  issueCertificate(NAME, START + 60 * MINUTE, LIFE),
  issueCertificate(NAME, START + 120 * MINUTE, LIFE),
  issueCertificate('other.test.svc', START, LIFE),
]);
const single = replaced(first);
const both = staged(single, second);
const wait = (forMs) => ({ action: 'wait', forMs });
const [replace, stage, promote] = ['replace', 'stage', 'promote'].map((action) => ({ action }));

test.each([
  { name: 'fills an empty Secret', material: {}, step: replace },
  { name: 'replaces what is unreadable', material: { ...single, 'tls.crt': 'text' }, step: replace },
  { name: "replaces another's key", material: { ...single, 'tls.key': second.key }, step: replace },
  { name: "replaces another's CA", material: { ...single, 'ca.crt': second.ca }, step: replace },
  { name: 'replaces one for another name', material: replaced(misnamed), step: replace },
  { name: 'replaces an expired one', minute: 90, step: replace },
  { name: 'waits until a third is left', minute: 10, step: wait(50 * MINUTE) },
  { name: 'stages a successor then', minute: 60, step: stage },
  { name: 'stages one when the validity was cut', validityMs: 30 * MINUTE, step: stage },
  { name: 'stages one when the validity was raised', validityMs: 300 * MINUTE, step: stage },
  { name: 'stages again over a broken successor', material: { ...both, 'next.key': '' }, minute: 60, step: stage },
  { name: 'lets the bundle spread', material: both, minute: 60, inUseForMs: 1000, step: wait(MINUTE - 1000) },
  { name: 'promotes after that', material: both, minute: 61, step: promote },
  { name: 'hurries when expiry is near', material: both, minute: 89.5, inUseForMs: 0, step: wait(10_000) },
  { name: 'promotes at once after expiry', material: both, minute: 90, inUseForMs: 0, step: promote },
  { name: 'replaces both when both have expired', material: both, minute: 150, step: replace },
  {
    name: 'keeps the last CA until every replica can have left its certificate',
    material: promoted(both),
    minute: 61,
    validityMs: 1000 * MINUTE,
    inUseForMs: 0,
    step: wait(MINUTE),
  },
])('$name', ({ material = single, minute = 0, validityMs = LIFE, inUseForMs = MINUTE, step }) => {
  expect(planRotation({ material, dnsName: NAME, nowMs: START + minute * MINUTE, validityMs, inUseForMs })).toEqual(
    step,
  );
});

test('the bundle holds the CAs of two successive certificates, and no more', () => {
  expect(both).toMatchObject({ 'ca.crt': first.ca + second.ca, 'tls.crt': first.cert, 'next.crt': second.cert });
  expect(promoted(both)).toEqual({ 'ca.crt': first.ca + second.ca, 'tls.crt': second.cert, 'tls.key': second.key });
  expect(staged(promoted(both), third)['ca.crt']).toBe(second.ca + third.ca);
});

test('a certificate is backdated, cannot sign, and has a serial of its own that Go accepts', () => {
  const certificates = [first.cert, first.ca, second.cert, second.ca].map((pem) => new X509Certificate(pem));
  expect(certificates.map(({ ca }) => ca)).toEqual([false, true, false, true]);
  expect(certificates[0].validFromDate.getTime()).toBeLessThan(START);
  expect(expiryOf(first.cert, first.key, NAME)).toBe(START + LIFE);
  expect(new Set(certificates.map(({ serialNumber }) => serialNumber)).size).toBe(4);
  for (const { serialNumber } of certificates) expect(serialNumber).toMatch(/^[1-7][0-9A-F]{31}$/);
});
