import { expect, test } from '@jest/globals';
import { refusalOf, resolvePort } from '../../../src/daemon/hooks/target.ts';

// Only the pure check sees these addresses. None is dialled.
const rules = { podIPs: ['192.0.2.7', '2001:db8::7'], hostNetwork: false, podIPsOnly: false };
const LINK_LOCAL = ['169.254.169.254', '::ffff:169.254.0.1', '::ffff:a9fe:1', 'fe80::1', 'FEBF::1', 'fe80::1%eth0'];
const NODE_ITSELF = [
  '127.0.0.1',
  '127.255.0.3',
  '::1',
  '0:0:0:0:0:0:0:1',
  '::ffff:127.0.0.1',
  '::ffff:7f00:1',
  '0.0.0.0',
  '::',
  '::ffff:0.0.0.0',
];

test.each(LINK_LOCAL)('%s is refused for every Pod', (address) => {
  for (const hostNetwork of [true, false])
    expect(refusalOf(address, { ...rules, hostNetwork })).toBe('it is link-local');
});

test.each(NODE_ITSELF)('%s is for Pods on the host network only', (address) => {
  expect(refusalOf(address, rules)).toMatch(/would reach the node/);
  expect(refusalOf(address, { ...rules, hostNetwork: true })).toBeUndefined();
});

test.each([
  ['192.0.2.7', true],
  ['::ffff:192.0.2.7', true],
  ['2001:db8:0::7', true],
  ['192.0.2.8', false],
  ['2001:db8::8', false],
])("%s is allowed, and with podIPsOnly only if it is the Pod's", (address, isOwn) => {
  expect(refusalOf(address, rules)).toBeUndefined();
  expect(refusalOf(address, { ...rules, podIPsOnly: true }) === undefined).toBe(isOwn);
});

const ports = [{ containerPort: 1 }, { name: 'admin', containerPort: 9000 }];

test.each([
  [8080, 8080],
  ['8080', 8080],
  ['admin', 9000],
])('port %j is %d', (port, number) => {
  expect(resolvePort(port, ports)).toBe(number);
});

test.each([
  ['http', /no port named "http"/],
  ['', /no port named ""/],
  [0, /between 1 and 65535/],
  ['65536', /between/],
])('port %j fails', (port, cause) => {
  expect(() => resolvePort(port, ports)).toThrow(cause);
});
